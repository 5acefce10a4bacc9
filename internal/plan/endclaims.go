package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// endCause is why a claim ends.
type endCause int

const (
	argoRemoved endCause = iota
	withdrawn
	deleted
	vanished
)

type endedClaim struct {
	claim record.Claim
	cause endCause
	// app is nil if nothing is known of the Application but its claim.
	app *appState
}

// claimEnded says whether a claim is over.
func (p *planner) claimEnded(claim record.Claim) (endedClaim, bool) {
	a := p.findApp(claim.UID)
	ended := endedClaim{claim: claim, app: a}
	switch {
	case !p.sameArgoInstall(claim):
		ended.cause = argoRemoved
	case a != nil && p.waitsForArgo(a):
		return ended, false
	case a != nil && a.endReason != "":
		ended.cause = withdrawn
	case a == nil || a.Gone:
		ended.cause = vanished
	case a.deleting():
		ended.cause = deleted
	default:
		return ended, false
	}
	return ended, true
}

// caution ranks claims that leave together. The last one's terms decide, so the
// one that would delete least goes last.
func (ended endedClaim) caution() int {
	switch {
	case !ended.claim.MayDelete:
		return 2
	case ended.claim.Settings.OnDelete != v1alpha1.OnDeleteForce:
		return 1
	}
	return 0
}

func (p *planner) endedClaims(update *recordUpdate) []endedClaim {
	var endedClaims []endedClaim
	for _, claim := range update.Claims {
		if ended, over := p.claimEnded(claim); over {
			endedClaims = append(endedClaims, ended)
		}
	}
	slices.SortFunc(endedClaims, func(a, b endedClaim) int {
		return cmp.Or(cmp.Compare(a.caution(), b.caution()), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	return endedClaims
}

// endClaims applies the brake, ends the claims that are over and judges a pending
// deletion. It takes these steps only on a view that was confirmed for those very steps.
func (p *planner) endClaims(update *recordUpdate) *recordUpdate {
	// An Application that is about to claim cancels a pending deletion.
	if update.Pending != nil && len(p.unrecordedClaims()) > 0 {
		return update
	}
	next := update.clone()
	braked := p.applyBrake(next)
	endedClaims := p.endedClaims(next)
	if len(endedClaims) == 0 && update.Pending == nil && !braked {
		return update
	}

	// What would happen to an empty namespace shows whether anything has to be confirmed.
	trial := next.clone()
	p.applyEndedClaims(trial, endedClaims, nil)
	deletes := trial.deleteReason != ""
	if !deletes && trial.Equal(&update.Record) {
		return update
	}
	if deletes && slices.ContainsFunc(endedClaims, func(ended endedClaim) bool { return p.burstMayFollow(ended.claim) }) {
		return update
	}

	query := p.queryFor(next, endedClaims, deletes)
	question := confirmationKey(next, endedClaims, query)
	if c := p.Confirmation; c != nil && c.Key == question {
		p.applyEndedClaims(next, endedClaims, c.Contents)
		return next
	}
	if p.Refusal.Reads && p.keepUnconfirmed(update, endedClaims, deletes) {
		return update
	}
	p.deletionLikely, p.plan.ConfirmationKey, p.plan.Query = deletes, question, query
	return update
}

// queryFor lists no more than the outcome can depend on, since a kind that cannot be read holds the teardown up.
func (p *planner) queryFor(update *recordUpdate, endedClaims []endedClaim, deletes bool) ContentsQuery {
	if update.Pending != nil {
		return ContentsQuery{EveryKind: deletes && update.Pending.Claim.Settings.OnDelete != v1alpha1.OnDeleteForce}
	}
	allForced := !slices.ContainsFunc(endedClaims, func(ended endedClaim) bool { return ended.claim.Settings.OnDelete != v1alpha1.OnDeleteForce })
	if len(endedClaims) == 0 || deletes && allForced {
		return ContentsQuery{}
	}
	// With a grace period, every kind is listed when that ends.
	if deletes && p.leavesUnlisted(update, endedClaims) {
		return ContentsQuery{EveryKind: true}
	}
	return p.queryForDeployedKinds(update, endedClaims)
}

// leavesUnlisted reports whether an Application has left, or leaves now, without being
// torn down. What it deployed stays behind, and may be marked at any time.
func (p *planner) leavesUnlisted(update *recordUpdate, endedClaims []endedClaim) bool {
	return update.Retention.Unlisted || slices.ContainsFunc(endedClaims, func(ended endedClaim) bool {
		return ended.cause == withdrawn && (ended.app.Status.ResourcesTrimmed || len(p.deployedHere(ended.app)) > 0)
	})
}

// confirmationKey identifies a step, so that a Confirmation serves no other.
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

// keepUnconfirmed keeps the namespace for good if the reads before its teardown have
// failed for all of --teardown-timeout, and reports whether it did. That needs no
// confirmation, since keeping destroys nothing.
func (p *planner) keepUnconfirmed(update *recordUpdate, endedClaims []endedClaim, deletes bool) bool {
	why := "Berth still could not read what it needs for the teardown when --teardown-timeout ended. " + p.Refusal.Message
	if update.Pending != nil {
		timedOut := deletes && p.refusalTimedOut(p.Refusal.Since)
		if timedOut {
			p.keepAfterTimeout(update, why, leaveCopies, update.Pending.Claim)
		}
		return timedOut
	}
	var claims []record.Claim
	for _, ended := range endedClaims {
		switch {
		case ended.cause == deleted && p.refusalTimedOut(ended.app.DeletionTimestamp.Time):
			update.Ended = append(update.Ended, ended.claim.UID)
		case ended.cause == vanished && p.refusalTimedOut(p.Refusal.Since):
		default:
			continue
		}
		claims = append(claims, ended.claim)
		update.removeClaim(ended.claim)
	}
	if len(claims) == 0 {
		return false
	}
	// This counts for the claims that remain, even on an adopted namespace.
	update.Retention.StayReason = "Berth could not read what Application " + claims[0].Application() + " left behind"
	p.keepAfterTimeout(update, why, leaveCopies, claims...)
	return true
}

func (p *planner) applyEndedClaims(update *recordUpdate, endedClaims []endedClaim, contents Contents) {
	if update.Pending != nil {
		p.decideTeardown(update, *update.Pending, contents, update.Pending.Claim)
		return
	}
	var leavers []endedClaim
	for _, ended := range endedClaims {
		if ended.app != nil && ended.app.deleting() {
			update.Ended = append(update.Ended, ended.claim.UID)
		}
		switch ended.cause {
		case argoRemoved:
			update.removeClaim(ended.claim)
			p.keep(update, argoRemovedNote, leaveCopies, ended.claim)
		case withdrawn:
			update.removeClaim(ended.claim)
			update.Retention.Unlisted = p.leavesUnlisted(update, []endedClaim{ended})
			// A live Application guards the namespace by targeting it. Of a deleted one, only its wishes are left.
			if !ended.app.live() && len(update.Claims) > 0 && p.addToRetention(&update.Retention, ended, contents) {
				p.freezeCopies(update)
			}
			p.addEvents(update, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s is kept and the claim is forgotten: %s", p.Name, ended.app.endReason), ended.claim)
			update.outcomes = append(update.outcomes, Kept)
		case deleted, vanished:
			leavers = append(leavers, ended)
		}
	}
	if len(leavers) > 0 {
		p.endDeletedClaims(update, leavers, contents)
	}
}

// endDeletedClaims remembers what deleted Applications asked for. If they are the last ones
// out, the namespace is judged, and all of them are told the same.
func (p *planner) endDeletedClaims(update *recordUpdate, leavers []endedClaim, contents Contents) {
	var claims []record.Claim
	var last record.Pending
	stays := false
	for _, ended := range leavers {
		update.removeClaim(ended.claim)
		claims = append(claims, ended.claim)
		stays = p.addToRetention(&update.Retention, ended, contents) || stays
		last = record.Pending{Claim: ended.claim, Vanished: last.Vanished || ended.cause == vanished, DeletedAt: p.lostAt(ended.claim)}
	}
	if others := slices.Concat(update.Claims, p.unrecordedClaims()); len(others) > 0 {
		if stays {
			p.freezeCopies(update)
		}
		p.addEvents(update, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s stays for %s", p.Name, describeClaimants(others)), claims...)
		update.outcomes = append(update.outcomes, slices.Repeat([]Outcome{Shared}, len(claims))...)
		return
	}
	if last.Vanished {
		p.postpone(&update.Retention, p.Policy.Settle)
	}
	p.decideTeardown(update, last, contents, claims...)
}

func (update *recordUpdate) removeClaim(claim record.Claim) {
	update.Claims = slices.DeleteFunc(update.Claims, func(c record.Claim) bool { return c.UID == claim.UID })
}
