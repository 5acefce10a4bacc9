package lifecycle

import (
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/record"
)

// followRequests brings a pending or kept deletion up to date with what people have changed since its last claim ended.
// Only they end a keep: by withdrawing the Namespace's own, by correcting a key of the set, or by putting force on the set.
// It reports whether they have, and has then made the deletion pending again.
func (p *planner) followRequests(update *recordUpdate) (keepHasEnded bool) {
	if update.Pending != nil {
		p.followSet(update.Pending, &update.Retention)
	}
	kept := update.Kept
	if kept == nil {
		return false
	}
	// Whatever has replaced the Namespace's annotations, the record among them, was no person's withdrawal.
	isWithdrawn := kept.NamespaceAsks && !p.Namespace.AsksToBeKept() && !p.Namespace.RecordLost
	kept.NamespaceAsks = p.Namespace.AsksToBeKept()
	// The set's other changes are not stored, or a key that it gets later and loses again would pass for a correction.
	deletion, retention := kept.Pending, update.Retention
	if setHasRelented := p.followSet(&deletion, &retention); !isWithdrawn && !setHasRelented {
		return false
	}
	deletion.WasKept = true
	update.Pending, update.Kept, update.Retention = &deletion, nil, retention
	p.postpone(&update.Retention, p.Policy.Settle)
	return true
}

// followSet passes a change in the terms of a live set on to the last claim. It reports whether a key was corrected, or force is new.
func (p *planner) followSet(deletion *record.Pending, retention *record.Retention) (hasRelented bool) {
	set := p.liveSetOf(deletion.Claim)
	if set == nil {
		return false
	}
	before, claim := deletion.SetTerms, &deletion.Claim
	now, graceSeconds := claimant.ReadSetTerms(set)
	deletion.SetTerms = now

	// A key or a keep that did not come from the set is not the set's to take back.
	if key := claim.FirstInvalidKey(); now.InvalidKey != before.InvalidKey && (key == "" || key == before.InvalidKey) {
		claim.InvalidKey, claim.AppSet = now.InvalidKey, new(*claim.AppSet)
		claim.AppSet.InvalidKey = ""
		hasRelented = now.InvalidKey == ""
		if retention.KeptByKey != "" && retention.KeptByKey == before.InvalidKey && hasRelented {
			retention.KeptBy, retention.KeptByKey = "", ""
		}
		// The key may have been meant as a grace period.
		if graceSeconds != nil && hasRelented && key != "" {
			p.postpone(retention, time.Duration(*graceSeconds)*time.Second)
		}
	}
	hasOwnKeep := claim.Settings.OnDelete == v1alpha1.OnDeleteKeep && before.OnDelete != v1alpha1.OnDeleteKeep
	if now.OnDelete != before.OnDelete && !hasOwnKeep {
		claim.Settings.OnDelete = now.OnDelete
		hasRelented = hasRelented || isForced(*claim)
	}
	return hasRelented
}
