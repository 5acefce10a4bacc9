package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
)

// SetFinalizers replaces an Application's finalizers, unless it has changed since
// it was read. The patch names no other field, so those that Berth does not know survive.
func SetFinalizers(ctx context.Context, c client.Client, app *argocd.Application, finalizers []string) (*argocd.Application, error) {
	before := &argocd.Application{ObjectMeta: metav1.ObjectMeta{
		Namespace: app.Namespace, Name: app.Name, ResourceVersion: app.ResourceVersion, Finalizers: app.Finalizers,
	}}
	after := before.DeepCopy()
	after.Finalizers = finalizers
	if err := c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, err
	}
	return after, nil
}

// RequestRefresh sets the annotation that makes Argo CD compare an Application again. Argo CD then removes it.
func RequestRefresh(ctx context.Context, c client.Client, app *argocd.Application) error {
	before := &argocd.Application{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	after := before.DeepCopy()
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, "argocd.argoproj.io/refresh", "normal")
	return c.Patch(ctx, after, client.MergeFrom(before))
}

// TerminateSync asks Argo CD to end an Application's running sync, as argocd app terminate-op does, unless it has changed since it was read.
func TerminateSync(ctx context.Context, c client.Client, app *argocd.Application) (*argocd.Application, error) {
	before := &argocd.Application{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, ResourceVersion: app.ResourceVersion}}
	after := before.DeepCopy()
	after.Status.OperationState.Phase = argocd.SyncTerminating
	if err := c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return nil, err
	}
	return after, nil
}
