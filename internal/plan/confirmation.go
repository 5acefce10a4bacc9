package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/record"
)

// confirmationKey identifies a step, so that a Confirmation made for one step is never used for another.
func confirmationKey(update *recordUpdate, endedClaims []endedClaim, query ContentsQuery) string {
	var parts []string
	for _, ended := range endedClaims {
		parts = append(parts, fmt.Sprintf("%s:%d", ended.claim.UID, ended.cause))
	}
	for _, claim := range update.AllClaims() {
		if !claim.BrakedUntil.IsZero() {
			parts = append(parts, "braked:"+string(claim.UID))
		}
	}
	if update.Pending != nil {
		parts = append(parts, "pending:"+string(update.Pending.Claim.UID))
	}
	return strings.Join(append(parts, fmt.Sprint(query)), ",")
}

// queryFor asks only for the kinds that can change the outcome, since a kind that cannot be listed blocks the teardown.
func (p *planner) queryFor(update *recordUpdate, endedClaims []endedClaim, wouldDelete bool) ContentsQuery {
	if update.Pending != nil {
		return ContentsQuery{EveryKind: wouldDelete && !isForced(update.Pending.Claim)}
	}
	allForced := !slices.ContainsFunc(endedClaims, func(ended endedClaim) bool { return !isForced(ended.claim) })
	switch {
	case len(endedClaims) == 0, wouldDelete && allForced:
		return ContentsQuery{}
	case wouldDelete && p.leavesUnlisted(update, endedClaims):
		// A deletion that is only scheduled needs no such list yet: it gets one when it is due.
		return ContentsQuery{EveryKind: true}
	}
	return p.queryForDeployedKinds(update, endedClaims)
}

// queryForDeployedKinds asks for PersistentVolumeClaims, and for the kinds that these and earlier Applications deployed.
func (p *planner) queryForDeployedKinds(update *recordUpdate, endedClaims []endedClaim) ContentsQuery {
	kinds := []schema.GroupKind{volumeClaimKind}
	for _, ended := range endedClaims {
		if ended.cause == vanished {
			// Its status.resources is gone with it.
			return ContentsQuery{EveryKind: true}
		}
		for id := range p.deployedHere(ended.app) {
			kinds = append(kinds, id.groupKind())
		}
	}
	if len(update.Retention.Survivors) > 0 {
		kinds = append(kinds, workloadKinds...)
	}
	for _, object := range update.Retention.Objects {
		kinds = append(kinds, schema.GroupKind{Group: object.Group, Kind: object.Kind})
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	return ContentsQuery{Kinds: slices.Compact(kinds)}
}

// keepUnconfirmed keeps the namespace for good if the reads before its teardown have
// failed for all of --teardown-timeout, and reports whether it did. That needs no
// Confirmation, since keeping destroys nothing.
func (p *planner) keepUnconfirmed(update *recordUpdate, endedClaims []endedClaim, wouldDelete bool) bool {
	why := "Berth still could not read what it needs for the teardown when --teardown-timeout ended. " + p.Refusal.Message
	if update.Pending != nil {
		timedOut := wouldDelete && p.refusalTimedOut(p.Refusal.Since)
		if timedOut {
			p.keepAfterTimeout(update, why, leaveCopies, update.Pending.Claim)
		}
		return timedOut
	}
	var claims []record.Claim
	for _, ended := range endedClaims {
		if !p.readsTimedOut(ended) {
			continue
		}
		if ended.cause == deleted {
			update.Ended = append(update.Ended, ended.claim.UID)
		}
		claims = append(claims, ended.claim)
		update.removeClaim(ended.claim)
	}
	if len(claims) == 0 {
		return false
	}
	// This makes the remaining claims keep the namespace too, even if it is labelled to be adopted.
	update.Retention.StayReason = "Berth could not read what Application " + claims[0].Application() + " left behind"
	p.keepAfterTimeout(update, why, leaveCopies, claims...)
	return true
}

// readsTimedOut reports whether a claim's teardown has waited too long for its Confirmation.
func (p *planner) readsTimedOut(ended endedClaim) bool {
	switch ended.cause {
	case deleted:
		return p.refusalTimedOut(ended.app.DeletionTimestamp.Time)
	case vanished:
		return p.refusalTimedOut(p.Refusal.Since)
	default:
		return false
	}
}
