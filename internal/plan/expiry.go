package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// ExpiryNotice is how long before a namespace expires Berth warns of that.
	ExpiryNotice = 24 * time.Hour
	// expiryRecheck is how often Berth looks whether the object that keeps an expired namespace is still there. It watches none.
	expiryRecheck = time.Hour
)

// ExpiryStatus says when a namespace expires.
type ExpiryStatus struct {
	// At is its berth.dev/expires, or its berth.dev/keep-until if that is later.
	At time.Time
	// KeptBecause is empty unless something keeps it past that time. The objects in it are read only once the time has come.
	KeptBecause string
}

// planExpiry deletes a namespace whose berth.dev/expires has passed, after a Confirmation as for any teardown.
func (p *planner) planExpiry(update *recordUpdate) {
	ns := p.Namespace
	if ns.Expires.IsZero() || update.deleteReason != "" {
		return
	}
	status := &ExpiryStatus{At: later(ns.Expires, ns.KeepUntil)}
	p.plan.Expiry = status
	user := p.expiryWaitsFor(update)
	status.KeptBecause = cmp.Or(p.expiryGuard(), user)
	p.revisitAt(status.At.Add(-ExpiryNotice))
	p.revisitAt(status.At)

	switch isDue := !p.Now.Before(status.At); {
	case user != "":
	case isDue && status.KeptBecause == "":
		p.expire(update, status)
	case isDue:
		p.warnOfKeptExpiry(status)
	case status.KeptBecause == "" && status.At.Sub(p.Now) <= ExpiryNotice:
		p.advise(v1alpha1.ReasonExpiresSoon, fmt.Sprintf("Namespace %s will be deleted at %s, as its %s says; to keep it, run %s",
			p.Name, status.At.Format(time.RFC3339), v1alpha1.AnnotationExpires, p.command("keep")))
	}
}

// WhyNotExpire says what would keep a live namespace with these contents if it expired now, or is empty.
func WhyNotExpire(in *Input, contents Contents) string {
	p := newPlanner(in)
	return cmp.Or(p.expiryGuard(), p.expiryWaitsFor(&recordUpdate{}), p.whyContentsKeep(contents))
}

// expiryWaitsFor names what still uses the namespace, or is empty.
func (p *planner) expiryWaitsFor(update *recordUpdate) string {
	switch {
	case !p.seesApplications() && !p.Policy.IgnoresArgoCD:
		return "Berth cannot read the Applications, which may use it"
	case len(p.Namespace.Claims()) > 0:
		return describeClaimants(p.stored.Claims) + " claims it"
	case p.stored.Active():
		return "the teardown of its last Application decides first"
	}
	return p.otherUser(update)
}

// expiryGuard says what on the Namespace itself rules out its expiry, or is empty.
func (p *planner) expiryGuard() string {
	switch ns := p.Namespace; {
	case p.whyNeverDeleted() != "":
		return p.whyNeverDeleted()
	case ns.KeptBy != "":
		return "the Namespace has " + ns.KeptBy
	case ns.KeepMark != "":
		return "the Namespace is marked to be kept, with " + ns.KeepMark
	case ns.RecordError != "":
		// A restore brings back a time that has long passed, and another Berth decides for itself.
		return "its " + v1alpha1.AnnotationRecord + " does not count, since " + ns.RecordError
	case ns.ByArgoCD && p.isBlindToApplications():
		return "Argo CD has written the Namespace, and " + blindReason
	}
	return ""
}

const blindReason = "Berth sees no Argo CD here whose Applications could tell whether it is in use"

// isBlindToApplications holds in selector mode, where Argo CD runs on another cluster, and once it has been removed.
func (p *planner) isBlindToApplications() bool { return p.Policy.IgnoresArgoCD || p.Argo.CRD == "" }

func (p *planner) expire(update *recordUpdate, status *ExpiryStatus) {
	key := fmt.Sprint("expired:", p.Namespace.UID, ":", status.At.Unix())
	if p.Confirmation == nil || p.Confirmation.Key != key {
		if p.takeTurn(TurnToExpire) {
			p.plan.ConfirmationKey, p.plan.Query = key, ContentsQuery{EveryKind: true}
		}
		return
	}
	if status.KeptBecause = p.whyContentsKeep(p.Confirmation.Contents); status.KeptBecause != "" {
		p.warnOfKeptExpiry(status)
		p.revisitAt(p.Now.Add(expiryRecheck))
		return
	}
	update.deleteReason = "it expired at " + status.At.Format(time.RFC3339) + ", as its " + v1alpha1.AnnotationExpires + " says"
	p.addEvents(update, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, update.deleteReason))
}

// whyContentsKeep names an object that keeps a namespace from expiring, or is empty.
func (p *planner) whyContentsKeep(contents Contents) string {
	if marked := firstMarked(record.Retention{}, contents, true); marked != nil {
		return fmt.Sprintf("%s %s is marked to be kept, with %s", marked.Kind, marked.Name, marked.KeepMark)
	}
	sorted := contents.sorted()
	if i := slices.IndexFunc(sorted, func(object Object) bool { return object.AppliedByArgoCD }); i >= 0 && p.isBlindToApplications() {
		return fmt.Sprintf("Argo CD has deployed %s %s, and %s", sorted[i].Kind, sorted[i].Name, blindReason)
	}
	return ""
}

func (p *planner) warnOfKeptExpiry(status *ExpiryStatus) {
	p.advise(v1alpha1.ReasonExpiryBlocked, fmt.Sprintf("Namespace %s has expired, and is kept: %s. Delete it yourself, or remove its %s",
		p.Name, status.KeptBecause, v1alpha1.AnnotationExpires))
}

// advise warns on the Namespace of something that is no fault.
func (p *planner) advise(reason, note string) {
	p.plan.Warnings = append(p.plan.Warnings, Event{Regarding: p.NamespaceReference(), Warning: true, Advisory: true, Reason: reason, Note: note})
}
