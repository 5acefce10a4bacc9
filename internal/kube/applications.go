package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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

// conditionsManager differs from the controller's field manager, whose name on an Application shows that Berth has added its finalizer.
const conditionsManager = "berth-conditions"

// SetConditions replaces Berth's conditions in an Application's status, and returns the Application. It is nil if that is gone.
// The list can only be written whole, so it is read first, and written only if nothing has changed since.
func SetConditions(ctx context.Context, c client.Client, app *argocd.Application, berths []argocd.Condition) (*argocd.Application, error) {
	var found argocd.ApplicationList
	err := c.List(ctx, &found, client.InNamespace(app.Namespace), client.MatchingFields{metav1.ObjectNameField: app.Name})
	if err != nil || len(found.Items) == 0 || found.Items[0].UID != app.UID {
		return nil, err
	}
	var patch struct {
		Metadata MetadataPatch `json:"metadata"`
		Status   struct {
			Conditions []argocd.Condition `json:"conditions"`
		} `json:"status"`
	}
	current := found.Items[0]
	patch.Metadata.ResourceVersion = current.ResourceVersion
	patch.Status.Conditions = slices.Concat(slices.DeleteFunc(current.Status.Conditions, argocd.Condition.IsBerths), berths)
	// Argo CD keeps them in this order, and would write again to restore it.
	slices.SortStableFunc(patch.Status.Conditions, func(a, b argocd.Condition) int { return cmp.Compare(a.Type, b.Type) })
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	after := &argocd.Application{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	if err := c.Patch(ctx, after, client.RawPatch(types.MergePatchType, body), client.FieldOwner(conditionsManager)); err != nil {
		return nil, err
	}
	return after, nil
}
