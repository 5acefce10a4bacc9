package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

const (
	argoRemovedNote = "Argo CD was removed or reinstalled"
	forceHint       = " (" + v1alpha1.AnnotationOnDelete + "=force overrides this)"

	leaveCopies  = true
	removeCopies = false
)

// judge decides on a namespace whose last claim has ended. The first guard that
// fits wins. A pending deletion is judged anew each time, so a guard that
// arrives during a grace period still counts.
func (p *pass) judge(d *draft, last record.Pending, contents Contents, audience ...record.Claim) {
	claim := last.Claim
	force := claim.Terms.OnDelete == v1alpha1.OnDeleteForce
	stay := workloadsStay(d.Wishes, last, contents)
	switch {
	case !p.argoHolds(claim):
		p.keep(d, argoRemovedNote, leaveCopies, audience...)
	case stay != "" && !force:
		p.keep(d, stay+forceHint, leaveCopies, audience...)
	case !p.owns(d):
		p.keep(d, "Berth does not own it (the label "+v1alpha1.SwitchAdopt+"=true hands a namespace over)", removeCopies, audience...)
	case p.protection() != "":
		p.keep(d, "it is "+p.protection(), removeCopies, audience...)
	case d.Wishes.KeptBy != "":
		p.keep(d, fmt.Sprintf("%s is keep for Application %s", v1alpha1.AnnotationOnDelete, d.Wishes.KeptBy), removeCopies, audience...)
	case !claim.MayDelete:
		p.keep(d, "the AppProject does not permit the Namespace kind", removeCopies, audience...)
	case len(contents.KeptVolumes) > 0 && !force:
		p.keep(d, "PersistentVolumeClaim "+slices.Min(contents.KeptVolumes)+" is marked to be kept"+forceHint, removeCopies, audience...)
	default:
		p.deleteOrWait(d, last, audience)
	}
}

func workloadsStay(w record.Wishes, last record.Pending, contents Contents) string {
	if w.Stay != "" {
		return w.Stay
	}
	for _, workload := range slices.Sorted(slices.Values(contents.Workloads)) {
		if last.Vanished && last.Claim.Cascade || slices.Contains(w.Survivors, workload) {
			return workload + " has outlived its Application"
		}
	}
	return ""
}

func (p *pass) keep(d *draft, why string, copiesStay bool, audience ...record.Claim) {
	note := fmt.Sprintf("Namespace %s is kept: %s", p.Name, why)
	if copiesStay {
		p.freeze(d)
		note += ". Its copies stay as they are"
	} else if len(d.Claims) == 0 {
		d.Frozen = nil
	}
	d.Owned, d.Pending = false, nil
	if len(d.Claims) == 0 {
		d.Wishes = record.Wishes{}
	}
	p.tell(d, v1alpha1.ReasonNamespaceKept, note, audience...)
	d.outcomes = append(d.outcomes, Kept)
}

func (p *pass) deleteOrWait(d *draft, last record.Pending, audience []record.Claim) {
	user, waited := p.otherUser(d), !last.BlockedUntil.IsZero()
	if waited && p.reached(last.BlockedUntil) || user != "" && p.Policy.Settle == 0 {
		if user == "" {
			user = "it was still in use when Berth last saw it"
		}
		p.keep(d, user+", and that has not ended within --settle", removeCopies, audience...)
		return
	}
	due := p.reached(d.Wishes.NotBefore)
	var when string
	switch {
	case user != "":
		if !waited {
			last.BlockedUntil = p.deadline(p.Policy.Settle)
		}
		when = fmt.Sprintf("is still in use: %s. It is deleted if that ends by %s, and else kept", user, last.BlockedUntil.Format(time.RFC3339))
	case !due:
		last.BlockedUntil = time.Time{}
		when = "will be deleted at " + d.Wishes.NotBefore.Format(time.RFC3339) + ", when the grace period ends"
		if last.Vanished {
			when = "will be deleted at " + d.Wishes.NotBefore.Format(time.RFC3339) + ", since the Application vanished without Berth's finalizer"
		}
		when += fmt.Sprintf("; label it %s=true to keep it", v1alpha1.SwitchProtected)
	case p.Undeletable && p.timedOut(p.dueSince(d, last.Claim)):
		p.keep(d, "its deletion was refused for all of --teardown-timeout. "+p.Refusal, removeCopies, audience...)
		return
	default:
		d.deletion = "the last Application that claimed it was deleted"
		p.tell(d, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, d.deletion), audience...)
		return
	}
	if d.Pending == nil {
		d.outcomes = append(d.outcomes, Deferred)
	}
	if d.Pending == nil || !d.Pending.BlockedUntil.Equal(last.BlockedUntil) {
		p.tell(d, v1alpha1.ReasonDeletionScheduled, fmt.Sprintf("Namespace %s %s", p.Name, when), audience...)
	}
	d.Pending = &last
}

// dueSince is when a deletion that is due became so, as far as that is known.
func (p *pass) dueSince(d *draft, claim record.Claim) time.Time {
	if a := p.party(claim.UID); a != nil && a.deleting() && a.DeletionTimestamp.After(d.Wishes.NotBefore) {
		return a.DeletionTimestamp.Time
	}
	return d.Wishes.NotBefore
}

// otherUser describes something that the deletion would take along, or is empty.
func (p *pass) otherUser(d *draft) string {
	for _, a := range p.parties {
		if a.here && !a.Gone && a.locality != argocd.Remote && !slices.Contains(d.Ended, a.UID) {
			return "Application " + a.claim.Application() + " targets it"
		}
	}
	if p.Resident != "" {
		return "it holds Application " + p.Resident
	}
	if source := p.Rules.SourceIn(p.Name); source != "" {
		return "it holds " + source
	}
	return ""
}

// deleteNamespace needs no write to the record: after a crash the same Input
// gives the same answer, and a Terminating namespace shows the outcome.
func (p *pass) deleteNamespace(d *draft) {
	for _, secret := range p.sortedSecrets() {
		// A namespace that will not go keeps what its own rules give it.
		if secret.deletable() && !p.Undeletable {
			p.deleteCopy(secret, "its namespace is to be deleted")
		}
	}
	p.act(Action{Verb: DeleteNamespace, Object: p.NamespaceReference(), Reason: d.deletion, Notices: d.notices, Outcomes: []Outcome{Deleted}})
}
