package plan

import (
	"github.com/berth-dev/berth/api/v1alpha1"
)

// LastResort stands in for Decide where a reconcile has panicked. It warns the Applications that have Berth's
// finalizer, and releases a deleted one after --teardown-timeout. It looks at nothing else, and deletes nothing.
func LastResort(in *Input, cause string) Plan {
	p := &planner{Input: in}
	for i := range in.Applications {
		app := &appState{Application: &in.Applications[i]}
		if app.Gone || !app.hasFinalizer() {
			continue
		}
		p.warn(app.reference(), v1alpha1.ReasonWriteFailed, cause)
		if app.deleting() && p.timedOut(app.DeletionTimestamp.Time) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(cause)))
		}
	}
	return p.plan
}
