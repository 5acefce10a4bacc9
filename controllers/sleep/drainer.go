package sleep

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// drainer takes the steps in which a namespace's Pods are deleted.
type drainer struct {
	*job.Runner
	drains *drains
}

// Reconcile deletes the Pods that are due, until the namespace wakes.
func (d *drainer) Reconcile(ctx context.Context, key plan.Key) (reconcile.Result, error) {
	// This comes before the read, so that no wake can fall between the two unnoticed.
	untilWake := d.drains.start(ctx, key)
	defer d.drains.stop(key)
	in := d.View.ObserveSleep(key)
	pass := d.Begin(&in.Input)
	isDraining := in.Namespace.MaySleep() && in.Namespace.Record.Sleep.Phase == record.Draining
	if !isDraining || pass.Review(ctx, false) != nil {
		return pass.End(plan.Step{})
	}
	step := sleep.Decide(in)
	if !step.IsDraining {
		return pass.End(plan.Step{})
	}
	step.Needs.Exposed = false // The slices are the other controller's.
	step = withWorkloads(ctx, pass, in, step)

	// What refuses one Pod of a workload would refuse the others too.
	refused := sets.New[record.Owner]()
	for _, action := range step.Actions {
		if action.Pod == nil {
			// The record's write would cancel itself, and so lose its Event. Its resource version keeps it from undoing a wake.
			pass.Write(ctx, request(pass, in, action))
			continue
		}
		if refused.Has(action.Pod.Controller) {
			continue
		}
		failure := pass.Write(untilWake, request(pass, in, action))
		if failure != nil && failure.CrowdedOut {
			break
		}
		if failure != nil {
			refused.Insert(action.Pod.Controller)
		}
	}
	if untilWake.Err() != nil && len(pass.Failures) > 0 {
		// The namespace may yet stay asleep, so it gets another look.
		d.Enqueue(key, time.Now().Add(time.Second), plan.Normal)
		return reconcile.Result{}, nil
	}
	if len(pass.Failures) > 0 {
		step.Requeue = plan.Requeue{} // The back-off says when to try again.
	}
	return pass.End(step.Step)
}

// drains are the drainer's reconciles that are under way. The zero value is ready for concurrent use.
type drains struct {
	cancels job.Memory[*context.CancelFunc]
}

func (d *drains) start(ctx context.Context, key plan.Key) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	d.cancels.Set(key, &cancel)
	return ctx
}

// stop cancels a namespace's deletions, also one that a webhook is holding.
func (d *drains) stop(key plan.Key) {
	if cancel := d.cancels.Take(key); cancel != nil {
		(*cancel)()
	}
}
