package plan_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

// during has the world's namespace be on a cluster with an outage that begins now.
func (w *world) during(kind plan.OutageKind) {
	outage := &plan.Outage{Kind: kind, Message: "it is down", Since: w.now}
	w.onInput = func(in *plan.Input) { in.Remote = &plan.Remote{Outage: outage} }
}

func TestAnOutageChangesNothingButFinalizers(t *testing.T) {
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
			w.onWrite = func(action plan.Action) {
				if action.Verb != plan.RemoveFinalizer {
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
