// Package sleep is the controller that puts namespaces to sleep and wakes them.
package sleep

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
	"github.com/berth-dev/berth/internal/view"
)

// stepsPerSecond bounds, for one cluster, the namespaces that fall asleep or wake by the clock. Each makes work for controllers and kubelets.
const stepsPerSecond = 20

// Job describes the controller.
func Job(workers int) job.Job {
	return job.Job{
		Name: "sleep", Workers: workers, SlowAfter: job.HangAfter, Timeout: time.Minute,
		Wants: func(c view.Change) bool {
			return c.Topic == view.Claims || c.Topic == view.Notes || c.Topic == view.SleepQuota
		},
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, steps: rate.NewLimiter(stepsPerSecond, stepsPerSecond)}
		},
	}
}

type reconciler struct {
	*job.Runner
	steps *rate.Limiter
}

// Reconcile takes one step. Its writes show in the View, which then enqueues the namespace for the next.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	in := r.View.ObserveSleep(key)
	pass := r.Begin(&in.Input)
	if sleep.Concerns(in) && pass.Review(ctx, false) != nil {
		return pass.End(plan.Step{})
	}

	step := sleep.Decide(in)
	if step.NeedsRunning || step.NeedsBackedOff {
		pass.Read(ctx, "read the workloads", func(ctx context.Context, connection *cluster.Connection) error {
			return read(ctx, connection, in, step)
		})
		step = sleep.Decide(in)
	}
	// A worker waits here for no longer than the others take to get through, so a wake that someone waits for soon finds one free.
	if step.IsRateLimited && !cache.Sleep(ctx, r.steps.Reserve().Delay()) {
		return reconcile.Result{}, nil // The controller is stopping.
	}

	for _, action := range step.Actions {
		send := func(ctx context.Context, connection *cluster.Connection) error {
			return write(ctx, connection, in.Namespace, action)
		}
		if failure := pass.Write(ctx, job.Request{Write: action.Write, Send: pass.OnCluster(send)}); failure != nil && failure.CrowdedOut {
			break
		}
	}
	return pass.End(step.Step)
}

func read(ctx context.Context, connection *cluster.Connection, in *sleep.Input, step sleep.Plan) (err error) {
	if step.NeedsBackedOff {
		in.BackedOff, err = workloads.ReadBackedOff(ctx, connection.Client, in.Name)
		return err
	}
	running, err := workloads.ReadRunning(ctx, connection.Client, in.Name)
	if err != nil {
		return err
	}
	// The Pods must be on the cluster where Berth owns the namespace.
	if err := connection.Verify(ctx); err != nil {
		return err
	}
	in.Running = running
	return nil
}
