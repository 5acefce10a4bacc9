package plan

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// addToRetention adds a departing claim's terms to the wishes, and reports whether it
// leaves something behind on purpose that may need its copies.
func (p *planner) addToRetention(retention *record.Retention, ended endedClaim, contents Contents) bool {
	claim := ended.claim
	if claim.Settings.OnDelete == v1alpha1.OnDeleteKeep {
		retention.KeptBy, retention.KeptByKey = claim.Application(), invalidKeyOf(claim)
	}
	p.postpone(retention, p.gracePeriodOf(claim))

	left := p.leftBehindBy(ended, contents)
	forced, why := claim.Settings.OnDelete == v1alpha1.OnDeleteForce, stayReasonOf(claim)
	if forced {
		// A mark is the object's own request, which the next Application's terms may honour.
		left.survivors = slices.DeleteFunc(left.survivors, func(object Object) bool { return !object.isMarked() })
	}
	if !forced && why != "" {
		retention.StayReason = why
		return true
	}
	if len(left.survivors)+len(left.marked) > 0 {
		rememberLeftBehind(retention, left, contents, claim)
	}
	return !forced && (len(left.survivors) > 0 || slices.ContainsFunc(left.marked, Object.mayRunPods))
}

func (p *planner) postpone(retention *record.Retention, by time.Duration) {
	if deadline := p.deadlineAfter(by); by > 0 && deadline.After(retention.NotBefore) {
		retention.NotBefore = deadline
	}
}

// stayReasonOf gives the sign that a claim's workloads are to outlive it, or is empty.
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
