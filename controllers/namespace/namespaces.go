package namespace

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// createNamespace sends the record along, so that no crash leaves a namespace
// that Berth made and does not know of.
func (r *Reconciler) createNamespace(ctx context.Context, action plan.Action) error {
	text, err := action.Record.Encode()
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: action.Object.Name, Labels: maps.Clone(action.Metadata.Labels), Annotations: maps.Clone(action.Metadata.Annotations),
	}}
	metav1.SetMetaDataLabel(&ns.ObjectMeta, v1alpha1.LabelClaimed, "true")
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, v1alpha1.AnnotationRecord, text)
	return r.wroteNamespace(ctx, ns, r.Client.Create(ctx, ns))
}

func (r *Reconciler) removeMetadata(ctx context.Context, current *plan.Namespace, keys record.MetadataKeys) error {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	return r.wroteNamespace(ctx, ns, r.Client.Patch(ctx, ns, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion, Labels: removals(keys.Labels), Annotations: removals(keys.Annotations),
	}}))
}

func (r *Reconciler) writeRecord(ctx context.Context, current *plan.Namespace, next *record.Record) error {
	text, err := next.Encode()
	if err != nil {
		return err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: current.Name}}
	return r.wroteNamespace(ctx, ns, r.Client.Patch(ctx, ns, &patch{Metadata: metadataPatch{
		ResourceVersion: current.ResourceVersion,
		Labels:          entry(v1alpha1.LabelClaimed, "true", next.Active()),
		Annotations:     entry(v1alpha1.AnnotationRecord, text, true),
	}}))
}

// wroteNamespace brings the View up to date without a wait for the watch. Argo
// CD often gets to a namespace first, and its Pods are not far behind.
func (r *Reconciler) wroteNamespace(ctx context.Context, ns *corev1.Namespace, err error) error {
	if err == nil {
		r.View.WroteNamespace(ns)
	} else if outdated(err) {
		_, _ = r.View.RefreshNamespace(ctx, ns.Name) // The retry finds out.
	}
	return err
}

// deleteNamespace plans once more, with all that has arrived while the copies were removed.
func (r *Reconciler) deleteNamespace(ctx context.Context, in *plan.Input) error {
	again := plan.Decide(r.observe(in.Name, in.Confirmation))
	if !slices.ContainsFunc(again.Actions, func(a plan.Action) bool { return a.Verb == plan.DeleteNamespace }) {
		return errOutdated
	}
	err := r.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in.Name}},
		client.Preconditions{UID: &in.Namespace.UID, ResourceVersion: &in.Namespace.ResourceVersion})
	if err == nil {
		// Until the View shows it as Terminating, a pass would put the copies back.
		_, _ = r.View.RefreshNamespace(ctx, in.Name)
	}
	return err
}
