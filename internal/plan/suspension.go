package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// updateSuspension makes a live claim wait for --settle if it would end only because its AppProject
// or cluster Secret is missing. Deleting and recreating one of those must not end any claim.
func (p *planner) updateSuspension(app *appState, refusal string) {
	if !app.refusalUncertain {
		app.claim.SuspendedUntil = time.Time{}
		return
	}
	wouldEnd := app.endReason != "" && app.live() && p.sameArgoInstall(app.claim)
	if !wouldEnd || p.Policy.Settle == 0 {
		return
	}
	if app.claim.SuspendedUntil.IsZero() {
		app.claim.SuspendedUntil = p.deadlineAfter(p.Policy.Settle)
	}
	if p.deadlinePassed(app.claim.SuspendedUntil) {
		return
	}
	app.suspended = true
	p.warn(app.reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
		"The claim on namespace %s and its copies stay as they are for --settle, and then the claim ends: %s", p.Name, refusal))
}

// suspendedBeforeDeletion reports whether a deleted Application had lost its AppProject or
// cluster Secret well before its deletion. It may have been moving elsewhere, so the
// permissions in the record must not be used to tear the namespace down.
func (p *planner) suspendedBeforeDeletion(app *appState) bool {
	const deletedTogetherWithin = 10 * time.Second
	if app.claim.SuspendedUntil.IsZero() {
		return false
	}
	suspendedAt := app.claim.SuspendedUntil.Add(-p.Policy.Settle)
	return app.DeletionTimestamp == nil || app.DeletionTimestamp.Sub(suspendedAt) > deletedTogetherWithin
}

// argoNamespaceIsMistaken reports whether --argocd-namespace does not exist, although
// the Argo CD of these Applications is intact. That is a wrong flag, not a removal.
func (p *planner) argoNamespaceIsMistaken() bool {
	if !p.Argo.Readable || !p.Argo.NamespaceMissing || p.Argo.CRD == "" {
		return false
	}
	if claims := p.stored.AllClaims(); len(claims) > 0 {
		return slices.ContainsFunc(claims, p.sameArgoInstall)
	}
	return slices.ContainsFunc(p.Applications, func(app Application) bool { return p.Argo.AppNamespaces[app.Namespace] != "" })
}

// waitForArgoNamespace only warns, and releases a deleted Application that has waited for too long.
func (p *planner) waitForArgoNamespace(apps []Application) {
	cause := fmt.Sprintf("namespace %q, which --argocd-namespace names, does not exist; correct the flag", p.Argo.Config.Namespace)
	note := "Berth changes nothing for any Application, since " + cause
	if p.stored.Active() && p.Namespace.Live() {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonClaimSuspended, note)
	}
	for i := range apps {
		app := &appState{Application: &apps[i], storedClaim: p.stored.Claim(apps[i].UID)}
		set, _ := inheritFromAppSet(app.Application, app.storedClaim)
		concernsBerth := app.hasFinalizer() || isManaged(readAppSettings(&app.ObjectMeta), set, app.storedClaim)
		if app.Gone || !concernsBerth {
			continue
		}
		p.warn(app.reference(), v1alpha1.ReasonClaimSuspended, note)
		if app.deleting() && app.hasFinalizer() && p.timedOut(app.DeletionTimestamp.Time) {
			p.removeFinalizer(app, p.releaseAfterTimeout(app, p.unfinishedNote(cause)))
		}
	}
}

// anyClaimSuspended reports whether some claim waits for a part of Argo CD to come back.
func (p *planner) anyClaimSuspended() bool {
	return p.argoNamespaceMistaken || slices.ContainsFunc(p.apps, func(app *appState) bool { return app.suspended })
}
