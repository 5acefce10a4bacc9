package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// during has the world's namespace be on a cluster with an outage that begins now.
func (w *world) during(kind plan.OutageKind) {
	w.cluster.Outage = &plan.Outage{Kind: kind, Message: "it is down", Since: w.now}
}

func TestAnOutageChangesNothingOnItsCluster(t *testing.T) {
	for name, c := range map[string]struct {
		kind plan.OutageKind
		// These say whether a deleted Application still has its finalizer.
		atFirst, afterTimeout bool
	}{
		"connecting":   {plan.Connecting, true, true},
		"unreachable":  {plan.Unreachable, true, false},
		"refused":      {plan.Refused, true, false},
		"never served": {plan.NeverServed, false, false},
		"unregistered": {plan.Unregistered, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			w.during(c.kind)
			w.onWrite = func(action anyAction) {
				if action.Verb != lifecycle.RemoveFinalizer && action.Verb != lifecycle.StoreLastTerms {
					t.Errorf("it plans to %s", action.Verb)
				}
			}
			w.remove(app)
			w.settle()
			w.wantFinalizer(app, c.atFirst)
			w.wait(w.policy.TeardownTimeout + time.Second)
			w.wantFinalizer(app, c.afterTimeout)
		})
	}
}

func TestALiveApplicationKeepsItsFinalizerForSettleOnceItsClusterIsUnregistered(t *testing.T) {
	w, app := opened(t)
	w.during(plan.Unreachable)
	w.wait(24 * time.Hour)
	w.wantFinalizer(app, true)

	w.during(plan.Unregistered)
	w.wait(w.policy.Settle - time.Second)
	w.wantFinalizer(app, true)
	w.wait(2 * time.Second)
	w.wantFinalizer(app, false)
	w.wantSecrets("pull")
}

func TestAWrongArgoCDNamespaceIsNoLossOfTheRegistration(t *testing.T) {
	w, app := opened(t)
	w.during(plan.Unregistered)
	w.argo.NamespaceMissing = true
	w.wait(24 * time.Hour)
	w.wantFinalizer(app, true)
}

func TestWhatIsAskedForDuringAnOutageCountsAfterARestart(t *testing.T) {
	for name, c := range map[string]struct {
		ask  func(*world, *plan.Application)
		want nsState
	}{
		"nothing":         {func(*world, *plan.Application) {}, gone},
		"keep":            {func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" }, kept},
		"keep on the set": {func(w *world, _ *plan.Application) { w.set.Annotations[onDelete] = "keep" }, kept},
		"a misspelt keep": {func(_ *world, a *plan.Application) { a.Annotations["berth.dev/ondelete"] = "keep" }, kept},
		"Delete=false":    {func(_ *world, a *plan.Application) { a.Spec.SyncPolicy.SyncOptions = []string{"Delete=false"} }, kept},
		"a grace period":  {func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "7d" }, pending},
		"an opt-out":      {func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "false" }, owned},
		"a move":          {func(_ *world, a *plan.Application) { a.OnOtherCluster = true }, owned},
	} {
		t.Run(name, func(t *testing.T) {
			w, app := inSet(t)
			w.during(plan.Unreachable)
			c.ask(w, app)
			w.remove(app)
			w.settle()
			w.wait(w.policy.TeardownTimeout + time.Second)
			w.wantFinalizer(app, false)

			w.restart()
			w.cluster.Outage, w.set = nil, nil
			w.settle()
			w.wait(time.Hour)
			w.wantState(c.want)
		})
	}
}
