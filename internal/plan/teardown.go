package plan

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/record"
)

const (
	argoRemovedNote = "Argo CD was removed or reinstalled"
	notOwnedReason  = "Berth does not own it (the label " + v1alpha1.SwitchAdopt + "=true hands a namespace over)"
	forceHint       = " (" + v1alpha1.AnnotationOnDelete + "=force overrides this)"

	// The values of keep's copiesStay. Copies that stay are frozen.
	leaveCopies  = true
	removeCopies = false
)

// decideTeardown decides what becomes of a namespace whose last claim has ended. It runs again at each
// reconcile while a deletion is pending, so a reason to keep that appears during a grace period still counts.
// The Events go to the Applications of claims.
func (p *planner) decideTeardown(update *recordUpdate, deletion record.Pending, contents Contents, claims ...record.Claim) {
	why, copiesStay := p.keepReason(update, deletion, contents)
	if why != "" {
		p.keep(update, why, copiesStay, claims...)
		return
	}
	p.deleteOrWait(update, deletion, claims)
}

// keepReason says why the namespace must be kept, or is empty. The cases follow
// the rows of "Every outcome" in docs/teardown.md, and the first that fits wins.
func (p *planner) keepReason(update *recordUpdate, deletion record.Pending, contents Contents) (why string, copiesStay bool) {
	retention := update.Retention
	force := isForced(deletion.Claim)
	stayReason := cmp.Or(retention.StayReason, describeSurvivor(firstSurvivor(retention, deletion, contents)))
	// Once a deletion is pending, no Application is left to say what it deployed.
	anyObjectCounts := update.Pending != nil || retention.Unlisted
	marked := firstMarked(retention, contents, anyObjectCounts)

	switch {
	case !p.sameArgoInstall(deletion.Claim):
		return argoRemovedNote, leaveCopies
	case stayReason != "" && !force:
		return stayReason + forceHint, leaveCopies
	case !p.owns(update):
		return notOwnedReason, removeCopies
	case p.whyNeverDeleted() != "":
		return p.whyNeverDeleted(), removeCopies
	case p.Namespace.KeptBy != "":
		return "the Namespace has " + p.Namespace.KeptBy, removeCopies
	case retention.KeptByKey != "":
		return fmt.Sprintf("%s is not understood for Application %s", retention.KeptByKey, retention.KeptBy), removeCopies
	case retention.KeptBy != "":
		return fmt.Sprintf("%s is keep for Application %s", v1alpha1.AnnotationOnDelete, retention.KeptBy), removeCopies
	case !deletion.Claim.MayDelete:
		return "the AppProject does not permit the Namespace kind", removeCopies
	case marked != nil && !force:
		return fmt.Sprintf("%s %s is marked to be kept, with %s", marked.Kind, marked.Name, marked.KeepMark) + forceHint, marked.mayRunPods()
	case p.Namespace.KeepMark != "" && !force:
		return "the Namespace is marked to be kept, with " + p.Namespace.KeepMark + forceHint, removeCopies
	}
	return "", removeCopies
}

// describeSurvivor is empty if there is no survivor.
func describeSurvivor(survivor *Object) string {
	if survivor == nil {
		return ""
	}
	text := survivor.String() + " has outlived its Application"
	if survivor.isMarked() {
		text += ", and is marked to be kept, with " + survivor.KeepMark
	}
	return text
}

// keep ends the teardown without a deletion. Berth gives up its ownership, so this is final.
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
		// The hint is of no use once the Application is gone.
		update.KeptBecause = parse.EventNote(strings.TrimSuffix(why, forceHint))
	}
	p.addEvents(update, v1alpha1.ReasonNamespaceKept, note, claims...)
	update.outcomes = append(update.outcomes, Kept)
}

// keepAfterTimeout ends a teardown that cannot go on. That is stored in the record,
// or the namespace would be deleted without warning once the fault has cleared.
func (p *planner) keepAfterTimeout(update *recordUpdate, why string, copiesStay bool, claims ...record.Claim) {
	p.keep(update, why, copiesStay, claims...)
	p.addWarningEvents(update, v1alpha1.ReasonTeardownTimedOut, fmt.Sprintf(
		"Namespace %s is kept for good, so delete it yourself once it is not needed: %s", p.Name, why), claims...)
	update.outcomes = append(update.outcomes, TimedOut)
}

// deleteOrWait handles a namespace that nothing asks to keep. It is deleted once
// nothing else uses it and every delay has passed.
func (p *planner) deleteOrWait(update *recordUpdate, deletion record.Pending, claims []record.Claim) {
	user := p.otherUser(update)
	if p.blockedTooLong(deletion, user) {
		user = cmp.Or(user, "it was still in use when Berth last saw it")
		p.keep(update, user+", and that has not ended within --settle", removeCopies, claims...)
		return
	}
	deletion.KeepUntil = time.Time{}
	if !p.deadlinePassed(p.Namespace.KeepUntil) {
		deletion.KeepUntil = p.Namespace.KeepUntil
	}
	due := p.deadlinePassed(update.Retention.NotBefore) && deletion.KeepUntil.IsZero()

	switch {
	case user != "":
		if deletion.BlockedUntil.IsZero() {
			deletion.BlockedUntil = p.deadlineAfter(p.Policy.Settle)
		}
		note := fmt.Sprintf("is still in use: %s. It is deleted if that ends by %s, and else kept",
			user, deletion.BlockedUntil.Format(time.RFC3339))
		p.scheduleDeletion(update, deletion, note, claims)
	case !due:
		deletion.BlockedUntil = time.Time{}
		p.scheduleDeletion(update, deletion, p.scheduleNote(update, deletion), claims)
	case p.Refusal.Deletion && p.refusalTimedOut(p.waitingSince(deletion.Claim)):
		why := "its deletion was still refused when --teardown-timeout ended. " + p.Refusal.Message
		p.keepAfterTimeout(update, why, removeCopies, claims...)
	default:
		update.deleteReason = "the last Application that claimed it was deleted"
		p.addEvents(update, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, update.deleteReason), claims...)
	}
}

// blockedTooLong reports whether the wait for another user of the namespace to leave has used up --settle.
func (p *planner) blockedTooLong(deletion record.Pending, user string) bool {
	if !deletion.BlockedUntil.IsZero() && p.deadlinePassed(deletion.BlockedUntil) {
		return true
	}
	return user != "" && p.Policy.Settle == 0
}

// scheduleDeletion stores a pending deletion, with Events if it is new or its deadlines have changed.
func (p *planner) scheduleDeletion(update *recordUpdate, deletion record.Pending, note string, claims []record.Claim) {
	isNew := update.Pending == nil
	if isNew {
		update.outcomes = append(update.outcomes, Deferred)
	}
	if isNew || p.rescheduled(deletion) {
		p.addEvents(update, v1alpha1.ReasonDeletionScheduled, fmt.Sprintf("Namespace %s %s", p.Name, note), claims...)
	}
	update.Pending = &deletion
}

// scheduleNote says when the namespace will be deleted, and what sets that time.
func (p *planner) scheduleNote(update *recordUpdate, deletion record.Pending) string {
	at, why := update.Retention.NotBefore, "when the grace period ends"
	switch {
	case deletion.KeepUntil.After(at):
		at, why = deletion.KeepUntil, "as its "+v1alpha1.AnnotationKeepUntil+" says"
	case deletion.Claim.AppSet != nil && deletion.Claim.BrakedUntil.Equal(at):
		why = "when --brake-period ends, since ApplicationSet " + deletion.Claim.AppSet.Name + " lost many Applications at once"
	case deletion.Vanished:
		why = "since the Application vanished without Berth's finalizer"
	}
	return fmt.Sprintf("will be deleted at %s, %s; to keep it, annotate it %s, as %s does",
		at.Format(time.RFC3339), why, keepAnnotation, p.command("keep"))
}

// rescheduled reports whether a pending deletion has other deadlines than the stored one.
func (p *planner) rescheduled(next record.Pending) bool {
	stored := p.stored.Pending
	return !stored.BlockedUntil.Equal(next.BlockedUntil) || !stored.KeepUntil.Equal(next.KeepUntil) ||
		!stored.Claim.BrakedUntil.Equal(next.Claim.BrakedUntil)
}

// waitingSince is when --teardown-timeout starts for a deletion that is refused: at the
// Application's deletion if its finalizer is waiting, and otherwise at the first refusal.
func (p *planner) waitingSince(claim record.Claim) time.Time {
	if app := p.findApp(claim.UID); app != nil && app.deleting() && p.stored.Pending == nil {
		return app.DeletionTimestamp.Time
	}
	return p.Refusal.Since
}

// deleteNamespace needs no write to the record: after a crash the same Input
// gives the same answer, and a Terminating namespace shows the outcome.
func (p *planner) deleteNamespace(update *recordUpdate) {
	outcome := Deleted
	if !p.stored.Active() {
		outcome = Expired
	}
	// A namespace whose deletion is refused keeps the copies of the rules that select it.
	if !p.Refusal.Deletion {
		p.addWrites(seed.DeleteAll(p.Objects, "its namespace is to be deleted"))
	}
	p.addAction(Action{
		Verb: DeleteNamespace, Object: p.NamespaceReference(), Reason: update.deleteReason,
		Events: update.events, Outcomes: []Outcome{outcome},
	})
}
