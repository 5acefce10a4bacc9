package lifecycle

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

const graceCause = "it has a grace period"

// rememberRequests stores what a claim asks for that outlasts it. A force does not.
func rememberRequests(retention *record.Retention, claim record.Claim) {
	if !isForced(claim) {
		retention.StayReason = cmp.Or(retention.StayReason, stayReasonOf(claim))
	}
	const and = " and "
	switch key := claim.FirstInvalidKey(); {
	case claim.Settings.OnDelete == v1alpha1.OnDeleteKeep:
		retention.KeptBy, retention.KeptByKey = claim.Application(), ""
	case key == "":
	case retention.KeptBy == "":
		retention.KeptBy, retention.KeptByKey = claim.Application(), key
	case retention.KeptByKey != "" && retention.KeptByKey != key && !strings.Contains(retention.KeptByKey, and):
		// The correction of one key must not end the keep of another.
		retention.KeptByKey += and + key
	}
}

// rememberLeftovers stores how long an ended claim delays the deletion, and which objects have outlived its Application.
// It returns the claim with the end of its brake, and reports whether something was left that may still need the copies.
func (p *planner) rememberLeftovers(retention *record.Retention, ended endedClaim, contents Contents) (claim record.Claim, needsCopies bool) {
	claim = ended.claim
	p.postpone(retention, p.gracePeriodOf(claim))
	// A brake that an earlier release has applied to this claim is not applied twice.
	if brake := p.brakePeriodOf(claim, contents.hasVolume()); brake > 0 && claim.BrakedUntil.IsZero() {
		claim.BrakedUntil = p.DeadlineAfter(brake)
		p.postpone(retention, brake)
	}
	switch {
	case isForced(claim):
		return claim, false
	case stayReasonOf(claim) != "":
		return claim, true
	}
	retention.StayReason = cmp.Or(retention.StayReason, ended.stayReason)
	survivors := p.survivorsOf(ended, contents)
	if len(survivors) > 0 {
		rememberSurvivors(retention, survivors, contents, claim)
	}
	deployed := deployedBy(ended.application(), p.Name)
	leavesMarked := slices.ContainsFunc(contents, func(object Object) bool {
		_, isListed := deployed[object.ObjectID]
		return (isListed || ended.cause == vanished) && object.isMarkedAndMayRunPods()
	})
	return claim, len(survivors) > 0 || leavesMarked || ended.stayReason != ""
}

// postpone moves the earliest time of deletion to a delay from now, unless it is later already.
func (p *planner) postpone(retention *record.Retention, delay time.Duration) {
	deadline := p.DeadlineAfter(delay)
	if delay > 0 && deadline.After(retention.NotBefore) {
		retention.NotBefore = deadline
	}
}

// stayReasonOf says why an Application's workloads are meant to outlive it, or is empty.
func stayReasonOf(claim record.Claim) string {
	switch {
	case claim.AppSet != nil && claim.AppSet.Preserve:
		return "ApplicationSet " + claim.AppSet.Name + " has preserveResourcesOnDeletion"
	case claim.SyncDeleteFalse:
		return "Application " + claim.Application() + " has the sync option Delete=false"
	case claim.CascadeOff:
		return "Argo CD's resources finalizer was taken off Application " + claim.Application() + ", as --cascade=false does"
	}
	return ""
}

func isForced(claim record.Claim) bool { return claim.Settings.OnDelete == v1alpha1.OnDeleteForce }

func (p *planner) gracePeriodOf(claim record.Claim) time.Duration {
	if seconds := claim.Settings.GraceSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return p.Policy.GracePeriod
}
