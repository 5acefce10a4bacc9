// Package workloads makes the requests with which a namespace falls asleep and wakes. The controller and berth release share it.
package workloads

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
)

// NewQuota is the ResourceQuota that keeps Pods out of a namespace. Argo CD neither prunes it nor reports it as an orphan, since it has an owner.
func NewQuota(ns *plan.Namespace, quota *sleep.Quota) *corev1.ResourceQuota {
	object := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: ns.Name, Name: v1alpha1.SleepQuota,
			Labels:          map[string]string{v1alpha1.LabelSleep: "true", v1alpha1.LabelManagedBy: v1alpha1.ManagedByBerth},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: ns.Name, UID: ns.UID}},
		},
		Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}},
	}
	if quota.StopsJobs {
		object.Spec.Hard["count/jobs.batch"] = resource.MustParse("0")
	}
	if quota.Installation != "" {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationInstallation, quota.Installation)
	}
	return object
}

// DeleteQuota does not ask for the resource version that was read, since Kubernetes keeps writing a quota's status.
func DeleteQuota(ctx context.Context, c client.Writer, quota *sleep.Quota) error {
	object := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: quota.Namespace, Name: v1alpha1.SleepQuota}}
	return client.IgnoreNotFound(c.Delete(ctx, object, client.Preconditions{UID: &quota.UID}))
}
