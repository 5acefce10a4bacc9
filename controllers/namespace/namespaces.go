package namespace

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// createNamespace sends the record along, so that no crash leaves a namespace
// that Berth made and does not know of.
func (w writer) createNamespace(ctx context.Context, action plan.Action) error {
	text, err := w.encodeRecord(action)
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: action.Object.Name, Labels: maps.Clone(action.Metadata.Labels), Annotations: maps.Clone(action.Metadata.Annotations),
	}}
	metav1.SetMetaDataLabel(&ns.ObjectMeta, v1alpha1.LabelClaimed, "true")
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationRecord, text)
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationStatus, action.Status)
	return w.showNamespace(ctx, ns, w.Client.Create(ctx, ns))
}

func (w writer) writeRecord(ctx context.Context, current *plan.Namespace, action plan.Action) error {
	text, err := w.encodeRecord(action)
	if err != nil {
		return err
	}
	labels, annotations := entry(v1alpha1.LabelClaimed, "true", action.Record.Active()), statusEntry(action)
	for key, value := range action.Metadata.Labels {
		labels[key] = &value
	}
	for key, value := range action.Metadata.Annotations {
		annotations[key] = &value
	}
	annotations[v1alpha1.AnnotationRecord] = &text
	return w.patchNamespace(ctx, current, labels, annotations)
}

func (w writer) encodeRecord(action plan.Action) (string, error) {
	text, err := action.Record.Encode()
	if err != nil || w.sealer == nil {
		return text, err
	}
	return w.sealer.Seal(action.Object.Name, text), nil
}

// takesOwnership reports whether a new record lets Berth delete a namespace that it could not delete before.
func takesOwnership(current *plan.Namespace, action plan.Action) bool {
	return action.Record.Owned && (current.Record == nil || !current.Record.Owned || current.RecordLost)
}

func statusEntry(action plan.Action) map[string]*string {
	return entry(v1alpha1.AnnotationStatus, action.Status, action.Status != "")
}

func (w writer) patchNamespace(ctx context.Context, current *plan.Namespace, labels, annotations map[string]*string) error {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	return w.showNamespace(ctx, ns, w.Client.Patch(ctx, ns, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion, Labels: labels, Annotations: annotations,
	}}))
}

// showNamespace brings the View up to date after a write, without waiting for the watch.
// Argo CD often gets to a namespace first, and its Pods are not far behind.
func (w writer) showNamespace(ctx context.Context, ns *corev1.Namespace, err error) error {
	if err == nil {
		w.Namespaces.Put(ns)
	} else if isConflict(err) {
		_, _ = w.Namespaces.Refresh(ctx, ns.Name) // If this read fails, the retry gets the same conflict.
	}
	return err
}

func (w writer) deleteNamespace(ctx context.Context, current *plan.Namespace) error {
	err := w.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}},
		client.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion})
	if err == nil {
		// Until the View shows it as Terminating, a reconcile would put the copies back.
		_, _ = w.Namespaces.Refresh(ctx, current.Name)
	}
	return err
}
