package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// suspend reports whether a live claim waits for its AppProject or its cluster to
// come back. A Secret or a project that is deleted and made again withdraws nothing.
func (p *pass) suspend(a *party, refusal string) bool {
	until := a.claim.SuspendedUntil
	if until.IsZero() {
		until = p.deadline(p.Policy.Settle)
	}
	if p.Policy.Settle == 0 {
		return false
	}
	a.claim.SuspendedUntil = until
	if p.reached(until) {
		return false
	}
	p.warn(a.reference(), v1alpha1.ReasonClaimSuspended, fmt.Sprintf(
		"The claim on namespace %s and its copies stay as they are for --settle, and then the claim ends: %s", p.Name, refusal))
	return true
}

// suspendedBeforeDeletion reports whether a deleted Application had lost its project
// or its cluster well before. It may then have been on its way elsewhere, so the
// record does not stand in as it does for a project that goes with its Application.
func (p *pass) suspendedBeforeDeletion(a *party) bool {
	const together = 10 * time.Second
	if a.claim.SuspendedUntil.IsZero() {
		return false
	}
	suspendedAt := a.claim.SuspendedUntil.Add(-p.Policy.Settle)
	return a.DeletionTimestamp == nil || a.DeletionTimestamp.Sub(suspendedAt) > together
}

// argoNamespaceIsMistaken reports whether --argocd-namespace does not exist, although
// the Argo CD of these Applications is intact. That is a wrong flag, not a removal.
func (p *pass) argoNamespaceIsMistaken() bool {
	if !p.Argo.Readable || !p.Argo.NamespaceMissing || p.Argo.CRD == "" {
		return false
	}
	if claims := p.stored.AllClaims(); len(claims) > 0 {
		return slices.ContainsFunc(claims, p.argoHolds)
	}
	return slices.ContainsFunc(p.Applications, func(app Application) bool { return p.Argo.AppNamespaces[app.Namespace] != "" })
}

// waitForArgoNamespace only warns, and releases a deleted Application that has waited for too long.
func (p *pass) waitForArgoNamespace(apps []Application) {
	cause := fmt.Sprintf("namespace %q, which --argocd-namespace names, does not exist; correct the flag", p.Argo.Installation.Namespace)
	note := "Berth changes nothing for any Application, since " + cause
	if p.stored.Active() && p.Namespace.Live() {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonClaimSuspended, note)
	}
	for i := range apps {
		a := &party{Application: &apps[i], prior: p.stored.Claim(apps[i].UID)}
		set, _ := inherit(a.Application, a.prior)
		if a.Gone || !a.held() && !isManaged(readWording(&a.ObjectMeta), set, a.prior) {
			continue
		}
		p.warn(a.reference(), v1alpha1.ReasonClaimSuspended, note)
		if a.deleting() && a.held() && p.timedOut(a.DeletionTimestamp.Time) {
			p.releaseFinalizers(a, p.giveUp(a, p.unfinishedNote(cause)))
		}
	}
}

// suspended reports whether some claim waits for a part of Argo CD to come back.
func (p *pass) suspended() bool {
	return p.argoNamespaceMistaken || slices.ContainsFunc(p.parties, func(a *party) bool { return a.suspended })
}
