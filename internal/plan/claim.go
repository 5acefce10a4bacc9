package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// draft is the record as it should become, with what is to be told of the change.
type draft struct {
	record.Record
	notices  []Notice
	outcomes []Outcome
	// deletion is why the namespace is to be deleted now, or empty.
	deletion string
}

func (d *draft) clone() *draft {
	c := *d
	c.Claims, c.Ended, c.notices = slices.Clone(d.Claims), slices.Clone(d.Ended), slices.Clone(d.notices)
	c.Wishes.Survivors = slices.Clone(d.Wishes.Survivors)
	if d.Pending != nil {
		c.Pending = new(*d.Pending)
	}
	return &c
}

// tell addresses Applications and the namespace alike.
func (p *pass) tell(d *draft, reason, note string, claims ...record.Claim) {
	for _, claim := range claims {
		d.notices = append(d.notices, Notice{About: claimantReference(claim), Reason: reason, Note: note})
	}
	d.notices = append(d.notices, Notice{About: p.NamespaceReference(), Reason: reason, Note: claimants(claims) + ": " + note})
}

// joins reports whether an Application starts a claim now. One that was deleted
// before its claim was recorded still does, but not on a namespace made since.
func (p *pass) joins(a *party) bool {
	if !a.eligible || a.prior != nil || a.needsHold() {
		return false
	}
	return a.live() || p.Namespace != nil && !p.ended(a) && !p.Namespace.Created.After(a.DeletionTimestamp.Time)
}

func (p *pass) createNamespace() {
	d := &draft{Record: record.Record{Version: record.Version, CreatedAt: p.Now.Truncate(time.Second).UTC(), Owned: true}}
	var creator *party
	for _, a := range p.parties {
		if !p.joins(a) {
			continue
		}
		d.Claims = append(d.Claims, a.claim)
		d.notices = append(d.notices, Notice{About: a.reference(), Reason: v1alpha1.ReasonClaimed, Note: "Created and claimed " + p.prospect(d, a.claim)})
		if a.claim.MayDelete {
			creator = a
		}
	}
	if creator != nil {
		p.act(Action{
			Verb: CreateNamespace, Object: p.NamespaceReference(), Record: &d.Record, Notices: d.notices,
			Reason: "Application " + creator.claim.Application() + " claims it",
		})
		return
	}
	for _, claim := range d.Claims {
		p.warn(claimantReference(claim), v1alpha1.ReasonClaimWaiting, fmt.Sprintf(
			"Namespace %s does not exist, and the AppProject does not permit the Namespace kind; create the namespace, or add the kind to clusterResourceWhitelist", p.Name))
	}
}

// nextRecord brings the claims up to date, starts new ones and ends those that are over.
func (p *pass) nextRecord() *draft {
	d := &draft{Record: record.Record{Version: record.Version}}
	if p.stored != nil {
		d = (&draft{Record: *p.stored}).clone()
	}
	if !p.Argo.Known {
		return d
	}
	for _, a := range p.parties {
		if claim := d.Claim(a.UID); claim != nil {
			p.amend(d, claim, a)
		}
	}
	joiners := slices.DeleteFunc(slices.Clone(p.parties), func(a *party) bool { return !p.joins(a) })
	if p.stored == nil && p.Namespace.RecordFault == "" {
		d.Owned = slices.ContainsFunc(joiners, p.madeFor)
	}
	for _, a := range joiners {
		p.join(d, a)
	}
	if p.stored != nil || len(joiners) > 0 {
		d.UID = p.Namespace.UID
	}
	if p.stored != nil && p.stored.UID == "" && len(p.stored.Claims) > 0 {
		// The Namespace had no UID for an Event to name until now.
		d.notices = append(d.notices, Notice{About: p.NamespaceReference(), Reason: v1alpha1.ReasonClaimed, Note: "Created for " + claimants(p.stored.Claims)})
	}
	if len(joiners) > 0 {
		// Only a stored claim makes its Application wait for a Terminating namespace.
		return d
	}
	return p.endClaims(d)
}

// madeFor reports whether the namespace came into being with an Application or its claim.
func (p *pass) madeFor(a *party) bool {
	within := p.Policy.AdoptWithin
	near := func(t time.Time) bool { return p.Namespace.Created.Sub(t).Abs() <= within }
	return within > 0 && (near(a.CreationTimestamp.Time) || near(p.Now))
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
		d.Wishes = record.Wishes{}
	}
	if len(d.Claims) == 0 && a.live() {
		d.Frozen = nil
	}
	d.Pending = nil
	d.Claims = append(d.Claims, a.claim)
	p.tell(d, v1alpha1.ReasonClaimed, "Claimed "+p.prospect(d, a.claim), a.claim)
}

// prospect says what deleting an Application will do, and how to change that.
func (p *pass) prospect(d *draft, claim record.Claim) string {
	outcome, grace := "deletes it", p.graceOf(claim)
	if grace > 0 {
		outcome += " after " + grace.String()
	}
	change := "annotate it " + v1alpha1.AnnotationOnDelete + "=keep to prevent that"
	stay := cmp.Or(staysBecause(claim), d.Wishes.Stay)
	switch force := claim.Terms.OnDelete == v1alpha1.OnDeleteForce; {
	case claim.Terms.OnDelete == v1alpha1.OnDeleteKeep:
		outcome, change = "keeps it", "set "+v1alpha1.AnnotationOnDelete+"=delete to change that"
	case d.Wishes.KeptBy != "":
		outcome, change = "keeps it, as Application "+d.Wishes.KeptBy+" asked", "delete the namespace by hand once it is not needed"
	case !p.owns(d):
		outcome, change = "keeps it, since Berth does not own it", "label the namespace "+v1alpha1.SwitchAdopt+"=true to hand it over"
	case !claim.MayDelete:
		outcome, change = "keeps it, since the AppProject does not permit the Namespace kind", "add the kind to clusterResourceWhitelist to change that"
	case !force && stay != "":
		outcome, change = "keeps it, since "+stay, "annotate it "+v1alpha1.AnnotationOnDelete+"=force to delete it all the same"
	case force:
		outcome += ", kept workloads and volumes included"
	}
	return fmt.Sprintf("namespace %s. Deleting the Application %s; %s", p.Name, outcome, change)
}

func (p *pass) owns(d *draft) bool {
	return d.Owned || p.Namespace != nil && p.Namespace.Adopt
}

func (p *pass) writeRecord(d *draft) {
	if d.UID == "" {
		return
	}
	labelled := p.Namespace.Labels[v1alpha1.LabelClaimed] == "true"
	if d.Equal(p.stored) && labelled == d.Active() {
		return
	}
	// Pruned only when there is a write anyway.
	d.Ended = slices.DeleteFunc(d.Ended, func(uid types.UID) bool {
		a := p.party(uid)
		return p.Argo.Known && (a == nil || a.Gone)
	})
	var notes []string
	for _, notice := range d.notices {
		if notice.About.Kind == p.NamespaceReference().Kind {
			notes = append(notes, notice.Note)
		}
	}
	if p.stored != nil && p.stored.UID == "" {
		notes = []string{"the record gets the new Namespace's UID"}
	}
	p.act(Action{
		Verb: WriteRecord, Object: p.NamespaceReference(), Record: &d.Record, Notices: d.notices, Outcomes: d.outcomes,
		Reason: cmp.Or(strings.Join(notes, ". "), "the record is out of date"),
	})
}

func claimants(claims []record.Claim) string {
	if len(claims) == 1 {
		return "Application " + claims[0].Application()
	}
	return fmt.Sprintf("Application %s and %d more", claims[0].Application(), len(claims)-1)
}
