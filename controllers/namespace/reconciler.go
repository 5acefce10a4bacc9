// Package namespace carries out the planner's steps, one namespace at a time.
// It is the only writer of copies and the only deleter of namespaces.
package namespace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/view"
)

// Services are what the Reconcilers of all clusters share.
type Services struct {
	View    *view.View
	Results *results.Store
	// Events sends to the hub.
	Events  *events.Recorder
	Metrics *metrics.Recorder
}

// Reconciler takes one step for the namespace that a key names. The step's writes
// show in the View, which then enqueues the namespace for the next step. Each cluster has its own.
type Reconciler struct {
	Services
	// clusterEvents sends to the Reconciler's cluster. It is nil for the hub.
	clusterEvents *events.Recorder

	finalizerTries *finalizerTries
	retries        retries
	fights         fights
	turns          turns
	memories       memories
	queue          queue
	largeWrites    largeWrites
	podPace        *rate.Limiter
}

// Reconcile observes, plans, acts and reports.
func (r *Reconciler) Reconcile(ctx context.Context, key plan.Key) (result reconcile.Result, err error) {
	if r.clusterEvents == nil && key.Cluster != view.InCluster && r.View.IsListed(key.Cluster) {
		return reconcile.Result{}, nil // The cluster is back, and with it a Reconciler of its own.
	}
	started := time.Now()
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		r.Metrics.ObserveReconcile(started, errors.New("panic"))
		result, err = reconcile.Result{Priority: new(priorityRepair)}, r.afterPanic(ctx, key, fmt.Sprint(cause))
	}()

	in, step, failures := r.plan(ctx, key)
	r.queue.addWhenDue(key, step)
	failures = append(r.act(ctx, in, step), failures...)
	if errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, nil // The controller is stopping, and the next one starts afresh.
	}
	if _, err := r.View.DestinationOf(in); err != nil && in.Outage() == nil {
		return reconcile.Result{}, nil // The loss of the cluster has enqueued the namespace again.
	}
	r.tellRejectionsFromOutages(ctx, in, failures)

	retry := r.retries.record(key, failures, step.IsWaiting())
	r.report(in, step, failures, retry)
	err = retry.err(failures)
	r.Metrics.ObserveReconcile(started, err)
	if err == nil && len(failures) > 0 {
		return reconcile.Result{RequeueAfter: retry.delay()}, nil
	}
	return reconcile.Result{Priority: new(retry.priority(failures))}, err
}

// plan returns the next step with its Input, and the failures of the reads that it needed.
func (r *Reconciler) plan(ctx context.Context, key plan.Key) (*plan.Input, plan.Plan, []failure) {
	var failures []failure
	confirmation, confirmationErr := r.View.TakeConfirmation(ctx, key)
	in := r.observe(key, confirmation)
	if confirmationErr != nil {
		failures = append(failures, newFailure(plan.Action{Verb: confirmTeardown, Object: in.NamespaceReference()}, confirmationErr))
	}
	if err := r.View.Review(ctx, in); err != nil {
		f := newFailure(plan.Action{Verb: reviewRights, Object: in.NamespaceReference()}, err)
		return in, r.planWithoutReviews(in, f), append(failures, f)
	}

	step := plan.Decide(in)
	if step.AwaitsTurn != "" && confirmationErr == nil {
		if at := r.turns.take(key, step.AwaitsTurn, in.Now); at.After(in.Now) {
			r.queue.addAt(key, priorityBulk, at)
		} else {
			in.HasTurn = true
			step = plan.Decide(in)
		}
	}
	if step.NeedsReads() {
		if err := r.View.ReadFor(ctx, in, step); err != nil {
			read := plan.Action{Verb: readObjects, Object: in.NamespaceReference()}
			if step.Inspect != nil && in.Inspected == nil {
				read.Verb = readContents
			}
			failures = append(failures, newFailure(read, err))
		}
		step = plan.Decide(in)
	}
	r.memories.set(key, step.Memory)
	// After a failed read the next request waits for the retry, so that it backs off.
	if step.ConfirmationKey != "" && confirmationErr == nil {
		r.View.RequestConfirmation(in, step)
	}
	return in, step, failures
}

// planWithoutReviews waits for the retry. If the failures last, they hold no Application past --teardown-timeout.
func (r *Reconciler) planWithoutReviews(in *plan.Input, f failure) plan.Plan {
	var step plan.Plan
	if r.retries.of(in.Key()).shouldReport(f) {
		r.Results.RecordHeldUp(in.Key(), f.message)
		step = plan.LastResort(in, f.message)
	}
	step.AwaitsReviews = true
	return step
}

// tellRejectionsFromOutages counts a step of a teardown that got no answer, or one such as a 503,
// as rejected if the API server answers another request. Waiting for it to come back would then never end.
func (r *Reconciler) tellRejectionsFromOutages(ctx context.Context, in *plan.Input, failures []failure) {
	for i, f := range failures {
		if f.isTeardownStep() && !f.conflict && !f.rejected {
			ctx, cancel := context.WithTimeout(ctx, slowAfter)
			_, err := r.readNamespace(ctx, in)
			cancel()
			failures[i].rejected = err == nil
		}
	}
}

// readNamespace asks the API server for an Input's Namespace. It returns nil if there is none.
func (r *Reconciler) readNamespace(ctx context.Context, in *plan.Input) (*plan.Namespace, error) {
	d, err := r.View.DestinationOf(in)
	if err != nil {
		return nil, err
	}
	return d.Namespaces.Refresh(ctx, in.Name)
}

// observe adds to the View's Input what only the controller knows: how its own writes have fared.
func (r *Reconciler) observe(key plan.Key, confirmation *plan.Confirmation) *plan.Input {
	in := r.View.Observe(key)
	in.Confirmation = confirmation
	in.Memory = r.memories.of(key)
	in.Refusal = r.retries.of(key).refusal
	for i := range in.Applications {
		in.Applications[i].FinalizerTries = r.finalizerTries.of(in.Applications[i].UID)
	}
	return in
}

// observeAgain is observe during a step, whose Reviews still hold.
func (r *Reconciler) observeAgain(before *plan.Input, confirmation *plan.Confirmation) *plan.Input {
	in := r.observe(before.Key(), confirmation)
	in.SetReviews(before.Reviews)
	return in
}
