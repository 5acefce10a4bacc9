package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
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
	for _, app := range p.apps {
		isHeld := app.storedClaim != nil || app.targetsNamespace && app.hasFinalizer()
		if !isHeld || !p.sameArgoInstall(app.claim) {
			continue
		}
		p.terminateSync(app)
		if !p.waitsForArgo(app) {
			continue
		}
		wait := Wait{Application: app.claim.Application(), For: app.DeletionStep(), Since: app.DeletionTimestamp.UTC()}
		p.plan.Waits = append(p.plan.Waits, wait)
		// Argo CD starts on the deletion only once a sync has ended, or has been terminated.
		startsAt := later(wait.Since, app.SyncEndedAt())
		if app.SyncInProgress() {
			startsAt = wait.Since.Add(p.Policy.TeardownTimeout)
		}
		warnAt := startsAt.Add(cmp.Or(p.Policy.TeardownTimeout, defaultWaitWarning))
		p.revisitAt(warnAt)
		if p.Now.Before(warnAt) {
			continue
		}
		note := fmt.Sprintf("For namespace %s, %s. That wait has no limit; see the Application in Argo CD, and mend or delete what hangs", p.Name, wait)
		p.warn(app.reference(), v1alpha1.ReasonTeardownWaiting, note)
	}
}

// terminateSync ends a sync that has kept Argo CD from deleting a claiming Application for all of --teardown-timeout.
func (p *planner) terminateSync(app *appState) {
	claims := app.storedClaim != nil && app.endReason == "" || app.eligible
	isRunning := app.Status.OperationState.Phase == argocd.SyncRunning
	if !claims || !app.deleting() || !isRunning || !p.timedOut(app.DeletionTimestamp.Time) {
		return
	}
	reason := "its sync was still running --teardown-timeout after its deletion"
	p.addAction(Action{
		Verb: TerminateSync, Object: app.reference(), Application: app.Application.Application, Reason: reason,
		Events: []Event{{
			Regarding: app.reference(), Reason: v1alpha1.ReasonSyncTerminated,
			Note: "Berth has terminated the Application's sync, as argocd app terminate-op does, since " + reason,
		}},
	})
}
