package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/application"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// act takes each action, and goes on past one that fails. Only the same rule's
// later writes wait, and the end of a teardown for a copy that another try may yet remove.
func (r *Reconciler) act(ctx context.Context, in *plan.Input, actions []plan.Action) (failures []failure) {
	if len(actions) == 0 {
		return nil
	}
	ctx, done := lingering(ctx)
	defer done()
	for _, action := range actions {
		final := action.Verb == plan.DeleteNamespace || action.Verb == plan.Release
		if final && slices.ContainsFunc(failures, failure.leavesCopy) && !r.setbacks.of(in.Name).lasting() {
			continue
		}
		if groundless(action, failures) {
			continue
		}
		if f := r.try(ctx, in, action); f != nil {
			failures = append(failures, *f)
			continue
		}
		logr.FromContextOrDiscard(ctx).V(1).Info("Wrote", "action", action.Verb, "name", action.Object.Name, "reason", action.Reason)
		r.Events.Tell(action.Notices...)
		r.Metrics.Wrote(action)
		if action.Content != nil {
			r.Ledger.Wrote(action.Secret.Rule())
		}
		if action.Verb == plan.DeleteCopy && !r.Ledger.GoesWithClaim(action.Secret.Rule(), in, actions) {
			r.Ledger.Removed(action.Secret.Rule(), in.Name)
		}
	}
	return failures
}

// try makes one write, unless Berth is backing off from a fight over it.
func (r *Reconciler) try(ctx context.Context, in *plan.Input, action plan.Action) *failure {
	if until, reason := r.fights.delay(in, action); !until.IsZero() {
		r.queue.add(in.Name, view.Repair, time.Until(until))
		return new(withheld(action, reason))
	}
	err := r.write(ctx, in, action)
	altered := errors.Is(err, errAltered)
	if err != nil && !altered {
		return new(failed(action, err))
	}
	r.fights.wrote(in, action, altered)
	if altered {
		return new(withheld(action, v1alpha1.ReasonAltered))
	}
	return nil
}

// lingering outlasts ctx by a moment, so that a stop lets a step finish and be
// told of, and does not come between the two writes that replace a copy.
func lingering(ctx context.Context) (context.Context, func()) {
	const moment = 500 * time.Millisecond
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })
	return longer, func() {
		unhook()
		cancel()
	}
}

func (r *Reconciler) write(ctx context.Context, in *plan.Input, action plan.Action) error {
	switch action.Verb {
	case plan.Hold:
		return r.setFinalizers(ctx, action)
	case plan.Release:
		return r.release(ctx, in, action)
	case plan.RequestRefresh:
		return r.requestRefresh(ctx, action)
	case plan.CreateNamespace:
		return r.createNamespace(ctx, action)
	case plan.WriteRecord, plan.RestoreRecord:
		return r.writeRecord(ctx, in.Namespace, action.Record)
	case plan.RemoveMetadata:
		return r.removeMetadata(ctx, in.Namespace, action.Keys)
	case plan.DeleteNamespace:
		return r.deleteNamespace(ctx, in)
	case plan.CreateCopy:
		return r.createCopy(ctx, action)
	case plan.UpdateCopy:
		return r.updateCopy(ctx, action)
	case plan.ReplaceCopy:
		return r.replaceCopy(ctx, action)
	case plan.RetainCopy:
		return r.retainCopy(ctx, action.Secret)
	case plan.DisownCopy:
		return r.disownCopy(ctx, in, action.Secret)
	case plan.DeleteCopy:
		return r.deleteCopy(ctx, action.Secret)
	case plan.SetPullSecrets:
		return r.setPullSecrets(ctx, action.Account)
	}
	return fmt.Errorf("%q is not a write that Berth knows", action.Verb)
}

// release first makes sure of the Namespace: a cache that lags could show it as
// gone, or without its claim, and nothing would wait for the teardown any more.
func (r *Reconciler) release(ctx context.Context, in *plan.Input, action plan.Action) error {
	current, err := r.View.RefreshNamespace(ctx, in.Name)
	if err != nil {
		return err
	}
	if (current == nil) != (in.Namespace == nil) || current != nil && current.ResourceVersion != in.Namespace.ResourceVersion {
		return errOutdated
	}
	return r.setFinalizers(ctx, action)
}

func (r *Reconciler) setFinalizers(ctx context.Context, action plan.Action) error {
	app, err := application.SetFinalizers(ctx, r.Client, action.Application, action.Finalizers)
	if err != nil {
		return err
	}
	r.tries.Count(action)
	r.View.WroteApplication(app)
	return nil
}

func (r *Reconciler) requestRefresh(ctx context.Context, action plan.Action) error {
	if err := application.RequestRefresh(ctx, r.Client, action.Application); err != nil {
		return err
	}
	r.View.RecordRefreshRequest(action.Application.UID)
	return nil
}
