package plan_test

import (
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

func (w *world) forecast(in plan.Input) (plan.Plan, plan.Input) {
	return plan.Forecast(in, w.list)
}

func TestAForecastCoversANamespaceThatDoesNotExistYet(t *testing.T) {
	w := newWorld(t)
	w.pull().ServiceAccounts = parse.Patterns{"default"}
	app := w.app("web")
	steps, after := w.forecast(*w.input())
	w.writes = steps.Actions
	w.wantWrites(plan.AddFinalizer, plan.CreateNamespace, plan.CreateCopy, plan.SetPullSecrets, plan.WriteRecord)

	steps, _ = w.forecast(after.Deleting(app.Application))
	w.writes = steps.Actions
	w.wantWrites(plan.DeleteCopy, plan.DeleteNamespace, plan.RemoveFinalizer)
}

func TestAForecastKnowsThatTheCascadeTakesTheWorkloads(t *testing.T) {
	w, app := opened(t)
	w.deploy(app, "web")
	dropFinalizers(app, v1alpha1.Finalizer)
	if _, after := w.forecast(w.input().Deleting(app.Application)); after.Namespace.Record.Pending == nil {
		t.Errorf("record = %+v, want a pending deletion", after.Namespace.Record)
	}
}
