package namespace

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// createNamespace sends the record along, so that no crash leaves a namespace
// that Berth made and does not know of.
func (w writer) createNamespace(ctx context.Context, action plan.Action) error {
	text, err := action.Record.Encode()
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: action.Object.Name, Labels: maps.Clone(action.Metadata.Labels), Annotations: maps.Clone(action.Metadata.Annotations),
	}}
	metav1.SetMetaDataLabel(&ns.ObjectMeta, v1alpha1.LabelClaimed, "true")
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationRecord, text)
	return w.showNamespace(ctx, ns, w.Client.Create(ctx, ns))
}

func (w writer) removeMetadata(ctx context.Context, current *plan.Namespace, keys record.MetadataKeys) error {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	return w.showNamespace(ctx, ns, w.Client.Patch(ctx, ns, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion, Labels: removals(keys.Labels), Annotations: removals(keys.Annotations),
	}}))
}

func (w writer) writeRecord(ctx context.Context, current *plan.Namespace, next *record.Record) error {
	text, err := next.Encode()
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	return w.showNamespace(ctx, ns, w.Client.Patch(ctx, ns, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion,
		Labels:          entry(v1alpha1.LabelClaimed, "true", next.Active()),
		Annotations:     entry(v1alpha1.AnnotationRecord, text, true),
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
