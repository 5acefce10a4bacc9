package inspect

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

// snapshotClient lets a View read the cluster once. Its watches deliver nothing, so a
// report is based on one state and the user needs no right to watch. Any failed read
// cancels the snapshot, whereas the controller would retry it.
type snapshotClient struct {
	client.WithWatch
	fail context.CancelCauseFunc
	// failTemplates gets a refused list of a kind that only templates write. A user who has none needs no such right.
	failTemplates context.CancelCauseFunc
}

func (c snapshotClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.WithWatch.List(ctx, list, options...)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		// The View stops a cache that it turns out not to need.
	case isOptional(list):
		// The View deals with a failure of these itself.
	case apierrors.IsForbidden(err) && isOnlyForTemplates(list):
		c.failTemplates(err)
	case err != nil && !errors.Is(err, kube.ErrReplyTooLarge):
		c.fail(err)
	}
	return err
}

func isOptional(list client.ObjectList) bool {
	switch list.(type) {
	case *admissionv1.ValidatingAdmissionPolicyList, *admissionv1.ValidatingAdmissionPolicyBindingList,
		*rbacv1.ClusterRoleBindingList, *discoveryv1.EndpointSliceList:
		return true
	}
	return false
}

func isOnlyForTemplates(list client.ObjectList) bool {
	switch list.(type) {
	case *corev1.ResourceQuotaList, *corev1.LimitRangeList, *networkingv1.NetworkPolicyList, *rbacv1.RoleBindingList:
		return true
	}
	return false
}

func (c snapshotClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := c.WithWatch.Get(ctx, key, object, options...)
	if client.IgnoreNotFound(err) != nil {
		c.fail(err)
	}
	return err
}

func (snapshotClient) Watch(ctx context.Context, _ client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
	events := make(chan watch.Event)
	context.AfterFunc(ctx, func() { close(events) })
	return watch.NewProxyWatcher(events), nil
}
