package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// cause is why a claim ends. Claims that end together do so in this order.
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
	if len(endings) == 0 && d.Pending == nil {
		return d
	}
	slices.SortFunc(endings, func(a, b ending) int {
		return cmp.Or(cmp.Compare(min(a.cause, deleted), min(b.cause, deleted)), cmp.Compare(a.caution(), b.caution()),
			cmp.Compare(a.cause, b.cause), cmp.Compare(a.claim.UID, b.claim.UID))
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
	if trial.deletion != "" || !reflect.DeepEqual(trial.Record, d.Record) {
		p.plan.Question = asked
	}
	return d
}

func (p *pass) conclude(d *draft, endings []ending, contents Contents) {
	if d.Pending != nil {
		p.judge(d, *d.Pending, contents)
	}
	told := len(d.notices)
	var left []record.Claim
	for _, e := range endings {
		d.Claims = slices.DeleteFunc(d.Claims, func(c record.Claim) bool { return c.UID == e.claim.UID })
		if e.party != nil && e.party.deleting() {
			d.Ended = append(d.Ended, e.claim.UID)
		}
		switch e.cause {
		case argoRemoved:
			p.keep(d, e.claim, argoRemovedNote, leaveCopies)
		case lapsed:
			p.tell(d, e.claim, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s is kept and the claim is forgotten: %s", p.Name, e.party.lapse))
			d.outcomes = append(d.outcomes, Kept)
		case deleted, vanished:
			p.leave(d, e, contents)
			left = append(left, e.claim)
		}
	}
	if d.deletion == "" {
		return
	}
	// Those that leave together all wait for the namespace, and are told the same.
	if len(left) == 0 {
		left = append(left, d.Pending.Claim)
	}
	d.notices = d.notices[:told]
	for _, claim := range left {
		p.tell(d, claim, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, d.deletion))
	}
}

// leave remembers what a deleted Application asked for. The last one out has the namespace judged.
func (p *pass) leave(d *draft, e ending, contents Contents) {
	stays := p.remember(&d.Wishes, e, contents)
	others := slices.Clone(d.Claims)
	for _, a := range p.parties {
		if a.eligible && a.prior == nil && a.needsHold() {
			others = append(others, a.claim)
		}
	}
	if len(others) > 0 {
		if stays {
			p.freeze(d)
		}
		p.tell(d, e.claim, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s stays for %s", p.Name, claimants(others)))
		d.outcomes = append(d.outcomes, Shared)
		return
	}
	if e.cause == vanished {
		p.postpone(&d.Wishes, p.Policy.Settle)
	}
	p.judge(d, record.Pending{Claim: e.claim, Vanished: e.cause == vanished}, contents)
}
