package planners_test

import (
	"slices"
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

func TestADeletionWaitsForAKindThatCannotBeReadAndNeverBecomesAKeep(t *testing.T) {
	for name, end := range (changes{
		"at once":  func(w *world, a *plan.Application) { w.remove(a) },
		"vanished": (*world).vanish,
		"after a wait": func(w *world, a *plan.Application) {
			a.Annotations[gracePeriod] = "1m"
			w.remove(a)
			w.settle()
		},
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			end(w, app)
			w.refusal = lifecycle.TeardownError{Message: "cannot list each Database", Since: w.now, Reads: true}
			for range 3 {
				w.now = w.now.Add(w.policy.TeardownTimeout)
				step := decide(w.input())
				if step.ConfirmationKey == "" || slices.Contains(verbs(step.Actions), plan.WriteRecord) {
					t.Fatalf("question %q and writes %q, want a question and no outcome", step.ConfirmationKey, verbs(step.Actions))
				}
				for _, action := range step.Actions {
					w.write(action)
				}
			}
			w.wantFinalizer(app, false)

			w.refusal = lifecycle.TeardownError{}
			w.settle()
			w.wait(w.policy.Settle + time.Second)
			w.wantState(gone)
		})
	}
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
			w.refusal = lifecycle.TeardownError{Message: "denied", Since: w.now.Add(-2 * time.Second), Deletion: true}
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestTheLastResortOnlyWarnsAndReleasesAtTheTimeout(t *testing.T) {
	w, app := opened(t)
	w.remove(app)
	step := lifecycle.LastResort(&w.input().Input, "a bug")
	if len(step.Actions) > 0 || len(step.Warnings) != 1 || !step.Requeue.At.Equal(app.DeletionTimestamp.Add(w.policy.TeardownTimeout)) {
		t.Fatalf("before the timeout: %+v, want a Warning and a deadline", step)
	}
	w.now = step.Requeue.At
	actions := lifecycle.LastResort(&w.input().Input, "a bug").Actions
	if len(actions) != 1 || actions[0].Verb != lifecycle.RemoveFinalizer || actions[0].Events[0].Reason != v1alpha1.ReasonTeardownTimedOut {
		t.Errorf("at the timeout: %+v, want only the release", actions)
	}
}
