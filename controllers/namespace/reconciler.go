// Package namespace carries out the planner's steps, one namespace at a time.
// It is the only writer of copies and the only deleter of namespaces.
package namespace

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/view"
)

// Reconciler takes one step for the namespace that a key names. The step's writes
// show in the View, which then enqueues the namespace for the next step.
type Reconciler struct {
	View    *view.View
	Results *results.Store
	Events  *events.Recorder
	Metrics *metrics.Recorder

	finalizerTries finalizerTries
	retries        retries
	fights         fights
	queue          queue
}

// Reconcile observes, plans, acts and reports.
func (r *Reconciler) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	started := time.Now()

	confirmation, confirmationErr := r.View.TakeConfirmation(ctx, key)
	in := r.observe(key, confirmation)

	step := plan.Decide(in)
	needsConfirmation := step.ConfirmationKey != ""
	// After a failed read the next request waits for the retry, so that it backs off.
	if needsConfirmation && confirmationErr == nil {
		r.View.RequestConfirmation(in, step)
	}
	r.queue.addAt(key, step.RequeueAt)

	failures := r.act(ctx, in, step.Actions)
	if confirmationErr != nil {
		failures = append(failures, newFailure(plan.Action{Verb: confirmTeardown, Object: in.NamespaceReference()}, confirmationErr))
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, nil // The controller is stopping, and the next one starts afresh.
	}

	retry := r.retries.record(key, failures, needsConfirmation)
	r.report(in, step, failures, retry)
	err := retry.err(failures)
	r.Metrics.ObserveReconcile(started, err)
	if err == nil && len(failures) > 0 {
		return reconcile.Result{RequeueAfter: retry.delay()}, nil
	}
	return reconcile.Result{Priority: new(retry.priority(failures))}, err
}

// observe adds to the View's Input what only the controller knows: how its own writes have fared.
func (r *Reconciler) observe(key plan.Key, confirmation *plan.Confirmation) *plan.Input {
	in := r.View.Observe(key)
	in.Confirmation = confirmation
	in.Refusal = r.retries.of(key).refusal
	for i := range in.Applications {
		in.Applications[i].FinalizerTries = r.finalizerTries.of(in.Applications[i].UID)
	}
	return in
}
