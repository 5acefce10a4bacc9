package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// endCause is why a claim ends.
type endCause int

const (
	// argoRemoved means that Argo CD was removed or reinstalled.
	argoRemoved endCause = iota
	// withdrawn means that the Application opted out, changed its destination or lost its project's permission.
	withdrawn
	// deleted means that the Application has a deletion timestamp, and Argo CD has finished with it.
	deleted
	// vanished means that the Application went without waiting for Berth's finalizer.
	vanished
)

// endedClaim is a claim that is due to be removed from the record.
type endedClaim struct {
	claim record.Claim
	cause endCause
	// app is nil if nothing is known of the Application but its claim.
	app *appState
}

// endClaims applies the brake, removes the claims that have ended and reconsiders a pending deletion.
// It does so only with a matching Confirmation. Without one, it asks for one and changes nothing.
func (p *planner) endClaims(current *recordUpdate) *recordUpdate {
	// An Application that is about to claim cancels a pending deletion.
	if current.Pending != nil && len(p.unrecordedClaims()) > 0 {
		return current
	}
	next := current.clone()
	braked := p.applyBrake(next)
	endedClaims := p.endedClaims(next)
	if len(endedClaims) == 0 && current.Pending == nil && !braked {
		return current
	}

	// A dry run, as if the namespace were empty, shows whether there is anything to confirm.
	dryRun := next.clone()
	p.applyEndedClaims(dryRun, endedClaims, nil)
	wouldDelete := dryRun.deleteReason != ""
	if !wouldDelete && dryRun.Equal(&current.Record) {
		return current
	}
	if wouldDelete && slices.ContainsFunc(endedClaims, func(ended endedClaim) bool { return p.burstMayFollow(ended.claim) }) {
		return current
	}

	query := p.queryFor(next, endedClaims, wouldDelete)
	key := confirmationKey(next, endedClaims, query)
	if p.Confirmation != nil && p.Confirmation.Key == key {
		p.applyEndedClaims(next, endedClaims, p.Confirmation.Contents)
		return next
	}
	if p.Refusal.Reads {
		kept := p.keepUnconfirmed(current, endedClaims, wouldDelete)
		if kept {
			return current
		}
	}
	p.deletionLikely = wouldDelete
	p.plan.ConfirmationKey = key
	p.plan.Query = query
	return current
}

// endedClaims returns the claims that have ended, the most cautious one last.
func (p *planner) endedClaims(update *recordUpdate) []endedClaim {
	var endedClaims []endedClaim
	for _, claim := range update.Claims {
		if ended, ok := p.claimEnded(claim); ok {
			endedClaims = append(endedClaims, ended)
		}
	}
	slices.SortFunc(endedClaims, func(a, b endedClaim) int {
		return cmp.Or(cmp.Compare(a.caution(), b.caution()), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	return endedClaims
}

// claimEnded reports whether a claim has ended, and why.
func (p *planner) claimEnded(claim record.Claim) (endedClaim, bool) {
	app := p.findApp(claim.UID)
	ended := endedClaim{claim: claim, app: app}
	switch {
	case !p.sameArgoInstall(claim):
		ended.cause = argoRemoved
	case app != nil && p.waitsForArgo(app):
		return ended, false
	case app != nil && app.endReason != "":
		ended.cause = withdrawn
	case app == nil || app.Gone:
		ended.cause = vanished
	case app.deleting():
		ended.cause = deleted
	default:
		return ended, false
	}
	return ended, true
}

// caution ranks claims that end together: the higher it is, the less the claim would
// delete. The settings of the most cautious one decide the teardown.
func (e endedClaim) caution() int {
	switch {
	case !e.claim.MayDelete:
		return 2
	case !isForced(e.claim):
		return 1
	}
	return 0
}

// applyEndedClaims removes ended claims from the record, and decides the teardown if one is due.
func (p *planner) applyEndedClaims(update *recordUpdate, endedClaims []endedClaim, contents Contents) {
	if update.Pending != nil {
		p.decideTeardown(update, *update.Pending, contents, update.Pending.Claim)
		return
	}
	var deletedClaims []endedClaim
	for _, ended := range endedClaims {
		if ended.app != nil && ended.app.deleting() {
			update.Ended = append(update.Ended, ended.claim.UID)
		}
		switch ended.cause {
		case argoRemoved:
			update.removeClaim(ended.claim)
			p.keep(update, argoRemovedNote, leaveCopies, ended.claim)
		case withdrawn:
			p.endWithdrawnClaim(update, ended, contents)
		case deleted, vanished:
			deletedClaims = append(deletedClaims, ended)
		}
	}
	if len(deletedClaims) > 0 {
		p.endDeletedClaims(update, deletedClaims, contents)
	}
}

// endWithdrawnClaim removes a claim without a teardown.
func (p *planner) endWithdrawnClaim(update *recordUpdate, ended endedClaim, contents Contents) {
	update.removeClaim(ended.claim)
	update.Retention.Unlisted = p.leavesUnlisted(update, []endedClaim{ended})
	// A live Application that still targets the namespace blocks its deletion by itself.
	// A deleted one cannot, so its settings are stored for the remaining claims' teardown.
	if !ended.app.live() && len(update.Claims) > 0 {
		needsCopies := p.addToRetention(&update.Retention, ended, contents)
		if needsCopies {
			p.freezeCopies(update)
		}
	}
	if len(update.Claims) == 0 {
		update.KeptBecause = parse.EventNote(fmt.Sprintf("Application %s gave up its claim: %s", ended.claim.Application(), ended.app.endReason))
	}
	note := fmt.Sprintf("Namespace %s is kept and the claim is forgotten: %s", p.Name, ended.app.endReason)
	p.addEvents(update, v1alpha1.ReasonClaimEnded, note, ended.claim)
	update.outcomes = append(update.outcomes, Kept)
}

// endDeletedClaims removes the claims of deleted Applications and stores their settings. If no
// other claim remains, it decides the teardown. All of these Applications get the same Events.
func (p *planner) endDeletedClaims(update *recordUpdate, deletedClaims []endedClaim, contents Contents) {
	var claims []record.Claim
	var needsCopies, anyVanished bool
	for _, ended := range deletedClaims {
		update.removeClaim(ended.claim)
		claims = append(claims, ended.claim)
		leftWorkloads := p.addToRetention(&update.Retention, ended, contents)
		needsCopies = needsCopies || leftWorkloads
		anyVanished = anyVanished || ended.cause == vanished
	}

	remaining := slices.Concat(update.Claims, p.unrecordedClaims())
	if len(remaining) > 0 {
		if needsCopies {
			p.freezeCopies(update)
		}
		p.addEvents(update, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s stays for %s", p.Name, describeClaimants(remaining)), claims...)
		update.outcomes = append(update.outcomes, slices.Repeat([]Outcome{Shared}, len(claims))...)
		return
	}
	if anyVanished {
		p.postpone(&update.Retention, p.Policy.Settle)
	}
	mostCautious := claims[len(claims)-1]
	deletion := record.Pending{Claim: mostCautious, Vanished: anyVanished, DeletedAt: p.lostAt(mostCautious)}
	p.decideTeardown(update, deletion, contents, claims...)
}

// leavesUnlisted reports whether a claim was withdrawn, now or earlier, while its Application had objects
// here. No status.resources lists those any more, so a mark on any object has to keep the namespace.
func (p *planner) leavesUnlisted(update *recordUpdate, endedClaims []endedClaim) bool {
	return update.Retention.Unlisted || slices.ContainsFunc(endedClaims, func(ended endedClaim) bool {
		return ended.cause == withdrawn && (ended.app.Status.ResourcesTrimmed || len(p.deployedHere(ended.app)) > 0)
	})
}
