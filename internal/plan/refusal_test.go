package plan_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

func TestATeardownThatCannotBeReadIsKeptForGoodAfterTheTimeout(t *testing.T) {
	w, app := opened(t)
	w.remove(app)
	w.refusal = plan.Refusal{Message: "cannot list each Database", Since: w.now, Reads: true}
	if step := plan.Decide(w.input()); step.ConfirmationKey == "" || len(step.Actions) > 0 {
		t.Fatalf("before the timeout: question %q and writes %q, want only a question", step.ConfirmationKey, verbs(step.Actions))
	}
	w.wait(w.policy.TeardownTimeout)
	w.wantWrites(plan.WriteRecord, plan.RemoveFinalizer)
	w.wantEvent("web", v1alpha1.ReasonTeardownTimedOut, "kept for good")

	w.refusal = plan.Refusal{}
	w.wait(100 * time.Hour)
	w.wantState(unowned)
}

func TestAMomentOfRefusalsKeepsNoNamespace(t *testing.T) {
	for name, schedule := range (changes{
		"after a long wait for Argo CD": func(w *world, _ *plan.Application) { w.now = w.now.Add(time.Hour) },
		"after another user has left": func(w *world, _ *plan.Application) {
			w.unmanaged("other")
			w.settle()
			w.apps = nil
		},
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			w.remove(app)
			schedule(w, app)
			w.refusal = plan.Refusal{Message: "denied", Since: w.now.Add(-2 * time.Second), Deletion: true}
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestAVanishedApplicationsNamespaceThatCannotBeReadIsKeptForGood(t *testing.T) {
	w, app := opened(t)
	w.vanish(app)
	w.refusal = plan.Refusal{Message: "an API group does not answer", Since: w.now, Reads: true}
	w.wait(w.policy.TeardownTimeout)
	w.wantState(unowned)
	w.wantEvent("preview", v1alpha1.ReasonTeardownTimedOut, "does not answer")
}

func TestTheLastResortOnlyWarnsAndReleasesAtTheTimeout(t *testing.T) {
	w, app := opened(t)
	w.remove(app)
	step := plan.LastResort(w.input(), "a bug")
	if len(step.Actions) > 0 || len(step.Warnings) != 1 || !step.RequeueAt.Equal(app.DeletionTimestamp.Add(w.policy.TeardownTimeout)) {
		t.Fatalf("before the timeout: %+v, want a Warning and a deadline", step)
	}
	w.now = step.RequeueAt
	actions := plan.LastResort(w.input(), "a bug").Actions
	if len(actions) != 1 || actions[0].Verb != plan.RemoveFinalizer || actions[0].Events[0].Reason != v1alpha1.ReasonTeardownTimedOut {
		t.Errorf("at the timeout: %+v, want only the release", actions)
	}
}
