// Package sleep has the controllers that put namespaces to sleep and wake them.
package sleep

import (
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/activity"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
	"github.com/berth-dev/berth/internal/view"
)

// stepsPerSecond bounds, for one cluster, the namespaces that fall asleep or wake by the clock. Each makes work for controllers and kubelets.
const stepsPerSecond = 20

// Jobs describes the two controllers. Pods are deleted from a queue of their own, so that a wake never waits for a deletion.
func Jobs(workers int, traffic *activity.Poller, collector *metrics.SleepCollector) []job.Job {
	wants := func(c view.Change) bool {
		return c.Topic == view.Claims || c.Topic == view.Notes || c.Topic == view.Sleep
	}
	underWay := &drains{}
	return []job.Job{{
		Name: "sleep", Workers: workers, SlowAfter: job.HangAfter, Timeout: time.Minute, Wants: wants,
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, traffic: traffic, collector: collector, drains: underWay, steps: rate.NewLimiter(stepsPerSecond, stepsPerSecond)}
		},
	}, {
		Name: "drain", Workers: workers, SlowAfter: job.HangAfter, Timeout: time.Minute, Wants: wants, LongestRetry: 5 * time.Minute,
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &drainer{Runner: runner, drains: underWay}
		},
	}}
}

type reconciler struct {
	*job.Runner
	// traffic is nil without --activity-query.
	traffic   *activity.Poller
	collector *metrics.SleepCollector
	drains    *drains
	steps     *rate.Limiter
}

// Reconcile takes one step. Its writes show in the View, which then enqueues the namespace for the next.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	in := r.View.ObserveSleep(key)
	in.Traffic = r.traffic.Of(key)
	pass := r.Begin(&in.Input)
	if sleep.Concerns(in) && pass.Review(ctx, false) != nil {
		return pass.End(plan.Step{})
	}
	step := sleep.Decide(in)
	if step.IsDraining {
		step.Needs.Running = false // The drainer reads those.
	} else {
		r.drains.stop(key)
	}
	step = withWorkloads(ctx, pass, in, step)
	// A worker waits here for no longer than the others take to get through, so a wake that someone waits for soon finds one free.
	if step.IsRateLimited && !cache.Sleep(ctx, r.steps.Reserve().Delay()) {
		return reconcile.Result{}, nil // The controller is stopping.
	}

	for _, action := range slices.Concat(step.SliceActions, step.Actions) {
		needsTheOthers := action.Verb == sleep.CreateQuota || action.Verb == plan.WriteRecord && step.IsRecordLast
		if needsTheOthers && len(pass.Failures) > 0 {
			break
		}
		failure := pass.Write(ctx, request(pass, in, action))
		if failure != nil && failure.CrowdedOut {
			break
		}
		if failure == nil && action.WokenBy != "" {
			r.collector.ObserveWake(in.Cluster.Name, action.WokenBy, in.Namespace.Record.Sleep)
		}
	}
	return pass.End(step.Step)
}

// withWorkloads makes the reads that a step is waiting for, and decides again.
func withWorkloads(ctx context.Context, pass *job.Pass, in *sleep.Input, step sleep.Plan) sleep.Plan {
	if step.Needs == (sleep.Needs{}) {
		return step
	}
	pass.Read(ctx, "read the workloads", func(ctx context.Context, connection *cluster.Connection) error {
		read := in.Workloads
		err := workloads.Read(ctx, connection.Client, connection.Lister, in.Name, step.Needs, &read)
		// The Pods must be on the cluster where Berth owns the namespace.
		if err == nil && step.Needs.Running {
			err = connection.Verify(ctx)
		}
		if err == nil {
			in.Workloads = read
		}
		return err
	})
	return sleep.Decide(in)
}
