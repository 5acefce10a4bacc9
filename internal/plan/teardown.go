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

// decideTeardown decides on a namespace whose last claim has ended. The first guard that
// fits wins. A pending deletion is judged anew each time, so a guard that
// arrives during a grace period still counts.
func (p *planner) decideTeardown(update *recordUpdate, last record.Pending, contents Contents, claims ...record.Claim) {
	claim := last.Claim
	force := claim.Settings.OnDelete == v1alpha1.OnDeleteForce
	stay := update.Retention.StayReason
	if survivor := firstSurvivor(update.Retention, last, contents); stay == "" && survivor != nil {
		stay = survivor.String() + " has outlived its Application"
		if survivor.isMarked() {
			stay += ", and is marked to be kept, with " + survivor.KeepMark
		}
	}
	// Once a deletion is pending, no Application is left to say what it deployed.
	marked := firstMarked(update.Retention, contents, update.Pending != nil || update.Retention.Unlisted)
	switch {
	case !p.sameArgoInstall(claim):
		p.keep(update, argoRemovedNote, leaveCopies, claims...)
	case stay != "" && !force:
		p.keep(update, stay+forceHint, leaveCopies, claims...)
	case !p.owns(update):
		p.keep(update, "Berth does not own it (the label "+v1alpha1.SwitchAdopt+"=true hands a namespace over)", removeCopies, claims...)
	case p.protectionReason() != "":
		p.keep(update, "it is "+p.protectionReason(), removeCopies, claims...)
	case p.Namespace.KeptBy != "":
		p.keep(update, "the Namespace has "+p.Namespace.KeptBy, removeCopies, claims...)
	case update.Retention.KeptByKey != "":
		p.keep(update, fmt.Sprintf("%s is not understood for Application %s", update.Retention.KeptByKey, update.Retention.KeptBy), removeCopies, claims...)
	case update.Retention.KeptBy != "":
		p.keep(update, fmt.Sprintf("%s is keep for Application %s", v1alpha1.AnnotationOnDelete, update.Retention.KeptBy), removeCopies, claims...)
	case !claim.MayDelete:
		p.keep(update, "the AppProject does not permit the Namespace kind", removeCopies, claims...)
	case marked != nil && !force:
		why := fmt.Sprintf("%s %s is marked to be kept, with %s", marked.Kind, marked.Name, marked.KeepMark)
		p.keep(update, why+forceHint, marked.mayRunPods(), claims...)
	case p.Namespace.KeepMark != "" && !force:
		p.keep(update, "the Namespace is marked to be kept, with "+p.Namespace.KeepMark+forceHint, removeCopies, claims...)
	default:
		p.deleteOrWait(update, last, claims)
	}
}

func (p *planner) keep(update *recordUpdate, why string, copiesStay bool, claims ...record.Claim) {
	note := fmt.Sprintf("Namespace %s is kept: %s", p.Name, why)
	if copiesStay {
		p.freezeCopies(update)
		note += ". Its copies stay as they are"
	} else if len(update.Claims) == 0 {
		update.Frozen = nil
	}
	update.Owned, update.Pending = false, nil
	if len(update.Claims) == 0 {
		update.Retention = record.Retention{}
	}
	p.addEvents(update, v1alpha1.ReasonNamespaceKept, note, claims...)
	update.outcomes = append(update.outcomes, Kept)
}

// keepAfterTimeout ends a teardown that cannot go on. The record says so, or the
// namespace would be deleted unannounced once the fault has cleared.
func (p *planner) keepAfterTimeout(update *recordUpdate, why string, copiesStay bool, claims ...record.Claim) {
	p.keep(update, why, copiesStay, claims...)
	p.addWarningEvents(update, v1alpha1.ReasonTeardownTimedOut, fmt.Sprintf(
		"Namespace %s is kept for good, so delete it yourself once it is not needed: %s", p.Name, why), claims...)
	update.outcomes = append(update.outcomes, TimedOut)
}

func (p *planner) deleteOrWait(update *recordUpdate, last record.Pending, claims []record.Claim) {
	user, waited := p.otherUser(update), !last.BlockedUntil.IsZero()
	if waited && p.deadlinePassed(last.BlockedUntil) || user != "" && p.Policy.Settle == 0 {
		if user == "" {
			user = "it was still in use when Berth last saw it"
		}
		p.keep(update, user+", and that has not ended within --settle", removeCopies, claims...)
		return
	}
	last.KeepUntil = time.Time{}
	if !p.deadlinePassed(p.Namespace.KeepUntil) {
		last.KeepUntil = p.Namespace.KeepUntil
	}
	due := p.deadlinePassed(update.Retention.NotBefore) && last.KeepUntil.IsZero()
	var when string
	switch {
	case user != "":
		if !waited {
			last.BlockedUntil = p.deadlineAfter(p.Policy.Settle)
		}
		when = fmt.Sprintf("is still in use: %s. It is deleted if that ends by %s, and else kept", user, last.BlockedUntil.Format(time.RFC3339))
	case !due:
		last.BlockedUntil = time.Time{}
		when = p.scheduleNote(update, last)
	case p.Refusal.Deletion && p.refusalTimedOut(p.waitingSince(last.Claim)):
		p.keepAfterTimeout(update, "its deletion was still refused when --teardown-timeout ended. "+p.Refusal.Message, removeCopies, claims...)
		return
	default:
		update.deleteReason = "the last Application that claimed it was deleted"
		p.addEvents(update, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, update.deleteReason), claims...)
		return
	}
	if update.Pending == nil {
		update.outcomes = append(update.outcomes, Deferred)
	}
	if update.Pending == nil || p.rescheduled(last) {
		p.addEvents(update, v1alpha1.ReasonDeletionScheduled, fmt.Sprintf("Namespace %s %s", p.Name, when), claims...)
	}
	update.Pending = &last
}

// scheduleNote says when the namespace will be deleted, and what sets that time.
func (p *planner) scheduleNote(update *recordUpdate, last record.Pending) string {
	at, why := update.Retention.NotBefore, "when the grace period ends"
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
func (p *planner) rescheduled(next record.Pending) bool {
	stored := p.stored.Pending
	return !stored.BlockedUntil.Equal(next.BlockedUntil) || !stored.KeepUntil.Equal(next.KeepUntil) ||
		!stored.Claim.BrakedUntil.Equal(next.Claim.BrakedUntil)
}

// waitingSince is when --teardown-timeout starts for a deletion that is refused: with
// the Application's deletion while that waits, and else with the first refusal.
func (p *planner) waitingSince(claim record.Claim) time.Time {
	if app := p.findApp(claim.UID); app != nil && app.deleting() && p.stored.Pending == nil {
		return app.DeletionTimestamp.Time
	}
	return p.Refusal.Since
}

// otherUsers are the Applications that target the namespace or deploy into it, on this cluster or perhaps so.
func (p *planner) otherUsers() []*argocd.Application {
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
func (p *planner) otherUser(update *recordUpdate) string {
	for _, app := range p.otherUsers() {
		if slices.Contains(update.Ended, app.UID) {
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
func (p *planner) deleteNamespace(update *recordUpdate) {
	// A namespace whose deletion is refused keeps the copies of the rules that select it.
	if !p.Refusal.Deletion {
		p.addWrites(seed.DeleteAll(p.Objects, "its namespace is to be deleted"))
	}
	p.addAction(Action{Verb: DeleteNamespace, Object: p.NamespaceReference(), Reason: update.deleteReason, Events: update.events, Outcomes: []Outcome{Deleted}})
}
