// Package lifecycle is the controller of claims, finalizers, teardowns and expiry. It is the only deleter of namespaces.
package lifecycle

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// rateLimitedReads is for how many namespaces a second a clock may have every kind listed, on one cluster.
const rateLimitedReads = 4

// Job describes the controller.
func Job(workers int, policy *plan.Policy) job.Job {
	tries := &finalizerTries{}
	return job.Job{
		Name: "lifecycle", Workers: workers, SlowAfter: job.HangAfter, Timeout: policy.RequestTimeout(),
		Wants: func(c view.Change) bool {
			return c.Topic == view.Claims || c.Topic == view.Notes || c.Topic == view.Teardown
		},
		NewReconciler: func(runner *job.Runner) reconcile.TypedReconciler[plan.Key] {
			return &reconciler{Runner: runner, finalizerTries: tries, reads: rate.NewLimiter(rateLimitedReads, rateLimitedReads)}
		},
	}
}

type reconciler struct {
	*job.Runner
	// finalizerTries are shared by all clusters, since an Application can move.
	finalizerTries *finalizerTries
	reads          *rate.Limiter
	memory         job.Memory[memory]
}

// memory is what one reconcile of a namespace leaves to the next.
type memory struct {
	lifecycle.Memory
	teardownError lifecycle.TeardownError
	// readAt is when the rate limit lets its contents be read, or zero.
	readAt time.Time
}

// Reconcile takes one step. Its writes show in the View, which then enqueues the namespace for the next.
func (r *reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	confirmation, confirmationErr := r.View.TakeConfirmation(ctx, key)
	in := r.observe(key, confirmation)
	pass := r.Begin(&in.Input)
	pass.Fail(confirmTeardown, confirmationErr)

	next := r.memory.Get(key)
	step := r.plan(ctx, pass, in, &next)
	r.act(ctx, pass, in, step)

	if !pass.IsAbandoned() {
		next.teardownError = nextTeardownError(r.withRejections(ctx, pass, in), in.TeardownError, pass.IsPersistent(), pass.IsWaiting)
	}
	r.memory.Set(key, next)
	return pass.End(step.Step)
}

// observe adds to the View's Input what only this controller knows.
func (r *reconciler) observe(key plan.Key, confirmation *lifecycle.Confirmation) *lifecycle.Input {
	in, remembered := r.View.ObserveLifecycle(key), r.memory.Get(key)
	in.Confirmation, in.Memory, in.TeardownError = confirmation, remembered.Memory, remembered.teardownError
	for i := range in.Applications {
		in.Applications[i].FinalizerTries = r.finalizerTries.of(in.Applications[i].UID)
	}
	return in
}

// plan returns the next step, and makes or requests the reads that it needs.
func (r *reconciler) plan(ctx context.Context, pass *job.Pass, in *lifecycle.Input, next *memory) lifecycle.Plan {
	// After a failed confirmation the next request waits for the retry, so that it backs off.
	mayRequest := len(pass.Failures) == 0
	if failure := pass.Review(ctx, in.Confirmation != nil); failure != nil {
		if pass.ShouldReport(failure) {
			return lifecycle.LastResort(in, failure.Message)
		}
		return lifecycle.Plan{}
	}

	step := lifecycle.Decide(in)
	next.readAt = r.reserveRead(step, next.readAt, in.Now)
	mayRead := next.readAt.IsZero()
	if step.Inspect != nil && mayRead {
		pass.Read(ctx, readContents, func(ctx context.Context, connection *cluster.Connection) error {
			endTurn := connection.Turns.Take(ctx)
			defer endTurn()
			contents, err := connection.Contents(ctx, in.Name, *step.Inspect)
			if err == nil {
				in.Inspected = &contents
			}
			return err
		})
		step = lifecycle.Decide(in)
	}
	if step.ConfirmationKey != "" && mayRequest && (mayRead || step.Inspect != nil) {
		r.View.RequestConfirmation(&in.Input, step)
	}
	step.RequeueAt(next.readAt, plan.Bulk)
	next.Memory, pass.IsWaiting = step.Memory, step.ConfirmationKey != "" || !mayRead
	r.View.SetDeletionLikely(in.Key(), step.DeletionLikely)
	return step
}

// reserveRead returns when a step may have its reads, or zero if it may now. reserved is its last answer.
func (r *reconciler) reserveRead(step lifecycle.Plan, reserved, now time.Time) time.Time {
	if step.IsRateLimited && reserved.IsZero() {
		reserved = now.Add(r.reads.ReserveN(now, 1).DelayFrom(now))
	}
	if step.IsRateLimited && reserved.After(now) {
		return reserved
	}
	return time.Time{}
}

// Recover still releases an Application at --teardown-timeout. The planner is not asked, since the bug may be there.
func (r *reconciler) Recover(ctx context.Context, key plan.Key, message string) {
	in := r.View.ObserveLifecycle(key)
	pass, step := r.Begin(&in.Input), lifecycle.LastResort(in, message)
	pass.IsWaiting = true
	r.act(ctx, pass, in, step) // If that fails, it is tried again after the next panic.
	pass.Report(step.Step)
}
