package sleep

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

func request(pass *job.Pass, in *sleep.Input, action sleep.Action) job.Request {
	var goal job.Goal
	if s := action.Slice; action.Verb == sleep.CreateSlice || action.Verb == sleep.UpdateSlice {
		// It is no repair if the namespace has slept again, or the waker has moved.
		id := fmt.Sprint(ptr.Deref(in.Quota, sleep.Quota{}).UID, in.Waker.Ready)
		goal = job.Goal{Subject: "EndpointSlice " + s.Name, ID: id, Cure: job.StopThatWriter}
	}
	return job.Request{Write: action.Write, Goal: goal, Send: pass.OnCluster(func(ctx context.Context, connection *cluster.Connection) error {
		return write(ctx, connection, in, action)
	})}
}

func write(ctx context.Context, connection *cluster.Connection, in *sleep.Input, action sleep.Action) error {
	ns, object := in.Namespace, action.Object
	switch action.Verb {
	case sleep.CreateQuota:
		return createQuota(ctx, connection, workloads.NewQuota(ns, action.Quota))
	case sleep.DeleteQuota:
		return deleteQuota(ctx, connection, action.Quota)
	case sleep.DeletePod:
		// It is not evicted: a PodDisruptionBudget is meant for a service that is to stay up.
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: object.Name}}
		return client.IgnoreNotFound(connection.Client.Delete(ctx, pod, client.Preconditions{UID: &object.UID}))
	case sleep.CreateSlice, sleep.UpdateSlice:
		return connection.WriteSlice(ctx, action.Slice, in.Waker)
	case sleep.DeleteSlice:
		return connection.DeleteSlice(ctx, action.Slice)
	case sleep.WakeWorkload:
		workload := record.Owner{APIVersion: object.APIVersion, Kind: object.Kind, Name: object.Name}
		return workloads.Wake(ctx, connection.Client, connection.Lister, ns.Name, workload)
	case plan.WriteRecord:
		text, err := connection.EncodeRecord(ns.Name, action.Record)
		if err != nil {
			return err
		}
		return connection.PatchNamespace(ctx, ns, nil, kube.Entry(v1alpha1.AnnotationRecord, text, true))
	default:
		return fmt.Errorf("%q is not a write that Berth knows", action.Verb)
	}
}

func createQuota(ctx context.Context, connection *cluster.Connection, quota *corev1.ResourceQuota) error {
	err := connection.Client.Create(ctx, quota)
	if err == nil {
		connection.SleepQuotas.Put(quota)
	}
	return err
}

func deleteQuota(ctx context.Context, connection *cluster.Connection, quota *sleep.Quota) error {
	err := workloads.DeleteQuota(ctx, connection.Client, quota)
	if err == nil {
		connection.SleepQuotas.Forget(quota.Namespace, v1alpha1.SleepQuota, quota.ResourceVersion)
	}
	return err
}
