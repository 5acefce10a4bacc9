package planners_test

import (
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func (w *world) forecast(in forecast.State) (joinedPlan, forecast.State) {
	steps, after := forecast.Run(in, w.list)
	joined := joinedPlan{Plan: lifecycle.Plan{Step: steps.Step, Verdict: steps.Verdict}}
	for _, action := range steps.Actions {
		joined.Actions = append(joined.Actions, anyAction{Action: lifecycle.Action{Write: action.Write, Outcomes: action.Outcomes}})
	}
	return joined, after
}

func TestAForecastCoversANamespaceThatDoesNotExistYet(t *testing.T) {
	w := newWorld(t)
	w.pull().ServiceAccounts = parse.Patterns{"default"}
	app := w.app("web")
	steps, after := w.forecast(*w.input())
	w.writes = steps.Actions
	w.wantWrites(lifecycle.AddFinalizer, lifecycle.CreateNamespace, seed.CreateCopy, seed.SetPullSecrets, plan.WriteRecord)

	steps, _ = w.forecast(after.Deleting(app.Application))
	w.writes = steps.Actions
	w.wantWrites(seed.DeleteCopy, lifecycle.DeleteNamespace, lifecycle.RemoveFinalizer)
}

func TestAForecastKnowsThatTheCascadeTakesTheWorkloads(t *testing.T) {
	w, app := opened(t)
	w.deploy(app, "web")
	dropFinalizers(app, v1alpha1.Finalizer)
	if _, after := w.forecast(w.input().Deleting(app.Application)); after.Namespace.Record.Pending == nil {
		t.Errorf("record = %+v, want a pending deletion", after.Namespace.Record)
	}
}
