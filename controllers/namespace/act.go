package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view/destination"
)

// shutdownGrace is how long a step may go on once the controller is stopping. It lets
// the step send its Events, and keeps a stop from coming between the two writes that replace a copy.
const shutdownGrace = 500 * time.Millisecond

// act takes each action in order, and goes on past one that fails.
func (r *Reconciler) act(ctx context.Context, in *plan.Input, actions []plan.Action) (failures []failure) {
	if len(actions) == 0 {
		return nil
	}
	ctx, done := withShutdownGrace(ctx)
	defer done()
	for _, action := range actions {
		if r.waitsForCopyDeletion(in, action, failures) || dependsOnFailedCopy(action, failures) {
			continue
		}
		if f := r.try(ctx, in, action); f != nil {
			failures = append(failures, *f)
			continue
		}
		r.recordSuccess(ctx, in, action, actions)
	}
	return failures
}

// waitsForCopyDeletion holds the end of a teardown back while a retry may yet delete a copy that this step could not.
func (r *Reconciler) waitsForCopyDeletion(in *plan.Input, action plan.Action, failures []failure) bool {
	endsTeardown := action.Verb == plan.DeleteNamespace || action.Verb == plan.RemoveFinalizer
	mayYetSucceed := func(f failure) bool { return f.action.Verb == plan.DeleteCopy && !f.refused }
	return endsTeardown && slices.ContainsFunc(failures, mayYetSucceed) && !r.retries.of(in.Key()).persistent()
}

// dependsOnFailedCopy reports whether an action serves only rules whose copy could not be
// written, as the entry on a ServiceAccount or the deletion of the copy's old name does.
func dependsOnFailedCopy(action plan.Action, failures []failure) bool {
	for _, id := range action.Rules {
		if !slices.ContainsFunc(failures, func(f failure) bool { return f.lacksCopy() && f.action.Copy.Rule() == id }) {
			return false
		}
	}
	return len(action.Rules) > 0
}

// try makes one write, unless Berth is backing off from a fight over it.
func (r *Reconciler) try(ctx context.Context, in *plan.Input, action plan.Action) *failure {
	if until, reason := r.fights.delay(in, action); !until.IsZero() {
		r.queue.add(in.Key(), priorityRepair, time.Until(until))
		return new(newWithheld(action, reason))
	}
	err := r.write(ctx, in, action)
	altered := errors.Is(err, errAltered)
	if err != nil && !altered {
		return new(newFailure(action, err))
	}
	r.fights.recordWrite(in, action, altered)
	if altered {
		return new(newWithheld(action, v1alpha1.ReasonAltered))
	}
	return nil
}

func (r *Reconciler) recordSuccess(ctx context.Context, in *plan.Input, action plan.Action, step []plan.Action) {
	logr.FromContextOrDiscard(ctx).V(1).Info("Wrote", "action", action.Verb, "name", action.Object.Name, "reason", action.Reason)
	r.Events.Emit(action.Events...)
	r.Metrics.ObserveWrite(action)
	if action.Content != nil {
		r.Results.RecordWrite(action.Copy.Rule())
	}
	if action.Verb == plan.DeleteCopy && !r.Results.IsPartOfTeardown(action.Copy.Rule(), in, step) {
		r.Results.RecordRemoval(action.Copy.Rule(), in.Name)
	}
}

// withShutdownGrace returns a context that ends shutdownGrace after ctx does.
func withShutdownGrace(ctx context.Context) (context.Context, func()) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWaiting := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	return extended, func() {
		stopWaiting()
		cancel()
	}
}

// writer makes the writes on one destination, and shows each result in the View at once.
type writer struct {
	*destination.Destination
}

func (r *Reconciler) write(ctx context.Context, in *plan.Input, action plan.Action) error {
	w := writer{r.View.Destination(in.Cluster)}
	switch action.Verb {
	case plan.AddFinalizer:
		return r.setFinalizers(ctx, action)
	case plan.RemoveFinalizer:
		return r.removeFinalizer(ctx, in, action)
	case plan.RequestRefresh:
		return r.requestRefresh(ctx, action)
	case plan.CreateNamespace:
		return w.createNamespace(ctx, action)
	case plan.WriteRecord, plan.RestoreRecord:
		return w.writeRecord(ctx, in.Namespace, action.Record)
	case plan.RemoveMetadata:
		return w.removeMetadata(ctx, in.Namespace, action.Keys)
	case plan.DeleteNamespace:
		if !r.stillPlansDeletion(in) {
			return errOutdated
		}
		return w.deleteNamespace(ctx, in.Namespace)
	case plan.CreateCopy:
		return w.createCopy(ctx, action)
	case plan.UpdateCopy:
		return w.updateCopy(ctx, action)
	case plan.ReplaceCopy:
		return w.replaceCopy(ctx, action)
	case plan.RetainCopy:
		return w.retainCopy(ctx, action.Copy)
	case plan.DisownCopy:
		return w.disownCopy(ctx, in, action.Copy)
	case plan.DeleteCopy:
		return w.deleteCopy(ctx, action.Copy)
	case plan.SetPullSecrets:
		return w.setPullSecrets(ctx, action.Account)
	}
	return fmt.Errorf("%q is not a write that Berth knows", action.Verb)
}

// stillPlansDeletion plans once more, with all that has arrived while the copies were removed.
func (r *Reconciler) stillPlansDeletion(in *plan.Input) bool {
	again := plan.Decide(r.observe(in.Key(), in.Confirmation))
	return slices.ContainsFunc(again.Actions, func(action plan.Action) bool { return action.Verb == plan.DeleteNamespace })
}
