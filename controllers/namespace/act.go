package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// shutdownGrace is how long a step may go on once the controller is stopping. It lets the step send its Events.
const shutdownGrace = 500 * time.Millisecond

// seedingTimeout does not follow --teardown-timeout, since such a write makes way for a teardown.
const seedingTimeout = time.Minute

// act takes each action in order, and goes on past one that fails.
func (r *Reconciler) act(ctx context.Context, in *plan.Input, step plan.Plan) (failures []failure) {
	if len(step.Actions) == 0 {
		return nil
	}
	ctx, done := withShutdownGrace(ctx)
	defer done()
	monitor, seedingCtx := r.monitor(ctx, in, step)
	defer monitor.end()
	for i, action := range step.Actions {
		monitor.nextAction(i, failures)
		if r.waitsForCopyDeletion(in, action, failures) || dependsOnFailedCopy(action, failures) || r.waitsForPace(in, action) {
			continue
		}
		actionCtx := ctx
		if action.IsSeeding() {
			actionCtx = seedingCtx
		}
		if f := r.try(actionCtx, in, action, monitor); f != nil {
			failures = append(failures, *f)
			continue
		}
		r.recordSuccess(ctx, in, action, step.Actions)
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
	isRelated := func(f failure) bool { return action.Copy == nil || action.Copy.WaitsFor(f.action.Copy.Kind, f.reason) }
	for _, id := range action.Rules {
		if !slices.ContainsFunc(failures, func(f failure) bool { return f.lacksCopy() && f.action.Copy.Rule() == id && isRelated(f) }) {
			return false
		}
	}
	// The objects of a template do not depend on each other.
	return len(action.Rules) > 0 && action.Content == nil
}

// try makes one write, unless Berth is backing off from a fight over it.
func (r *Reconciler) try(ctx context.Context, in *plan.Input, action plan.Action, monitor *stepMonitor) *failure {
	if until, reason := r.fights.delay(in, action); !until.IsZero() {
		r.queue.addAt(in.Key(), priorityRepair, until)
		return new(newWithheld(action, reason))
	}
	waited, err := r.send(ctx, in, action, monitor)
	if cause := context.Cause(ctx); err != nil && (errors.Is(cause, errTeardownFirst) || errors.Is(cause, errTooManyHanging)) {
		return new(newCancelled(action, cause))
	}
	altered := errors.Is(err, errAltered)
	if err != nil && !altered {
		f := newFailure(action, err)
		f.waited = waited
		return &f
	}
	r.fights.recordWrite(in, action, altered)
	if altered {
		return new(newWithheld(action, v1alpha1.ReasonAltered))
	}
	return nil
}

// send makes one write once there is room for it, and says how long the API server took.
func (r *Reconciler) send(ctx context.Context, in *plan.Input, action plan.Action, monitor *stepMonitor) (time.Duration, error) {
	release, err := r.largeWrites.reserve(ctx, action.Content, r.queue.pool.isBulk(in.Key()))
	if err != nil {
		return 0, err
	}
	defer release()
	timeout := in.Policy.RequestTimeout()
	if action.IsSeeding() {
		timeout = seedingTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	sentAt := time.Now()
	monitor.sending(action)
	err = r.write(ctx, in, action)
	r.queue.pool.noteAnswer(in.Key())
	return time.Since(sentAt), err
}

func (r *Reconciler) recordSuccess(ctx context.Context, in *plan.Input, action plan.Action, step []plan.Action) {
	logr.FromContextOrDiscard(ctx).V(1).Info("Wrote", "action", action.Verb, "name", action.Object.Name, "reason", action.Reason)
	r.emit(in, action.Events)
	r.Metrics.ObserveWrite(action)
	if action.Content != nil {
		r.Results.RecordWrite(action.Copy.Rule())
	}
	if action.Verb == plan.DeleteCopy && !r.Results.IsPartOfTeardown(action.Copy.Rule(), in, step) {
		r.Results.RecordRemoval(action.Copy.Rule(), in.Key().String())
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
	*cluster.Connection
	// sealer is nil on the hub.
	sealer *record.Sealer
}

func (r *Reconciler) write(ctx context.Context, in *plan.Input, action plan.Action) error {
	switch action.Verb {
	case plan.AddFinalizer:
		return r.setFinalizers(ctx, action)
	case plan.RemoveFinalizer:
		return r.removeFinalizer(ctx, in, action)
	case plan.RequestRefresh:
		return r.requestRefresh(ctx, action)
	case plan.TerminateSync:
		return r.terminateSync(ctx, action)
	case plan.StoreLastTerms:
		return r.storeLastTerms(ctx, in, action)
	default:
		return r.writeOnDestination(ctx, in, action)
	}
}

func (r *Reconciler) writeOnDestination(ctx context.Context, in *plan.Input, action plan.Action) error {
	d, err := r.View.DestinationOf(in)
	if err != nil {
		return err
	}
	w := writer{Destination: d}
	if w.sealer, err = r.View.SealerOf(in); err != nil {
		return err
	}
	switch action.Verb {
	case plan.CreateNamespace:
		return w.createNamespace(ctx, action)
	case plan.WriteRecord, plan.RestoreRecord:
		if takesOwnership(in.Namespace, action) {
			if err := r.View.VerifyCluster(ctx, in); err != nil {
				return err
			}
		}
		return w.writeRecord(ctx, in.Namespace, action)
	case plan.WriteStatus:
		return w.patchNamespace(ctx, in.Namespace, nil, statusEntry(action))
	case plan.RemoveMetadata:
		return w.patchNamespace(ctx, in.Namespace, removals(action.Keys.Labels), removals(action.Keys.Annotations))
	case plan.DeleteNamespace:
		if !r.stillPlansDeletion(in) {
			return errOutdated
		}
		return w.deleteNamespace(ctx, in.Namespace)
	case plan.CreateCopy, plan.UpdateCopy, plan.ReplaceCopy, plan.RetainCopy, plan.DisownCopy, plan.DeleteCopy:
		return w.writeCopy(ctx, in, action)
	case plan.ReplacePod:
		return w.replacePod(ctx, in.Name, action.Pod)
	case plan.CreateQuota:
		return w.createQuota(ctx, in.Namespace, action.Quota)
	case plan.DeleteQuota:
		return w.deleteQuota(ctx, action.Quota)
	case plan.DeletePod:
		return w.deletePod(ctx, action.Object)
	case plan.WakeWorkload:
		return w.wakeWorkload(ctx, action.Object)
	case plan.SetPullSecrets:
		return w.setPullSecrets(ctx, action.Account)
	default:
		return fmt.Errorf("%q is not a write that Berth knows", action.Verb)
	}
}

// stillPlansDeletion plans once more, with all that has arrived while the copies were removed.
func (r *Reconciler) stillPlansDeletion(in *plan.Input) bool {
	again := plan.Decide(r.observeAgain(in, in.Confirmation))
	return slices.ContainsFunc(again.Actions, func(action plan.Action) bool { return action.Verb == plan.DeleteNamespace })
}
