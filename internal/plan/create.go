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
func (p *pass) createNamespace() {
	d := &draft{Record: record.Record{Version: record.Version, CreatedAt: p.Now.Truncate(time.Second).UTC(), Owned: true}}
	joiners := p.joiners()
	if len(joiners) == 0 {
		return
	}
	creator := slices.IndexFunc(joiners, func(a *party) bool { return a.claim.MayDelete })
	if creator < 0 {
		p.warnEach(joiners, v1alpha1.ReasonClaimWaiting, fmt.Sprintf(
			"Namespace %s does not exist, and the AppProject does not permit the Namespace kind; create the namespace, %s", p.Name, permitNamespacesAdvice))
		return
	}
	if i := slices.IndexFunc(p.parties, p.syncMayRecreate); i >= 0 {
		p.warnEach(joiners, v1alpha1.ReasonClaimWaiting, fmt.Sprintf(
			"Namespace %s was deleted, and a sync of Application %s is running, which may create it as a hook; Berth claims it once it is back or the sync has ended",
			p.Name, p.parties[i].claim.Application()))
		p.wakeSync(p.parties[i])
		return
	}

	metadata := argocd.NamespaceMetadata{Labels: map[string]string{}, Annotations: map[string]string{}}
	for _, a := range joiners {
		claim := a.claim
		claim.CreatedWith = addMetadata(&metadata, initialMetadata(a))
		d.Claims = append(d.Claims, claim)
		d.notices = append(d.notices, Event{Regarding: a.reference(), Reason: v1alpha1.ReasonClaimed, Note: "Created and claimed " + p.prospect(d, claim)})
	}
	p.act(Action{
		Verb: CreateNamespace, Object: p.NamespaceReference(), Record: &d.Record, Metadata: metadata, Events: d.notices,
		Reason: "Application " + joiners[creator].claim.Application() + " claims it",
	})
}

// wakeSync has Argo CD look at a sync that may be waiting for the namespace to go. Argo
// CD does not track one that Berth created, so it would notice only at its next resync.
func (p *pass) wakeSync(a *party) {
	if !a.LastClaim.RefreshRequested {
		p.act(Action{
			Verb: RequestRefresh, Object: a.reference(), Application: a.Application.Application,
			Reason: "its sync may be waiting for namespace " + p.Name + " to go",
		})
	}
}

func (p *pass) warnEach(parties []*party, reason, note string) {
	for _, a := range parties {
		p.warn(a.reference(), reason, note)
	}
}

// syncMayRecreate reports whether an Application's running sync may be replacing the
// namespace, as it does if the Namespace is a hook. The first creation never waits:
// a sync without CreateNamespace keeps retrying until the namespace is there.
func (p *pass) syncMayRecreate(a *party) bool {
	return a.here && a.live() && a.Operating() && a.LastClaim.Namespace == p.Name && !p.timedOut(a.LastClaim.Seen)
}
