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
	case e.claim.Terms.OnDelete != v1alpha1.OnDeleteForce:
		return 1
	}
	return 0
}

// endClaims ends the claims that are over and judges a pending deletion. It
// takes either step only on a view that was confirmed for that very step.
func (p *pass) endClaims(d *draft) *draft {
	var endings []ending
	for _, claim := range d.Claims {
		if e, over := p.endingOf(claim); over {
			endings = append(endings, e)
		}
	}
	// An Application that is about to claim cancels a pending deletion.
	if len(endings) == 0 && (d.Pending == nil || len(p.arrivals()) > 0) {
		return d
	}
	slices.SortFunc(endings, func(a, b ending) int {
		return cmp.Or(cmp.Compare(a.caution(), b.caution()), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	var question []string
	for _, e := range endings {
		question = append(question, fmt.Sprintf("%s:%d", e.claim.UID, e.cause))
	}
	if d.Pending != nil {
		question = append(question, "pending:"+string(d.Pending.Claim.UID))
	}
	asked := strings.Join(question, ",")
	if c := p.Confirmation; c != nil && c.Question == asked {
		p.conclude(d, endings, c.Contents)
		return d
	}
	trial := d.clone()
	p.conclude(trial, endings, Contents{})
	if p.doomed = trial.deletion != ""; p.doomed || !trial.Equal(&d.Record) {
		p.plan.Question = asked
	}
	return d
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
			// A live Application guards the namespace by targeting it. Of a deleted one, only its wishes are left.
			if !e.party.live() && len(d.Claims) > 0 && p.remember(&d.Wishes, e, contents) {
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
		stays = p.remember(&d.Wishes, e, contents) || stays
		last = record.Pending{Claim: e.claim, Vanished: last.Vanished || e.cause == vanished}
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
		p.postpone(&d.Wishes, p.Policy.Settle)
	}
	p.judge(d, last, contents, claims...)
}

func (d *draft) drop(claim record.Claim) {
	d.Claims = slices.DeleteFunc(d.Claims, func(c record.Claim) bool { return c.UID == claim.UID })
}
