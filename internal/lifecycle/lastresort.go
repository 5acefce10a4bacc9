package lifecycle

import (
	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
)

// LastResort stands in for Decide where a reconcile has panicked. It warns the Applications that have Berth's
// finalizer, and releases a deleted one after --teardown-timeout. It looks at nothing else, and deletes nothing.
func LastResort(in *Input, cause string) Plan {
	p := &planner{Evaluation: &claimant.Evaluation{Input: &in.Input}, in: in}
	for i := range in.Applications {
		app := &claimant.App{Application: &in.Applications[i]}
		if app.Gone || !app.HasFinalizer() {
			continue
		}
		p.Warn(app.Reference(), v1alpha1.ReasonWriteFailed, cause)
		if app.Deleting() && p.TimedOut(app.DeletionTimestamp.Time) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(cause)))
		}
	}
	p.plan.Step = p.Step
	return p.plan
}
