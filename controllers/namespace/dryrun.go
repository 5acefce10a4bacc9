package namespace

import (
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// DryRun logs what the Reconciler would do, and writes nothing.
type DryRun struct {
	View *view.View

	queue queue
	// logged has each namespace's lines, so that only new ones are logged. There is one worker.
	logged map[plan.Key][]logLine
}

type logLine struct {
	message, action, kind, name, reason string
}

// Setup registers the DryRun.
func (d *DryRun) Setup(mgr manager.Manager) error {
	d.logged = map[plan.Key][]logLine{}
	c, err := newController(controllerName, mgr, &d.queue, 1, controller.TypedOptions[plan.Key]{
		Reconciler: d, MaxConcurrentReconciles: 1, ReconciliationTimeout: kube.ReadTimeout,
	})
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(c), onceReady(mgr, d.View, func(context.Context) {
		d.View.OnNamespace(d.queue.enqueue)
	}))
}

// Reconcile logs every step from here to a settled namespace.
func (d *DryRun) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	steps, _, err := d.View.Forecast(ctx, d.View.Observe(key))
	if err != nil {
		return reconcile.Result{}, err
	}
	d.queue.addWhenDue(key, steps)

	lines := logLinesOf(steps)
	for _, line := range lines {
		if !slices.Contains(d.logged[key], line) {
			logr.FromContextOrDiscard(ctx).Info(line.message, "action", line.action, "kind", line.kind, "name", line.name, "reason", line.reason)
		}
	}
	d.logged[key] = lines
	if len(lines) == 0 {
		delete(d.logged, key)
	}
	return reconcile.Result{}, nil
}

func logLinesOf(steps plan.Plan) []logLine {
	var lines []logLine
	for _, a := range steps.Actions {
		lines = append(lines, logLine{message: "Would write", action: string(a.Verb), kind: a.Object.Kind, name: a.Object.Name, reason: a.Reason})
	}
	for _, w := range steps.Warnings {
		lines = append(lines, logLine{message: "Would warn", action: w.Reason, kind: w.Regarding.Kind, name: w.Regarding.Name, reason: w.Note})
	}
	return lines
}
