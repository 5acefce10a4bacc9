// Package seeding is the controller of copies, a template's objects, and the pull secrets of ServiceAccounts.
package seeding

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/view"
)

// Job describes the controller. It puts the state of each copy into a Store.
func Job(workers int, store *results.Store) job.Job {
	return job.Job{
		Name: "seeding", Workers: workers, SlowAfter: time.Second, Timeout: time.Minute,
		Wants: func(c view.Change) bool { return c.Topic == view.Claims || c.Topic == view.Copies },
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, results: store, largeWrites: newLargeWrites()}
		},
	}
}

type reconciler struct {
	*job.Runner
	results     *results.Store
	largeWrites largeWrites
}

// Reconcile brings one namespace in line with the rules.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	in := r.View.ObserveSeeding(key)
	pass := r.Begin(&in.Input)
	if failure := pass.Review(ctx, false); failure != nil {
		if pass.ShouldReport(failure) {
			r.results.RecordHeldUp(key, failure.Message)
		}
		return pass.End(plan.Step{})
	}

	step := seed.Decide(in)
	if len(step.NeedsWhole) > 0 {
		pass.Read(ctx, "read the objects to change", func(ctx context.Context, connection *cluster.Connection) (err error) {
			in.Objects, err = connection.WithWhole(ctx, in.Objects, step.NeedsWhole)
			return err
		})
		step = seed.Decide(in)
	}

	failed, isComplete := r.act(ctx, pass, in, step)
	if !isComplete {
		return reconcile.Result{RequeueAfter: time.Millisecond}, nil
	}
	if !pass.IsAbandoned() {
		r.report(pass, in, &step, failed)
	}
	return pass.End(step.Step)
}

// Recover keeps a namespace that cannot be planned from withholding the status of every rule.
func (r *reconciler) Recover(_ context.Context, key plan.Key, message string) {
	r.results.RecordHeldUp(key, message)
}
