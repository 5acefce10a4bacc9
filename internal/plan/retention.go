package plan

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// addToRetention stores an ended claim's reasons to keep the namespace or to delay its deletion.
// It reports whether the Application leaves something behind that may still need the copies.
func (p *planner) addToRetention(retention *record.Retention, ended endedClaim, contents Contents) (needsCopies bool) {
	claim := ended.claim
	if claim.Settings.OnDelete == v1alpha1.OnDeleteKeep {
		retention.KeptBy = claim.Application()
		retention.KeptByKey = invalidKeyOf(claim)
	}
	p.postpone(retention, p.gracePeriodOf(claim))

	forced := isForced(claim)
	if stayReason := stayReasonOf(claim); stayReason != "" && !forced {
		retention.StayReason = stayReason
		return true
	}
	left := p.leftBehindBy(ended, contents)
	if forced {
		// Marked objects are still remembered: the last Application may not have force, and would keep them.
		left.survivors = slices.DeleteFunc(left.survivors, func(object Object) bool { return !object.isMarked() })
	}
	if len(left.survivors)+len(left.marked) > 0 {
		rememberLeftBehind(retention, left, contents, claim)
	}
	mayRunPods := len(left.survivors) > 0 || slices.ContainsFunc(left.marked, Object.mayRunPods)
	return mayRunPods && !forced
}

// postpone moves the earliest time of deletion to a delay from now, unless it is later already.
func (p *planner) postpone(retention *record.Retention, delay time.Duration) {
	deadline := p.deadlineAfter(delay)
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
