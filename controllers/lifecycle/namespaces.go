package lifecycle

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// createNamespace sends the record along, so that no crash leaves a namespace
// that Berth made and does not know of.
func createNamespace(ctx context.Context, connection *cluster.Connection, action lifecycle.Action) error {
	text, err := connection.EncodeRecord(action.Object.Name, action.Record)
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: action.Object.Name, Labels: maps.Clone(action.Metadata.Labels), Annotations: maps.Clone(action.Metadata.Annotations),
	}}
	metav1.SetMetaDataLabel(&ns.ObjectMeta, v1alpha1.LabelClaimed, "true")
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationRecord, text)
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationStatus, action.Status)
	return connection.CreateNamespace(ctx, ns)
}

func writeRecord(ctx context.Context, connection *cluster.Connection, current *plan.Namespace, action lifecycle.Action) error {
	text, err := connection.EncodeRecord(current.Name, action.Record)
	if err == nil && takesOwnership(current, action) {
		err = connection.Verify(ctx)
	}
	if err != nil {
		return err
	}
	labels, annotations := kube.Entry(v1alpha1.LabelClaimed, "true", action.Record.Active()), statusEntry(action)
	for key, value := range action.Metadata.Labels {
		labels[key] = &value
	}
	for key, value := range action.Metadata.Annotations {
		annotations[key] = &value
	}
	annotations[v1alpha1.AnnotationRecord] = &text
	return connection.PatchNamespace(ctx, current, labels, annotations)
}

// takesOwnership reports whether a new record lets Berth delete a namespace that it could not delete before.
func takesOwnership(current *plan.Namespace, action lifecycle.Action) bool {
	return action.Record.Owned && (current.Record == nil || !current.Record.Owned || current.RecordLost)
}

func statusEntry(action lifecycle.Action) map[string]*string {
	return kube.Entry(v1alpha1.AnnotationStatus, action.Status, action.Status != "")
}

func removals(keys []string) map[string]*string {
	entries := map[string]*string{}
	for _, key := range keys {
		entries[key] = nil
	}
	return entries
}

// deleteNamespace plans once more first, with all that has arrived while the copies were removed.
func (r *reconciler) deleteNamespace(ctx context.Context, connection *cluster.Connection, in *lifecycle.Input) error {
	again := r.observe(in.Key(), in.Confirmation)
	again.SetReviews(in.Reviews)
	if step := lifecycle.Decide(again); !step.DeletesNamespace() {
		return job.ErrOutdated
	}
	err := connection.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in.Name}},
		client.Preconditions{UID: &in.Namespace.UID, ResourceVersion: &in.Namespace.ResourceVersion})
	if err == nil {
		// Until the View shows it as Terminating, a reconcile would delete it again.
		_, _ = connection.Namespaces.Refresh(ctx, in.Name)
	}
	return err
}

// readNamespace asks the API server for an Input's Namespace. It returns nil if there is none.
func (r *reconciler) readNamespace(ctx context.Context, in *lifecycle.Input) (*plan.Namespace, error) {
	connection, err := r.View.ConnectionOf(&in.Input)
	if err != nil {
		return nil, err
	}
	return connection.Namespaces.Refresh(ctx, in.Name)
}
