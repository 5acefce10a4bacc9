// Package pullretry is the controller that replaces the Pods which came before their pull secret.
package pullretry

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/view"
)

// podsPerSecond bounds the Pods that it deletes on one cluster, since each deletion makes work for its controllers and kubelets.
const podsPerSecond = 20

// Job describes the controller.
func Job(workers int, v *view.View) job.Job {
	return job.Job{
		Name: "pullretry", Workers: workers, SlowAfter: job.HangAfter, Timeout: time.Minute,
		Wants: func(c view.Change) bool { return c.Topic == view.Pods || v.HasEarlyPods(c.Key) },
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, deletions: rate.NewLimiter(podsPerSecond, podsPerSecond)}
		},
	}
}

type reconciler struct {
	*job.Runner
	deletions *rate.Limiter
	waits     job.Memory[*admissionWaits]
}

// Reconcile replaces or reports the Pods of one namespace that fail to pull.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	in := r.View.ObservePullRetry(key)
	pass := r.Begin(&in.Input.Input)
	if len(in.Pods) > 0 && pass.Review(ctx, false) != nil {
		return pass.End(plan.Step{})
	}

	step := pullretry.Decide(in)
	waits := r.waits.Get(key).next(step.Actions, time.Now())
	r.waits.Set(key, waits)
	deleted := 0
	for _, action := range step.Actions {
		if end := waits.ends[action.Pod.UID]; time.Now().Before(end) {
			step.RequeueAt(end, plan.Normal)
			continue
		}
		// A namespace with many such Pods makes way for the others after a second's worth.
		if deleted == podsPerSecond || r.deletions.Wait(ctx) != nil {
			step.RequeueAt(in.Now, plan.Bulk)
			break
		}
		deleted++
		send := func(ctx context.Context, connection *cluster.Connection) error {
			return replacePod(ctx, connection, action.Pod)
		}
		if pass.Write(ctx, job.Request{Write: action.Write, Send: pass.OnCluster(send)}) == nil {
			// No cache reports Berth's own deletion, and the Pod's wait is forgotten only by another reconcile.
			step.RequeueAt(in.Now, plan.Bulk)
		}
	}
	return pass.End(step.Step)
}

// replacePod deletes a Pod only as it was seen: it may have started since.
func replacePod(ctx context.Context, connection *cluster.Connection, pod *pullretry.Pod) error {
	newest := connection.NewestPodLike(pod)
	err := connection.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}},
		client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
	if err == nil {
		connection.NoteReplacement(pod, newest)
	}
	if err == nil || job.IsConflict(err) {
		connection.ForgetEarlyPod(pod)
	}
	return err
}
