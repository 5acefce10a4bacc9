package workloads

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// ReadRunning finds the Pods that sleep deletes, and whether there are CronJobs.
func ReadRunning(ctx context.Context, c client.Reader, namespace string) (*sleep.Running, error) {
	running := &sleep.Running{}
	err := each(ctx, c, namespace, corev1.SchemeGroupVersion.WithKind("Pod"), func(object client.Object) {
		if pod, serves := sleep.ReadServingPod(object.(*corev1.Pod)); serves {
			running.Pods = append(running.Pods, pod)
		}
	})
	if err != nil {
		return nil, err
	}
	if err := each(ctx, c, namespace, kube.CronJob, func(client.Object) { running.HasCronJobs = true }); err != nil {
		return nil, err
	}
	return running, nil
}

// ReadBackedOff finds the workloads of Kubernetes' own kinds that may be waiting to make a Pod or a Job.
func ReadBackedOff(ctx context.Context, c client.Reader, namespace string) (*sleep.BackedOffWorkloads, error) {
	found := make([][]record.Owner, len(kube.WorkloadKinds))
	var lists errgroup.Group
	for i, kind := range kube.WorkloadKinds {
		lists.Go(func() error {
			return each(ctx, c, namespace, kind, func(object client.Object) {
				if mayHaveBackedOff(object) {
					found[i] = append(found[i], record.Owner{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Name: object.GetName()})
				}
			})
		})
	}
	if err := lists.Wait(); err != nil {
		return nil, err
	}
	return &sleep.BackedOffWorkloads{Workloads: slices.Concat(found...)}, nil
}

func mayHaveBackedOff(object client.Object) bool {
	switch w := object.(type) {
	case *appsv1.ReplicaSet:
		return w.Status.Replicas < ptr.Deref(w.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		return w.Status.Replicas < ptr.Deref(w.Spec.Replicas, 1)
	case *corev1.ReplicationController:
		return w.Status.Replicas < ptr.Deref(w.Spec.Replicas, 1)
	case *appsv1.DaemonSet:
		return w.Status.CurrentNumberScheduled < w.Status.DesiredNumberScheduled || w.Status.ObservedGeneration < w.Generation
	case *batchv1.Job:
		hasEnded := slices.ContainsFunc(w.Status.Conditions, func(c batchv1.JobCondition) bool {
			return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
		})
		return !hasEnded && !ptr.Deref(w.Spec.Suspend, false) && w.Status.Active < ptr.Deref(w.Spec.Parallelism, 1)
	case *batchv1.CronJob:
		return !ptr.Deref(w.Spec.Suspend, false)
	}
	return false
}

// each visits the objects of a kind that are not being deleted, a page at a time.
func each(ctx context.Context, c client.Reader, namespace string, kind schema.GroupVersionKind, visit func(client.Object)) error {
	return kube.ReadPages(ctx, false, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		empty, err := kube.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err != nil {
			return "", err
		}
		page := empty.(client.ObjectList)
		if err := c.List(ctx, page, &client.ListOptions{Namespace: namespace, Limit: options.Limit, Continue: options.Continue}); err != nil {
			return "", fmt.Errorf("cannot list each %s in namespace %s: %w", kind.Kind, namespace, err)
		}
		return page.GetContinue(), meta.EachListItem(page, func(item runtime.Object) error {
			if object := item.(client.Object); object.GetDeletionTimestamp() == nil {
				visit(object)
			}
			return nil
		})
	})
}
