package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

// createNamespace plans for a namespace that does not exist.
func (p *planner) createNamespace() {
	claimants := p.newClaimants()
	if len(claimants) == 0 {
		return
	}
	creator := slices.IndexFunc(claimants, (*appState).mayCreateNamespace)
	if creator < 0 {
		for _, app := range claimants {
			cause := "the AppProject does not permit the Namespace kind; create the namespace, " + permitNamespacesAdvice
			if app.mayNamespace {
				cause = app.accountMayNot("create it")
			}
			p.warn(app.reference(), v1alpha1.ReasonClaimWaiting, fmt.Sprintf("Namespace %s does not exist, and %s", p.Name, cause))
		}
		return
	}
	if i := slices.IndexFunc(p.apps, p.syncMayRecreate); i >= 0 {
		p.warnEach(claimants, v1alpha1.ReasonClaimWaiting, fmt.Sprintf(
			"Namespace %s was deleted, and a sync of Application %s is running, which may create it as a hook; "+
				"Berth claims it once it is back or the sync has ended",
			p.Name, p.apps[i].claim.Application()))
		p.requestRefresh(p.apps[i])
		return
	}

	update := &recordUpdate{Record: record.Record{Installation: p.Installation(), CreatedAt: p.Now.Truncate(time.Second).UTC(), Owned: true}}
	metadata := argocd.NamespaceMetadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, app := range claimants {
		claim := app.claim
		claim.CreatedWith = addMetadata(&metadata, initialMetadata(app))
		update.Claims = append(update.Claims, claim)
		note := "Created and claimed " + p.describeClaim(update, claim)
		update.events = append(update.events, Event{Regarding: app.reference(), Reason: v1alpha1.ReasonClaimed, Note: note})
	}
	p.addAction(Action{
		Verb: CreateNamespace, Object: p.NamespaceReference(), Record: &update.Record, Status: p.status(update), Metadata: metadata, Events: update.events,
		Reason: "Application " + claimants[creator].claim.Application() + " claims it",
	})
}

func (app *appState) mayCreateNamespace() bool {
	return app.mayNamespace && !app.denial.CreateNamespace
}

// requestRefresh has Argo CD look at a sync that may be waiting for the namespace to go. Argo
// CD does not track one that Berth created, so it would notice only at its next resync.
func (p *planner) requestRefresh(app *appState) {
	if !app.LastClaim.RefreshRequested {
		p.addAction(Action{
			Verb: RequestRefresh, Object: app.reference(), Application: app.Application.Application,
			Reason: "its sync may be waiting for namespace " + p.Name + " to go",
		})
	}
}

func (p *planner) warnEach(apps []*appState, reason, note string) {
	for _, app := range apps {
		p.warn(app.reference(), reason, note)
	}
}

// syncMayRecreate reports whether an Application's running sync may be replacing the
// namespace, as it does if the Namespace is a hook. The first creation never waits:
// a sync without CreateNamespace keeps retrying until the namespace is there.
func (p *planner) syncMayRecreate(app *appState) bool {
	syncing := app.targetsNamespace && app.live() && app.SyncInProgress()
	claimedBefore := app.LastClaim.Key == p.Key()
	return syncing && claimedBefore && !p.timedOut(app.LastClaim.Seen)
}
