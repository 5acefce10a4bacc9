package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// dryRun logs what the controllers of all jobs would do, and writes nothing.
type dryRun struct {
	view *view.View
	// logged has each namespace's lines, so that only new ones are logged. There is one worker.
	logged map[plan.Key][]logLine
}

type logLine struct {
	message, action, kind, name, reason string
}

func setupDryRun(mgr manager.Manager, v *view.View) error {
	c, err := controller.NewTyped("dryrun", mgr, controller.TypedOptions[plan.Key]{
		Reconciler: &dryRun{view: v, logged: map[plan.Key][]logLine{}}, ReconciliationTimeout: kube.ReadTimeout,
		LogConstructor: job.LogConstructor(mgr.GetLogger()),
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[plan.Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[plan.Key]) error {
		go func() {
			select {
			case <-v.Ready():
				v.OnNamespace(func(change view.Change) { queue.Add(change.Key) })
			case <-ctx.Done():
			}
		}()
		return nil
	}))
}

// Reconcile logs every step from here to a settled namespace.
func (d *dryRun) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	steps, _, err := d.view.Forecast(ctx, d.view.ObserveAll(key))
	if err != nil {
		return reconcile.Result{}, err
	}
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
	if at := steps.Requeue.At; !at.IsZero() {
		return reconcile.Result{RequeueAfter: max(time.Until(at), time.Millisecond)}, nil
	}
	return reconcile.Result{}, nil
}

func logLinesOf(steps forecast.Plan) []logLine {
	var lines []logLine
	for _, a := range steps.Actions {
		lines = append(lines, logLine{message: "Would write", action: string(a.Verb), kind: a.Object.Kind, name: a.Object.Name, reason: a.Reason})
	}
	for _, w := range steps.Warnings {
		lines = append(lines, logLine{message: "Would warn", action: w.Reason, kind: w.Regarding.Kind, name: w.Regarding.Name, reason: w.Note})
	}
	return lines
}
