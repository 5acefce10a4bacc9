package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// ExpiryNotice is how long before a namespace expires Berth warns of that.
	ExpiryNotice = 24 * time.Hour
	// expiryRecheck is how often Berth looks whether the object that keeps an expired namespace is still there. It watches none.
	expiryRecheck = time.Hour

	blindReason = "Berth sees no Argo CD here whose Applications could tell whether it is in use"
)

// ExpiryStatus says when a namespace expires.
type ExpiryStatus struct {
	// At is its berth.dev/expires, or the end of its notice or its berth.dev/keep-until if that is later.
	At time.Time
	// KeptBecause is empty unless something keeps it past that time. The objects in it are read only once the time has come.
	KeptBecause string

	verdict Verdict
}

// ExpiryMemory is what the controller remembers of a namespace that expires.
type ExpiryMemory struct {
	// UID and Expires say what the rest is about.
	UID     types.UID
	Expires time.Time
	// FirstSeen stands for the time when the annotation was set, on a Namespace that has no managedFields.
	FirstSeen time.Time
	// InUse and CRD are as last seen. FreeSince is when a use last ended, or Argo CD came or went.
	InUse     bool
	CRD       types.UID
	FreeSince time.Time
	// Keeper is what the contents showed at ReadAt.
	Keeper string
	ReadAt time.Time
}

// planExpiry carries out the verdict on a namespace that has berth.dev/expires, after a Confirmation as for any teardown.
func (p *planner) planExpiry(update *recordUpdate) {
	if !update.OutrankedExpiry.Equal(p.Namespace.Expires) {
		update.OutrankedExpiry = time.Time{}
	}
	if p.Namespace.Expires.IsZero() || update.deleteReason != "" {
		return
	}
	e := ending{user: p.expiryWaitsFor(update)}
	memory := p.updateExpiryMemory(e.user != "")
	dueAt, cause := p.expiryDue(memory)
	status := &ExpiryStatus{At: dueAt}
	p.plan.Expiry = status
	p.RevisitAt(dueAt.Add(-ExpiryNotice))

	e.at = dueAt
	if !memory.FreeSince.IsZero() {
		e.at = plan.Later(dueAt, memory.FreeSince.Add(p.Policy.Settle))
	}
	verdict, isDue := p.judge(&update.Record, e), !p.Now.Before(dueAt)
	if isDue && verdict.Outcome != Kept {
		isCurrent := p.readExpiredContents(memory, verdict.Outcome == Deleted)
		e.keeper = memory.Keeper
		if verdict = p.judge(&update.Record, e); verdict.Outcome == Deleted && isCurrent {
			p.deleteNow(update, verdict)
		}
	}
	p.RevisitAt(dueAt)
	p.RevisitAt(e.at)

	// The words do not depend on the memory of uses, which the commands do not have.
	if verdict.Outcome == Kept {
		status.KeptBecause = verdict.Cause
	} else {
		verdict.Outcome, verdict.Cause = Deferred, cause
		verdict.Unless = "an object in it is marked to be kept, or it has been in use within --settle"
	}
	verdict.At = dueAt
	status.verdict = verdict
	switch {
	case e.user != "":
	case verdict.Outcome == Kept && (isDue || p.Namespace.Unguarded != ""):
		verdict.Cure = cmp.Or(verdict.Cure, "delete it yourself, or remove its "+v1alpha1.AnnotationExpires)
		p.Advise(p.NamespaceReference(), v1alpha1.ReasonExpiryBlocked, verdict.Sentence("Namespace "+p.Name))
	case verdict.Outcome != Kept && dueAt.Sub(p.Now) <= ExpiryNotice && !isDue:
		p.Advise(p.NamespaceReference(), v1alpha1.ReasonExpiresSoon, verdict.Sentence("Namespace "+p.Name))
	}
}

// expiryDue is when the namespace expires. A time that had passed when it was set is more likely a slip than a wish for now.
func (p *planner) expiryDue(memory *ExpiryMemory) (at time.Time, cause string) {
	ns := p.Namespace
	at, cause = ns.Expires, "its "+v1alpha1.AnnotationExpires+" says so"
	if setAt := cmp.Or(ns.ExpiresSetAt, memory.FirstSeen); !at.After(setAt) {
		at, cause = setAt.Add(ExpiryNotice), "its "+v1alpha1.AnnotationExpires+" had already passed when it was set, a day earlier"
	}
	if ns.KeepUntil.After(at) {
		return ns.KeepUntil, "it has expired by then, and its " + v1alpha1.AnnotationKeepUntil + " ends"
	}
	return at, cause
}

// updateExpiryMemory returns the Plan's memory, with what this reconcile has seen.
func (p *planner) updateExpiryMemory(inUse bool) *ExpiryMemory {
	ns, memory := p.Namespace, &p.plan.Memory.Expiry
	*memory = p.in.Memory.Expiry
	if memory.UID != ns.UID {
		// An Application may have left a namespace that has expired just before Berth began to watch.
		mayHaveBeenInUse := !p.Now.Before(ns.Expires) && !p.Policy.IgnoresArgoCD
		*memory = ExpiryMemory{UID: ns.UID, InUse: mayHaveBeenInUse, CRD: p.Argo.CRD}
	}
	if !memory.Expires.Equal(ns.Expires) {
		memory.Expires, memory.FirstSeen, memory.Keeper, memory.ReadAt = ns.Expires, p.Now.Truncate(time.Second).UTC(), "", time.Time{}
	}
	if memory.InUse && !inUse || memory.CRD != p.Argo.CRD {
		memory.FreeSince, memory.Keeper, memory.ReadAt = p.Now, "", time.Time{}
	}
	memory.InUse, memory.CRD = inUse, p.Argo.CRD
	return memory
}

// readExpiredContents has the contents read for a deletion, and otherwise once in expiryRecheck. It reports whether they have been just now.
func (p *planner) readExpiredContents(memory *ExpiryMemory, wouldDelete bool) (isCurrent bool) {
	key := fmt.Sprint("expired:", memory.UID, ":", memory.Expires.Unix())
	isCurrent = p.in.Confirmation != nil && p.in.Confirmation.Key == key
	if isCurrent {
		memory.Keeper, memory.ReadAt = p.expiryKeeperIn(p.in.Confirmation.Contents), p.Now
	}
	recheckAt := memory.ReadAt.Add(expiryRecheck)
	needsRead := !p.Now.Before(recheckAt) || wouldDelete && memory.Keeper == ""
	if !isCurrent && needsRead {
		p.plan.ConfirmationKey, p.plan.Query, p.plan.IsRateLimited = key, ContentsQuery{EveryKind: true}, true
	}
	p.RevisitAt(recheckAt)
	return isCurrent
}

// WhyNotExpire says what would keep a live namespace with these contents if it were given an expiry now, or is empty.
func WhyNotExpire(in *Input, contents Contents) string {
	p := newPlanner(in)
	verdict := p.judge(&record.Record{}, ending{keeper: p.expiryKeeperIn(contents), user: p.expiryWaitsFor(&recordUpdate{})})
	if verdict.Outcome != Kept {
		return ""
	}
	return verdict.Cause
}

// expiryWaitsFor names what still uses the namespace, or is empty.
func (p *planner) expiryWaitsFor(update *recordUpdate) string {
	switch {
	case !p.SeesApplications() && !p.Policy.IgnoresArgoCD:
		return "Berth cannot read the Applications, which may use it"
	case len(p.Namespace.Claims()) > 0:
		return plan.DescribeClaimants(p.Stored.Claims) + " claims it"
	case p.Stored.Active() || update.Active():
		return "the teardown of its last Application decides first"
	}
	return p.otherUser(update)
}

// isBlindToApplications holds in selector mode, where Argo CD runs on another cluster, and once it has been removed.
func (p *planner) isBlindToApplications() bool { return p.Policy.IgnoresArgoCD || p.Argo.CRD == "" }

// expiryKeeperIn is keeperIn for an expiry, which also spares what an Argo CD that Berth cannot see has deployed.
func (p *planner) expiryKeeperIn(contents Contents) string {
	keeper := keeperIn(contents, record.Retention{}, nil)
	deployed := contents.sorted().first(func(object Object) bool { return object.AppliedByArgoCD }, Object.isWorkload)
	if keeper == "" && deployed != nil && p.isBlindToApplications() {
		return fmt.Sprintf("Argo CD has deployed %s %s, and %s", deployed.Kind, deployed.Name, blindReason)
	}
	return keeper
}
