// Package namespace carries out the planner's steps, one namespace at a time.
// It is the only writer of copies and the only deleter of namespaces.
package namespace

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/application"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/status"
	"github.com/berth-dev/berth/internal/telemetry"
	"github.com/berth-dev/berth/internal/view"
)

// Reconciler takes one step for the namespace that a request names. The step's
// writes show in the View, which then asks for the next.
type Reconciler struct {
	// Client is for the cluster that the namespaces are in.
	Client  client.Client
	View    *view.View
	Ledger  *status.Ledger
	Events  *telemetry.Recorder
	Metrics *telemetry.Metrics

	tries    application.Tries
	setbacks setbacks
	fights   fights
	queue    queue
}

// Reconcile observes, plans, acts and reports.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	started, name := time.Now(), request.Name

	confirmation, unconfirmed := r.View.Confirmation(ctx, name)
	in := r.observe(name, confirmation)

	step := plan.Decide(in)
	if step.Question != "" && unconfirmed == nil {
		r.View.Ask(in, step)
	}
	r.queue.wakeAt(name, step.Again)

	failures := r.act(ctx, in, step.Actions)
	if unconfirmed != nil {
		failures = append(failures, failed(plan.Action{Verb: confirm, Object: in.NamespaceReference()}, unconfirmed))
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, nil // The controller is stopping, and the next one starts afresh.
	}

	setback := r.setbacks.note(name, failures, step.Question != "")
	r.report(in, step, failures, setback)
	err := setback.err(failures)
	r.Metrics.Passed(started, err)
	if err == nil && len(failures) > 0 {
		return reconcile.Result{RequeueAfter: setback.delay()}, nil
	}
	return reconcile.Result{Priority: new(int(setback.priority(failures)))}, err
}

func (r *Reconciler) observe(name string, confirmation *plan.Confirmation) *plan.Input {
	in := r.View.Observe(name)
	in.Confirmation, in.Refusal = confirmation, r.setbacks.of(name).refusal
	for i := range in.Applications {
		in.Applications[i].Tries = r.tries.Of(in.Applications[i].UID)
	}
	return in
}
