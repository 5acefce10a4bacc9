package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// confirmationKey identifies a step, so that a Confirmation made for one step is never used for another.
func confirmationKey(update *recordUpdate, endedClaims []endedClaim, query ContentsQuery) string {
	var parts []string
	for _, ended := range endedClaims {
		parts = append(parts, fmt.Sprintf("%s:%d", ended.claim.UID, ended.cause))
	}
	if update.Pending != nil {
		parts = append(parts, "pending:"+string(update.Pending.Claim.UID))
	}
	return strings.Join(append(parts, fmt.Sprint(query)), ",")
}

// queryFor asks only for the kinds that can change a step, since a kind that cannot be listed holds the step up.
// dryRun is what the step would do to an empty namespace.
func (p *planner) queryFor(update, dryRun *recordUpdate, endedClaims []endedClaim) ContentsQuery {
	var mayBrake, listIsLost, anyLeaves bool
	isForcedByAll := true
	kinds := slices.Clone(podAndVolumeKinds)
	for _, ended := range endedClaims {
		isForcedByAll = isForcedByAll && isForced(ended.claim)
		mayBrake = mayBrake || p.brakePeriodOf(ended.claim, true) > 0
		listIsLost = listIsLost || ended.cause == vanished
		// What a withdrawn claim leaves matters only to the claims that remain, and only once its Application is deleted.
		leavesToOthers := ended.cause == withdrawn && len(dryRun.Claims) > 0 && !ended.isAlive()
		anyLeaves = anyLeaves || ended.cause == deleted || ended.cause == vanished || leavesToOthers
		for id := range deployedBy(ended.application(), p.Name) {
			kinds = append(kinds, id.groupKind())
		}
	}
	if update.Pending != nil {
		isForcedByAll = isForced(update.Pending.Claim)
	}
	for _, object := range update.Retention.Survivors {
		kinds = append(kinds, ObjectID(object).groupKind())
	}
	slices.SortFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	kinds = slices.Clone(slices.Compact(kinds)) // A query can wait for long, and needs no room for the duplicates.

	wouldDelete := dryRun.deleteReason != ""
	wouldWait := !wouldDelete && dryRun.Pending != nil
	switch {
	case wouldDelete && !isForcedByAll && update.Pending == nil && !listIsLost:
		// The Applications still say what they deployed, so an API that none of them uses, such as that for metrics, holds nothing up.
		return ContentsQuery{Kinds: kinds, EveryKind: true, SkipDownGroups: true}
	case wouldDelete && !isForcedByAll:
		return ContentsQuery{EveryKind: true}
	case wouldDelete && !mayBrake, wouldWait && p.Stored.Pending != nil, update.Pending == nil && !anyLeaves:
		return ContentsQuery{}
	case isForcedByAll:
		return ContentsQuery{Kinds: podAndVolumeKinds}
	case listIsLost:
		return ContentsQuery{EveryKind: true}
	case wouldWait:
		// What is missed now is found when the wait ends.
		return ContentsQuery{Kinds: kinds, EveryKind: true, SkipUnreadable: true}
	}
	return ContentsQuery{Kinds: kinds}
}
