package namespace

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/view"
)

// DryRun logs what the Reconciler would do. It has no client to write with.
type DryRun struct {
	View *view.View

	queue queue
	// logged has each namespace's lines, so that only new ones are logged. There is one worker.
	logged map[string][]line
}

type line struct {
	message, what, kind, name, why string
}

// Setup registers the DryRun.
func (d *DryRun) Setup(mgr manager.Manager) error {
	d.logged = map[string][]line{}
	return register(mgr, d.View, &d.queue, controller.Options{Reconciler: d})
}

// Reconcile logs every step from here to a settled namespace.
func (d *DryRun) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	steps, _, err := d.View.Forecast(ctx, d.View.Observe(request.Name))
	if err != nil {
		return reconcile.Result{}, err
	}
	d.queue.wakeAt(request.Name, steps.Again)
	var lines []line
	for _, action := range steps.Actions {
		lines = append(lines, line{"Would write", string(action.Verb), action.Object.Kind, action.Object.Name, action.Reason})
	}
	for _, warning := range steps.Warnings {
		lines = append(lines, line{"Would warn", warning.Reason, warning.About.Kind, warning.About.Name, warning.Note})
	}
	for _, l := range lines {
		if !slices.Contains(d.logged[request.Name], l) {
			logr.FromContextOrDiscard(ctx).Info(l.message, "action", l.what, "kind", l.kind, "name", l.name, "reason", l.why)
		}
	}
	if d.logged[request.Name] = lines; len(lines) == 0 {
		delete(d.logged, request.Name)
	}
	return reconcile.Result{}, nil
}
