package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// draft is the record as it should become, with what is to be told of the change.
type draft struct {
	record.Record
	notices  []Event
	outcomes []Outcome
	// deletion is why the namespace is to be deleted now, or empty.
	deletion string
}

func (d *draft) clone() *draft {
	c := *d
	c.Claims, c.Ended, c.notices = slices.Clone(d.Claims), slices.Clone(d.Ended), slices.Clone(d.notices)
	if d.Pending != nil {
		c.Pending = new(*d.Pending)
	}
	return &c
}

// tell addresses Applications and the namespace alike.
func (p *pass) tell(d *draft, reason, note string, claims ...record.Claim) {
	for _, claim := range claims {
		d.notices = append(d.notices, Event{Regarding: claimantReference(claim), Reason: reason, Note: note})
	}
	d.notices = append(d.notices, Event{Regarding: p.NamespaceReference(), Reason: reason, Note: claimants(claims) + ": " + note})
}

// tellWarning is tell for a Warning that is sent once, with the write of the record.
func (p *pass) tellWarning(d *draft, reason, note string, claims ...record.Claim) {
	told := len(d.notices)
	p.tell(d, reason, note, claims...)
	for i := told; i < len(d.notices); i++ {
		d.notices[i].Warning = true
	}
}

// joins reports whether an Application starts a claim now. One that was deleted
// before its claim was recorded still does, but not on a namespace made since.
func (p *pass) joins(a *party) bool {
	if !a.eligible || a.prior != nil || a.needsHold() {
		return false
	}
	return a.live() || p.Namespace != nil && !p.ended(a) && !p.Namespace.Created.After(a.DeletionTimestamp.Time)
}

func (p *pass) joiners() []*party {
	return slices.DeleteFunc(slices.Clone(p.parties), func(a *party) bool { return !p.joins(a) })
}

// nextRecord brings the claims up to date, starts new ones and ends those that are over.
func (p *pass) nextRecord() *draft {
	d := &draft{Record: record.Record{Version: record.Version}}
	if p.stored != nil {
		d = (&draft{Record: *p.stored}).clone()
	}
	if !p.seesApplications() {
		return d
	}
	for _, a := range p.parties {
		if claim := d.Claim(a.UID); claim != nil {
			p.amend(d, claim, a)
		}
	}
	joiners := p.joiners()
	if p.stored == nil && p.Namespace.RecordError == "" && len(joiners) > 0 {
		d.Owned = p.firstOwnership(d, joiners)
	}
	for _, a := range joiners {
		p.join(d, a)
	}
	if p.stored != nil || len(joiners) > 0 {
		d.UID = p.Namespace.UID
	}
	if p.stored != nil && p.stored.UID == "" && len(p.stored.Claims) > 0 {
		// The Namespace had no UID for an Event to name until now.
		d.notices = append(d.notices, Event{Regarding: p.NamespaceReference(), Reason: v1alpha1.ReasonClaimed, Note: "Created for " + claimants(p.stored.Claims)})
	}
	if len(joiners) > 0 {
		// Only a stored claim makes its Application wait for a Terminating namespace.
		return d
	}
	return p.endClaims(d)
}

func (p *pass) amend(d *draft, claim *record.Claim, a *party) {
	if a.live() && a.lapse == "" {
		if prospect := p.prospect(d, a.claim); prospect != p.prospect(d, *claim) {
			p.tell(d, v1alpha1.ReasonClaimed, "New terms for "+prospect, a.claim)
		}
	}
	*claim = a.claim
}

func (p *pass) join(d *draft, a *party) {
	if d.Pending != nil && a.live() {
		p.tell(d, v1alpha1.ReasonDeletionCancelled, "This claim cancels the deletion of namespace "+p.Name, a.claim)
		// The old settings go, but objects that were left behind may still ask to be kept.
		d.Retention = record.Retention{Unlisted: d.Retention.Unlisted || len(d.Retention.Objects) > 0}
	}
	if len(d.Claims) == 0 && a.live() {
		d.Frozen = nil
	}
	d.Pending = nil
	d.Claims = append(d.Claims, a.claim)
	p.tell(d, v1alpha1.ReasonClaimed, "Claimed "+p.prospect(d, a.claim), a.claim)
}

// writeRecord reports whether the record has to change. One that was only lost is put back as it was.
func (p *pass) writeRecord(d *draft) (written bool) {
	if d.UID == "" {
		return false
	}
	if d.Equal(p.stored) && p.Namespace.RecordLost {
		p.act(Action{Verb: RestoreRecord, Object: p.NamespaceReference(), Record: &d.Record, Reason: "the record was removed from the Namespace"})
		return true
	}
	labelled := p.Namespace.Labels[v1alpha1.LabelClaimed] == "true"
	if d.Equal(p.stored) && labelled == d.Active() {
		return false
	}
	// Pruned only when there is a write anyway.
	d.Ended = slices.DeleteFunc(d.Ended, func(uid types.UID) bool {
		a := p.party(uid)
		return p.seesApplications() && (a == nil || a.Gone)
	})
	var notes []string
	for _, notice := range d.notices {
		if notice.Regarding.Kind == p.NamespaceReference().Kind {
			notes = append(notes, notice.Note)
		}
	}
	if p.stored != nil && p.stored.UID == "" {
		notes = []string{"the record gets the new Namespace's UID"}
	}
	p.act(Action{
		Verb: WriteRecord, Object: p.NamespaceReference(), Record: &d.Record, Events: d.notices, Outcomes: d.outcomes,
		Reason: cmp.Or(strings.Join(notes, ". "), "the record is out of date"),
	})
	return true
}

func claimants(claims []record.Claim) string {
	if len(claims) == 1 {
		return "Application " + claims[0].Application()
	}
	return fmt.Sprintf("Application %s and %d more", claims[0].Application(), len(claims)-1)
}
