package claimant

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

// updateSuspension makes a live claim wait for --settle if it would end only because its AppProject
// or cluster Secret is missing. Deleting and recreating one of those must not end any claim.
func (e *Evaluation) updateSuspension(app *App) {
	if !app.RefusalUncertain {
		app.Claim.SuspendedUntil = time.Time{}
		return
	}
	wouldEnd := app.EndReason != "" && app.Live() && e.SameArgoInstall(app.Claim)
	if !wouldEnd || e.Policy.Settle == 0 {
		return
	}
	if app.Claim.SuspendedUntil.IsZero() {
		app.Claim.SuspendedUntil = e.DeadlineAfter(e.Policy.Settle)
	}
	if e.DeadlinePassed(app.Claim.SuspendedUntil) {
		return
	}
	app.SuspendedFor, app.Refusal, app.EndReason = app.Refusal, "", ""
}

// suspendedBeforeDeletion reports whether a deleted Application had lost its AppProject or
// cluster Secret well before its deletion. It may have been moving elsewhere, so the
// permissions in the record must not be used to tear the namespace down.
func (e *Evaluation) suspendedBeforeDeletion(app *App) bool {
	const deletedTogetherWithin = 10 * time.Second
	if app.Claim.SuspendedUntil.IsZero() {
		return false
	}
	suspendedAt := app.Claim.SuspendedUntil.Add(-e.Policy.Settle)
	return app.DeletionTimestamp == nil || app.DeletionTimestamp.Sub(suspendedAt) > deletedTogetherWithin
}

// argoNamespaceIsMistaken reports whether --argocd-namespace does not exist, although
// the Argo CD of these Applications is intact. That is a wrong flag, not a removal.
func (e *Evaluation) argoNamespaceIsMistaken() bool {
	if !e.Argo.Readable || !e.Argo.NamespaceMissing || e.Argo.CRD == "" {
		return false
	}
	if claims := e.Stored.AllClaims(); len(claims) > 0 {
		return slices.ContainsFunc(claims, e.SameArgoInstall)
	}
	return slices.ContainsFunc(e.Applications, func(app plan.Application) bool { return e.Argo.AppNamespaces[app.Namespace] != "" })
}

// AnyClaimSuspended reports whether some claim waits for a part of Argo CD to come back.
func (e *Evaluation) AnyClaimSuspended() bool {
	return e.ArgoNamespaceMistaken || slices.ContainsFunc(e.Apps, func(app *App) bool { return app.SuspendedFor != "" })
}
