package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// cause is why a claim ends.
type cause int

const (
	argoRemoved cause = iota
	lapsed
	deleted
	vanished
)

type ending struct {
	claim record.Claim
	cause cause
	// party is nil if nothing is known of the Application but its claim.
	party *party
}

// endingOf says whether a claim is over.
func (p *pass) endingOf(claim record.Claim) (ending, bool) {
	a := p.party(claim.UID)
	e := ending{claim: claim, party: a}
	switch {
	case !p.argoHolds(claim):
		e.cause = argoRemoved
	case a != nil && p.awaitsArgo(a):
		return e, false
	case a != nil && a.lapse != "":
		e.cause = lapsed
	case a == nil || a.Gone:
		e.cause = vanished
	case a.deleting():
		e.cause = deleted
	default:
		return e, false
	}
	return e, true
}

// caution ranks claims that leave together. The last one's terms decide, so the
// one that would delete least goes last.
func (e ending) caution() int {
	switch {
	case !e.claim.MayDelete:
		return 2
	case e.claim.Settings.OnDelete != v1alpha1.OnDeleteForce:
		return 1
	}
	return 0
}

func (p *pass) endingsOf(d *draft) []ending {
	var endings []ending
	for _, claim := range d.Claims {
		if e, over := p.endingOf(claim); over {
			endings = append(endings, e)
		}
	}
	slices.SortFunc(endings, func(a, b ending) int {
		return cmp.Or(cmp.Compare(a.caution(), b.caution()), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	return endings
}

// endClaims applies the brake, ends the claims that are over and judges a pending
// deletion. It takes these steps only on a view that was confirmed for those very steps.
func (p *pass) endClaims(d *draft) *draft {
	// An Application that is about to claim cancels a pending deletion.
	if d.Pending != nil && len(p.arrivals()) > 0 {
		return d
	}
	next := d.clone()
	braked := p.brake(next)
	endings := p.endingsOf(next)
	if len(endings) == 0 && d.Pending == nil && !braked {
		return d
	}

	// What would happen to an empty namespace shows whether anything has to be confirmed.
	trial := next.clone()
	p.conclude(trial, endings, nil)
	deletes := trial.deletion != ""
	if !deletes && trial.Equal(&d.Record) {
		return d
	}
	if deletes && slices.ContainsFunc(endings, func(e ending) bool { return p.burstMayFollow(e.claim) }) {
		return d
	}

	query := p.queryFor(next, endings, deletes)
	question := questionOf(next, endings, query)
	if c := p.Confirmation; c != nil && c.Key == question {
		p.conclude(next, endings, c.Contents)
		return next
	}
	if p.Refusal.Reads && p.keepUnconfirmed(d, endings, deletes) {
		return d
	}
	p.doomed, p.plan.ConfirmationKey, p.plan.Query = deletes, question, query
	return d
}

// queryFor lists no more than the outcome can depend on, since a kind that cannot be read holds the teardown up.
func (p *pass) queryFor(d *draft, endings []ending, deletes bool) ContentsQuery {
	if d.Pending != nil {
		return ContentsQuery{EveryKind: deletes && d.Pending.Claim.Settings.OnDelete != v1alpha1.OnDeleteForce}
	}
	allForced := !slices.ContainsFunc(endings, func(e ending) bool { return e.claim.Settings.OnDelete != v1alpha1.OnDeleteForce })
	if len(endings) == 0 || deletes && allForced {
		return ContentsQuery{}
	}
	// With a grace period, every kind is listed when that ends.
	if deletes && p.leavesUnlisted(d, endings) {
		return ContentsQuery{EveryKind: true}
	}
	return p.contentsQuery(d, endings)
}

// leavesUnlisted reports whether an Application has left, or leaves now, without being
// torn down. What it deployed stays behind, and may be marked at any time.
func (p *pass) leavesUnlisted(d *draft, endings []ending) bool {
	return d.Retention.Unlisted || slices.ContainsFunc(endings, func(e ending) bool {
		return e.cause == lapsed && (e.party.Status.ResourcesTrimmed || len(p.deployedHere(e.party)) > 0)
	})
}

// questionOf identifies a step, so that a Confirmation serves no other.
func questionOf(d *draft, endings []ending, query ContentsQuery) string {
	var parts []string
	for _, e := range endings {
		parts = append(parts, fmt.Sprintf("%s:%d", e.claim.UID, e.cause))
	}
	for _, claim := range d.AllClaims() {
		if !claim.BrakedUntil.IsZero() {
			parts = append(parts, "braked:"+string(claim.UID))
		}
	}
	if d.Pending != nil {
		parts = append(parts, "pending:"+string(d.Pending.Claim.UID))
	}
	return strings.Join(append(parts, fmt.Sprint(query)), ",")
}

// keepUnconfirmed keeps the namespace for good if the reads before its teardown have
// failed for all of --teardown-timeout, and reports whether it did. That needs no
// confirmation, since keeping destroys nothing.
func (p *pass) keepUnconfirmed(d *draft, endings []ending, deletes bool) bool {
	why := "Berth still could not read what it needs for the teardown when --teardown-timeout ended. " + p.Refusal.Message
	if d.Pending != nil {
		timedOut := deletes && p.refusalTimedOut(p.Refusal.Since)
		if timedOut {
			p.keepAfterTimeout(d, why, leaveCopies, d.Pending.Claim)
		}
		return timedOut
	}
	var claims []record.Claim
	for _, e := range endings {
		switch {
		case e.cause == deleted && p.refusalTimedOut(e.party.DeletionTimestamp.Time):
			d.Ended = append(d.Ended, e.claim.UID)
		case e.cause == vanished && p.refusalTimedOut(p.Refusal.Since):
		default:
			continue
		}
		claims = append(claims, e.claim)
		d.drop(e.claim)
	}
	if len(claims) == 0 {
		return false
	}
	// This counts for the claims that remain, even on an adopted namespace.
	d.Retention.StayReason = "Berth could not read what Application " + claims[0].Application() + " left behind"
	p.keepAfterTimeout(d, why, leaveCopies, claims...)
	return true
}

func (p *pass) conclude(d *draft, endings []ending, contents Contents) {
	if d.Pending != nil {
		p.judge(d, *d.Pending, contents, d.Pending.Claim)
		return
	}
	var leavers []ending
	for _, e := range endings {
		if e.party != nil && e.party.deleting() {
			d.Ended = append(d.Ended, e.claim.UID)
		}
		switch e.cause {
		case argoRemoved:
			d.drop(e.claim)
			p.keep(d, argoRemovedNote, leaveCopies, e.claim)
		case lapsed:
			d.drop(e.claim)
			d.Retention.Unlisted = p.leavesUnlisted(d, []ending{e})
			// A live Application guards the namespace by targeting it. Of a deleted one, only its wishes are left.
			if !e.party.live() && len(d.Claims) > 0 && p.remember(&d.Retention, e, contents) {
				p.freeze(d)
			}
			p.tell(d, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s is kept and the claim is forgotten: %s", p.Name, e.party.lapse), e.claim)
			d.outcomes = append(d.outcomes, Kept)
		case deleted, vanished:
			leavers = append(leavers, e)
		}
	}
	if len(leavers) > 0 {
		p.leave(d, leavers, contents)
	}
}

// leave remembers what deleted Applications asked for. If they are the last ones
// out, the namespace is judged, and all of them are told the same.
func (p *pass) leave(d *draft, leavers []ending, contents Contents) {
	var claims []record.Claim
	var last record.Pending
	stays := false
	for _, e := range leavers {
		d.drop(e.claim)
		claims = append(claims, e.claim)
		stays = p.remember(&d.Retention, e, contents) || stays
		last = record.Pending{Claim: e.claim, Vanished: last.Vanished || e.cause == vanished, DeletedAt: p.lostAt(e.claim)}
	}
	if others := slices.Concat(d.Claims, p.arrivals()); len(others) > 0 {
		if stays {
			p.freeze(d)
		}
		p.tell(d, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s stays for %s", p.Name, claimants(others)), claims...)
		d.outcomes = append(d.outcomes, slices.Repeat([]Outcome{Shared}, len(claims))...)
		return
	}
	if last.Vanished {
		p.postpone(&d.Retention, p.Policy.Settle)
	}
	p.judge(d, last, contents, claims...)
}

func (d *draft) drop(claim record.Claim) {
	d.Claims = slices.DeleteFunc(d.Claims, func(c record.Claim) bool { return c.UID == claim.UID })
}
