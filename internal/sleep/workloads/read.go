package workloads

import (
	"cmp"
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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// Read adds to the Workloads what a Plan needs, and no cache holds.
func Read(ctx context.Context, c client.Reader, lister *kube.ObjectLister, namespace string, needs sleep.Needs, into *sleep.Workloads) (err error) {
	if needs.Running {
		into.Running, err = readRunning(ctx, c, lister, namespace)
	}
	if needs.BackedOff && err == nil {
		into.BackedOff, err = ReadBackedOff(ctx, c, namespace)
	}
	if needs.Exposed && err == nil {
		into.Exposed, err = readExposed(ctx, c, lister, namespace)
	}
	return err
}

// readRunning finds the Pods that sleep deletes, and whether there are CronJobs.
func readRunning(ctx context.Context, c client.Reader, lister *kube.ObjectLister, namespace string) (*sleep.Running, error) {
	running, served := &sleep.Running{}, map[*sleep.ServingPod]owner{}
	err := each(ctx, c, namespace, corev1.SchemeGroupVersion.WithKind("Pod"), func(object client.Object) {
		if pod := sleep.ReadServingPod(object.(*corev1.Pod)); pod != nil {
			served[pod] = ownerOf(kube.MetaOf(object))
		}
	})
	if err != nil {
		return nil, err
	}
	owners := &ownerReader{lister: lister, namespace: namespace, listed: sets.New[schema.GroupKind](), byUID: map[types.UID]owner{}}
	for pod, self := range served {
		switch isExempt, err := owners.isExempt(ctx, self); {
		case err != nil:
			return nil, err
		case isExempt:
			running.Spared++
		default:
			running.Pods = append(running.Pods, pod)
		}
	}
	slices.SortFunc(running.Pods, func(a, b *sleep.ServingPod) int { return cmp.Compare(a.Name, b.Name) })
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
				if object.GetDeletionTimestamp() == nil && mayHaveBackedOff(object) {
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

// each visits the objects of a kind, a page at a time.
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
			visit(item.(client.Object))
			return nil
		})
	})
}
