package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// suspend reports whether a live claim waits for its AppProject or its cluster to
// come back. A Secret or a project that is deleted and made again withdraws nothing.
func (p *planner) suspend(app *appState, refusal string) bool {
	until := app.claim.SuspendedUntil
	if until.IsZero() {
		until = p.deadlineAfter(p.Policy.Settle)
	}
	if p.Policy.Settle == 0 {
		return false
	}
	app.claim.SuspendedUntil = until
	if p.deadlinePassed(until) {
		return false
	}
	p.warn(app.reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
		"The claim on namespace %s and its copies stay as they are for --settle, and then the claim ends: %s", p.Name, refusal))
	return true
}

// suspendedBeforeDeletion reports whether a deleted Application had lost its project
// or its cluster well before. It may then have been on its way elsewhere, so the
// record does not stand in as it does for a project that goes with its Application.
func (p *planner) suspendedBeforeDeletion(app *appState) bool {
	const together = 10 * time.Second
	if app.claim.SuspendedUntil.IsZero() {
		return false
	}
	suspendedAt := app.claim.SuspendedUntil.Add(-p.Policy.Settle)
	return app.DeletionTimestamp == nil || app.DeletionTimestamp.Sub(suspendedAt) > together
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
	cause := fmt.Sprintf("namespace %q, which --argocd-namespace names, does not exist; correct the flag", p.Argo.Installation.Namespace)
	note := "Berth changes nothing for any Application, since " + cause
	if p.stored.Active() && p.Namespace.Live() {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonClaimSuspended, note)
	}
	for i := range apps {
		app := &appState{Application: &apps[i], storedClaim: p.stored.Claim(apps[i].UID)}
		set, _ := inheritFromAppSet(app.Application, app.storedClaim)
		if app.Gone || !app.hasFinalizer() && !isManaged(readAppSettings(&app.ObjectMeta), set, app.storedClaim) {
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
