package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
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
	force := claim.Settings.OnDelete == v1alpha1.OnDeleteForce
	stay := d.Retention.StayReason
	if survivor := firstSurvivor(d.Retention, last, contents); stay == "" && survivor != nil {
		stay = survivor.String() + " has outlived its Application"
		if survivor.isMarked() {
			stay += ", and is marked to be kept, with " + survivor.KeepMark
		}
	}
	// Once a deletion is pending, no Application is left to say what it deployed.
	marked := firstMarked(d.Retention, contents, d.Pending != nil || d.Retention.Unlisted)
	switch {
	case !p.argoHolds(claim):
		p.keep(d, argoRemovedNote, leaveCopies, audience...)
	case stay != "" && !force:
		p.keep(d, stay+forceHint, leaveCopies, audience...)
	case !p.owns(d):
		p.keep(d, "Berth does not own it (the label "+v1alpha1.SwitchAdopt+"=true hands a namespace over)", removeCopies, audience...)
	case p.protection() != "":
		p.keep(d, "it is "+p.protection(), removeCopies, audience...)
	case p.Namespace.KeptBy != "":
		p.keep(d, "the Namespace has "+p.Namespace.KeptBy, removeCopies, audience...)
	case d.Retention.KeptByKey != "":
		p.keep(d, fmt.Sprintf("%s is not understood for Application %s", d.Retention.KeptByKey, d.Retention.KeptBy), removeCopies, audience...)
	case d.Retention.KeptBy != "":
		p.keep(d, fmt.Sprintf("%s is keep for Application %s", v1alpha1.AnnotationOnDelete, d.Retention.KeptBy), removeCopies, audience...)
	case !claim.MayDelete:
		p.keep(d, "the AppProject does not permit the Namespace kind", removeCopies, audience...)
	case marked != nil && !force:
		why := fmt.Sprintf("%s %s is marked to be kept, with %s", marked.Kind, marked.Name, marked.KeepMark)
		p.keep(d, why+forceHint, marked.mayRunPods(), audience...)
	case p.Namespace.KeepMark != "" && !force:
		p.keep(d, "the Namespace is marked to be kept, with "+p.Namespace.KeepMark+forceHint, removeCopies, audience...)
	default:
		p.deleteOrWait(d, last, audience)
	}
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
		d.Retention = record.Retention{}
	}
	p.tell(d, v1alpha1.ReasonNamespaceKept, note, audience...)
	d.outcomes = append(d.outcomes, Kept)
}

// keepAfterTimeout ends a teardown that cannot go on. The record says so, or the
// namespace would be deleted unannounced once the fault has cleared.
func (p *pass) keepAfterTimeout(d *draft, why string, copiesStay bool, audience ...record.Claim) {
	p.keep(d, why, copiesStay, audience...)
	p.tellWarning(d, v1alpha1.ReasonTeardownTimedOut, fmt.Sprintf(
		"Namespace %s is kept for good, so delete it yourself once it is not needed: %s", p.Name, why), audience...)
	d.outcomes = append(d.outcomes, TimedOut)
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
	last.KeepUntil = time.Time{}
	if !p.reached(p.Namespace.KeepUntil) {
		last.KeepUntil = p.Namespace.KeepUntil
	}
	due := p.reached(d.Retention.NotBefore) && last.KeepUntil.IsZero()
	var when string
	switch {
	case user != "":
		if !waited {
			last.BlockedUntil = p.deadline(p.Policy.Settle)
		}
		when = fmt.Sprintf("is still in use: %s. It is deleted if that ends by %s, and else kept", user, last.BlockedUntil.Format(time.RFC3339))
	case !due:
		last.BlockedUntil = time.Time{}
		when = p.scheduleNote(d, last)
	case p.Refusal.Deletion && p.refusalTimedOut(p.waitingSince(last.Claim)):
		p.keepAfterTimeout(d, "its deletion was still refused when --teardown-timeout ended. "+p.Refusal.Message, removeCopies, audience...)
		return
	default:
		d.deletion = "the last Application that claimed it was deleted"
		p.tell(d, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, d.deletion), audience...)
		return
	}
	if d.Pending == nil {
		d.outcomes = append(d.outcomes, Deferred)
	}
	if d.Pending == nil || p.rescheduled(last) {
		p.tell(d, v1alpha1.ReasonDeletionScheduled, fmt.Sprintf("Namespace %s %s", p.Name, when), audience...)
	}
	d.Pending = &last
}

// scheduleNote says when the namespace will be deleted, and what sets that time.
func (p *pass) scheduleNote(d *draft, last record.Pending) string {
	at, why := d.Retention.NotBefore, "when the grace period ends"
	switch {
	case last.KeepUntil.After(at):
		at, why = last.KeepUntil, "as its "+v1alpha1.AnnotationKeepUntil+" says"
	case last.Claim.AppSet != nil && last.Claim.BrakedUntil.Equal(at):
		why = "when --brake-period ends, since ApplicationSet " + last.Claim.AppSet.Name + " lost many Applications at once"
	case last.Vanished:
		why = "since the Application vanished without Berth's finalizer"
	}
	return fmt.Sprintf("will be deleted at %s, %s; to keep it, annotate it %s, as berth keep %s does", at.Format(time.RFC3339), why, keepAnnotation, p.Name)
}

// rescheduled reports whether a pending deletion has other deadlines than the stored one.
func (p *pass) rescheduled(next record.Pending) bool {
	stored := p.stored.Pending
	return !stored.BlockedUntil.Equal(next.BlockedUntil) || !stored.KeepUntil.Equal(next.KeepUntil) ||
		!stored.Claim.BrakedUntil.Equal(next.Claim.BrakedUntil)
}

// waitingSince is when --teardown-timeout starts for a deletion that is refused: with
// the Application's deletion while that waits, and else with the first refusal.
func (p *pass) waitingSince(claim record.Claim) time.Time {
	if a := p.party(claim.UID); a != nil && a.deleting() && p.stored.Pending == nil {
		return a.DeletionTimestamp.Time
	}
	return p.Refusal.Since
}

// otherUsers are the Applications that target the namespace or deploy into it, on this cluster or perhaps so.
func (p *pass) otherUsers() []*argocd.Application {
	if !p.Argo.Readable {
		return nil
	}
	apps := slices.Clone(p.Deployers)
	for _, app := range p.Applications {
		if !app.Gone {
			apps = append(apps, app.Application)
		}
	}
	apps = slices.DeleteFunc(apps, func(app *argocd.Application) bool { return !p.Argo.Installation.MayDeployHere(app) })
	slices.SortFunc(apps, func(a, b *argocd.Application) int { return cmp.Compare(a.UID, b.UID) })
	return apps
}

// otherUser describes something that the deletion would take along, or is empty.
func (p *pass) otherUser(d *draft) string {
	for _, app := range p.otherUsers() {
		if slices.Contains(d.Ended, app.UID) {
			continue
		}
		name := app.Namespace + "/" + app.Name
		if app.Spec.Destination.Namespace == p.Name {
			return "Application " + name + " targets it"
		}
		for _, resource := range app.Status.Resources {
			if resource.TargetNamespace() == p.Name {
				return fmt.Sprintf("Application %s deploys %s %s", name, resource.Kind, resource.Name)
			}
		}
	}
	if p.AppStoredHere != "" {
		return "it holds Application " + p.AppStoredHere
	}
	if source := p.Rules.SourceIn(p.Name); source != "" {
		return "it holds " + source
	}
	return ""
}

// deleteNamespace needs no write to the record: after a crash the same Input
// gives the same answer, and a Terminating namespace shows the outcome.
func (p *pass) deleteNamespace(d *draft) {
	// A namespace whose deletion is refused keeps the copies of the rules that select it.
	if !p.Refusal.Deletion {
		p.addWrites(seed.DeleteAll(p.Objects, "its namespace is to be deleted"))
	}
	p.act(Action{Verb: DeleteNamespace, Object: p.NamespaceReference(), Reason: d.deletion, Events: d.notices, Outcomes: []Outcome{Deleted}})
}
