package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// createNamespace plans for a namespace that does not exist.
func (p *planner) createNamespace() {
	claimants := p.newClaimants()
	if len(claimants) == 0 {
		return
	}
	creator := slices.IndexFunc(claimants, mayCreateNamespace)
	if creator < 0 {
		for _, app := range claimants {
			cause := "the AppProject does not permit the Namespace kind; create the namespace, " + claimant.PermitNamespacesAdvice
			if app.MayNamespace {
				cause = app.AccountMayNot("create it")
			}
			p.Warn(app.Reference(), v1alpha1.ReasonClaimWaiting, fmt.Sprintf("Namespace %s does not exist, and %s", p.Name, cause))
		}
		return
	}
	if i := slices.IndexFunc(p.Apps, p.syncMayRecreate); i >= 0 {
		p.warnEach(claimants, v1alpha1.ReasonClaimWaiting, fmt.Sprintf(
			"Namespace %s was deleted, and a sync of Application %s is running, which may create it as a hook; "+
				"Berth claims it once it is back or the sync has ended",
			p.Name, p.Apps[i].Claim.Application()))
		p.requestRefresh(p.Apps[i])
		return
	}

	update := &recordUpdate{Record: record.Record{Installation: p.Cluster.Installation, CreatedAt: p.Now.Truncate(time.Second).UTC(), Owned: true}}
	metadata := argocd.NamespaceMetadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, app := range claimants {
		claim := app.Claim
		claim.CreatedWith = addMetadata(&metadata, initialMetadata(app))
		update.Claims = append(update.Claims, claim)
		note := "Created and claimed " + p.describeClaim(update, claim)
		update.events = append(update.events, plan.Event{Regarding: app.Reference(), Reason: v1alpha1.ReasonClaimed, Note: note})
	}
	p.addAction(Action{
		Write: plan.Write{
			Verb: CreateNamespace, Object: p.NamespaceReference(),
			Events: update.events,
			Reason: "Application " + claimants[creator].Claim.Application() + " claims it",
		},
		Record: &update.Record, Status: p.status(update), Metadata: metadata,
	})
}

func mayCreateNamespace(app *claimant.App) bool {
	return app.MayNamespace && !app.Denial.CreateNamespace
}

// requestRefresh has Argo CD look at a sync that may be waiting for the namespace to go. Argo
// CD does not track one that Berth created, so it would notice only at its next resync.
func (p *planner) requestRefresh(app *claimant.App) {
	if !app.LastClaim.RefreshRequested {
		p.addAction(Action{
			Write:       plan.Write{Verb: RequestRefresh, Object: app.Reference(), Reason: "its sync may be waiting for namespace " + p.Name + " to go"},
			Application: app.Application.Application,
		})
	}
}

func (p *planner) warnEach(apps []*claimant.App, reason, note string) {
	for _, app := range apps {
		p.Warn(app.Reference(), reason, note)
	}
}

// syncMayRecreate reports whether an Application's running sync may be replacing the
// namespace, as it does if the Namespace is a hook. The first creation never waits:
// a sync without CreateNamespace keeps retrying until the namespace is there.
func (p *planner) syncMayRecreate(app *claimant.App) bool {
	syncing := app.TargetsNamespace && app.Live() && app.SyncInProgress()
	claimedBefore := app.LastClaim.Key == p.Key()
	return syncing && claimedBefore && !p.TimedOut(app.LastClaim.Seen)
}
