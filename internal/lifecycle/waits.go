package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
)

// defaultWaitWarning takes the place of a --teardown-timeout of 0, which turns off the timeouts and not this Warning.
const defaultWaitWarning = 10 * time.Minute

// Wait is a deleted Application whose teardown cannot start, since Argo CD still needs the namespace.
type Wait struct {
	// Application is NAMESPACE/NAME.
	Application string
	// For completes "it waits for".
	For   string
	Since time.Time
}

func (w Wait) String() string {
	return fmt.Sprintf("the teardown of Application %s has been waiting since %s for %s", w.Application, w.Since.Format(time.RFC3339), w.For)
}

// noteWaits lists the waits, and warns of a long one. Berth ends none but a sync, since a delete hook may be saving data.
func (p *planner) noteWaits() {
	for _, app := range p.Apps {
		isHeld := app.StoredClaim != nil || app.TargetsNamespace && app.HasFinalizer()
		if !isHeld || !p.SameArgoInstall(app.Claim) {
			continue
		}
		p.terminateSync(app)
		if !p.WaitsForArgo(app) {
			continue
		}
		wait := Wait{Application: app.Claim.Application(), For: app.DeletionStep(), Since: app.DeletionTimestamp.UTC()}
		p.plan.Waits = append(p.plan.Waits, wait)
		// Argo CD starts on the deletion only once a sync has ended, or has been terminated.
		startsAt := plan.Later(wait.Since, app.SyncEndedAt())
		if app.SyncInProgress() {
			startsAt = wait.Since.Add(p.Policy.TeardownTimeout)
		}
		warnAt := startsAt.Add(cmp.Or(p.Policy.TeardownTimeout, defaultWaitWarning))
		p.RevisitAt(warnAt)
		if p.Now.Before(warnAt) {
			continue
		}
		note := fmt.Sprintf("For namespace %s, %s. That wait has no limit; see the Application in Argo CD, and mend or delete what hangs", p.Name, wait)
		p.Warn(app.Reference(), v1alpha1.ReasonTeardownWaiting, note)
	}
}

// terminateSync ends a sync that has kept Argo CD from deleting a claiming Application for all of --teardown-timeout.
func (p *planner) terminateSync(app *claimant.App) {
	claims := app.StoredClaim != nil && app.EndReason == "" || app.Eligible
	isRunning := app.Status.OperationState.Phase == argocd.SyncRunning
	if !claims || !app.Deleting() || !isRunning || !p.TimedOut(app.DeletionTimestamp.Time) {
		return
	}
	reason := "its sync was still running --teardown-timeout after its deletion"
	p.addAction(Action{
		Write: plan.Write{
			Verb: TerminateSync, Object: app.Reference(),
			Reason: reason,
			Events: []plan.Event{{
				Regarding: app.Reference(), Reason: v1alpha1.ReasonSyncTerminated,
				Note: "Berth has terminated the Application's sync, as argocd app terminate-op does, since " + reason,
			}},
		},
		Application: app.Application.Application,
	})
}
