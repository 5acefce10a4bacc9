package namespace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/workloads"
)

func (w writer) createQuota(ctx context.Context, ns *plan.Namespace, quota *plan.Quota) error {
	object := workloads.NewQuota(ns, quota)
	err := w.Client.Create(ctx, object)
	if err == nil {
		w.SleepQuotas.Put(object)
	}
	return err
}

func (w writer) deleteQuota(ctx context.Context, quota *plan.Quota) error {
	err := workloads.DeleteQuota(ctx, w.Client, quota)
	if err == nil {
		w.SleepQuotas.Forget(quota.Namespace, v1alpha1.SleepQuota, quota.ResourceVersion)
	}
	return err
}

// deletePod does not evict it: a PodDisruptionBudget is meant for a service that is to stay up.
func (w writer) deletePod(ctx context.Context, pod corev1.ObjectReference) error {
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return client.IgnoreNotFound(w.Client.Delete(ctx, object, client.Preconditions{UID: &pod.UID}))
}

func (w writer) wakeWorkload(ctx context.Context, object corev1.ObjectReference) error {
	return workloads.Wake(ctx, w.Client, w.Lister, object.Namespace, record.Owner{APIVersion: object.APIVersion, Kind: object.Kind, Name: object.Name})
}
