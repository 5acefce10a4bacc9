package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

var argoRemovedVerdict = Verdict{Outcome: Kept, Cause: "Argo CD was removed or reinstalled", Cure: deleteByHandCure}

// tearDown carries out the verdict on a namespace whose last claim has ended. It runs again at each reconcile
// while a deletion is pending, so a reason to keep that appears during a wait still counts.
// The Events go to the Applications of claims.
func (p *planner) tearDown(update *recordUpdate, deletion record.Pending, contents Contents, claims ...record.Claim) {
	verdict := p.judge(&update.Record, p.endingOf(update, deletion, keeperIn(contents, update.Retention, &deletion)))
	copiesStay := workloadsStay(update.Retention, deletion.Claim, contents)
	switch {
	case !p.SameArgoInstall(deletion.Claim):
		verdict, copiesStay = argoRemovedVerdict, true
	case verdict.Outcome == Kept && verdict.InUse:
		verdict.Cause += ", and that has not ended within --settle"
	case verdict.Outcome == Deleted && p.in.TeardownError.Deletion && p.refusalTimedOut(p.waitingSince(deletion.Claim)):
		// This is stored, or the namespace would be deleted without warning once the fault has cleared.
		verdict = Verdict{Outcome: Kept, Cause: "its deletion was still refused when --teardown-timeout ended. " + p.in.TeardownError.Message, Cure: deleteByHandCure}
		p.addWarningEvents(update, v1alpha1.ReasonTeardownTimedOut, verdict.Sentence("Namespace "+p.Name), claims...)
		update.outcomes = append(update.outcomes, TimedOut)
	}

	// Each reconcile of a pending deletion starts with a dry run, which knows nothing of the contents.
	if isFirstVerdict := len(p.Stored.Claims) > 0; copiesStay && (isFirstVerdict || verdict.Outcome == Kept) {
		p.freezeCopies(update)
	} else if isFirstVerdict {
		update.Frozen = nil
	}
	switch verdict.Outcome {
	case Kept:
		p.keep(update, deletion, verdict, claims...)
	case Deferred:
		p.scheduleDeletion(update, deletion, verdict, claims)
	default:
		p.deleteNow(update, verdict, claims...)
	}
}

// endingOf describes the end of a namespace's last claim to judge.
func (p *planner) endingOf(update *recordUpdate, deletion record.Pending, keeper string) ending {
	e := ending{claim: &deletion.Claim, at: update.Retention.NotBefore, keeper: keeper, user: p.otherUser(update), giveUpAt: deletion.BlockedUntil}
	switch {
	case e.giveUpAt.IsZero() && p.Policy.Settle > 0:
		e.giveUpAt = p.DeadlineAfter(p.Policy.Settle)
	case !e.giveUpAt.IsZero() && !p.Now.Before(e.giveUpAt):
		e.user = cmp.Or(e.user, "it was still in use when Berth last saw it")
	}
	switch {
	case deletion.Claim.BrakedUntil.Equal(e.at):
		e.waitCause = brakeCause
	case deletion.WasKept:
		e.waitCause = "what kept it has been withdrawn"
	case deletion.Vanished:
		e.waitCause = "the Application vanished without Berth's finalizer"
	default:
		e.waitCause = graceCause
	}
	return e
}

// keep ends the teardown without a deletion. If Berth owns the namespace, it stores what it needs to look again when a person asks.
func (p *planner) keep(update *recordUpdate, deletion record.Pending, verdict Verdict, claims ...record.Claim) {
	update.Pending, update.Kept = nil, nil
	if p.owns(update) {
		deletion.BlockedUntil, deletion.KeepUntil = time.Time{}, time.Time{}
		update.Kept = &record.Kept{Pending: deletion, NamespaceAsks: p.Namespace.AsksToBeKept(), Cure: parse.EventNote(verdict.Cure)}
	} else {
		update.Retention = record.Retention{}
	}
	p.noteKept(update, deletion.Claim, verdict.Cause)
	note := verdict.Sentence("Namespace " + p.Name)
	if len(update.Frozen) > 0 {
		note += ". Its copies stay as they are"
	}
	p.addEvents(update, v1alpha1.ReasonNamespaceKept, note, claims...)
	update.outcomes = append(update.outcomes, Kept)
}

// noteKept stores why the namespace stays after its last claim, which an expiry from before must not undo.
func (p *planner) noteKept(update *recordUpdate, last record.Claim, cause string) {
	update.KeptBecause, update.LeftBy = parse.EventNote(cause), last.Application()
	if p.Stored.Active() {
		update.OutrankedExpiry = p.Namespace.Expires
	}
}

// scheduleDeletion stores a pending deletion, with Events if it is new or its deadlines have changed.
func (p *planner) scheduleDeletion(update *recordUpdate, deletion record.Pending, verdict Verdict, claims []record.Claim) {
	p.DeadlinePassed(verdict.At)
	deletion.BlockedUntil, deletion.KeepUntil = time.Time{}, time.Time{}
	if verdict.InUse {
		deletion.BlockedUntil = verdict.At
	}
	if !p.DeadlinePassed(p.Namespace.KeepUntil) {
		deletion.KeepUntil = p.Namespace.KeepUntil
	}
	stored := p.Stored.Pending
	if stored == nil {
		update.outcomes = append(update.outcomes, Deferred)
	}
	if stored == nil || !stored.BlockedUntil.Equal(deletion.BlockedUntil) || !stored.KeepUntil.Equal(deletion.KeepUntil) {
		p.addEvents(update, v1alpha1.ReasonDeletionScheduled, verdict.Sentence("Namespace "+p.Name), claims...)
	}
	update.Pending, update.KeptBecause = &deletion, ""
}

// refusalTimedOut is timedOut for a step that the API server refuses. The refusals must also
// have lasted a minute, or the first error after a long downtime would end the teardown.
func (p *planner) refusalTimedOut(since time.Time) bool {
	if p.in.TeardownError.Message == "" || !p.TimedOut(since) {
		return false
	}
	minRefusalPeriod := min(time.Minute, p.Policy.TeardownTimeout)
	return p.DeadlinePassed(p.in.TeardownError.Since.Add(minRefusalPeriod))
}

// waitingSince is when --teardown-timeout starts for a deletion that is refused: at the
// Application's deletion if its finalizer is waiting, and otherwise at the first refusal.
func (p *planner) waitingSince(claim record.Claim) time.Time {
	if app := p.FindApp(claim.UID); app != nil && app.Deleting() && len(p.Stored.Claims) > 0 {
		return app.DeletionTimestamp.Time
	}
	return p.in.TeardownError.Since
}

func (p *planner) deleteNow(update *recordUpdate, verdict Verdict, claims ...record.Claim) {
	update.deleteReason = verdict.Cause
	p.addEvents(update, v1alpha1.ReasonDeletingNamespace, fmt.Sprintf("Deleting namespace %s: %s", p.Name, verdict.Cause), claims...)
}

// deleteNamespace needs no write to the record: after a crash the same Input
// gives the same answer, and a Terminating namespace shows the outcome.
func (p *planner) deleteNamespace(update *recordUpdate) {
	outcome := Deleted
	if p.plan.Expiry != nil {
		outcome = Expired
	}
	p.plan.Verdict = Verdict{Outcome: Deleted, Cause: update.deleteReason}
	// A namespace whose deletion is refused keeps the copies of the rules that select it.
	if !p.in.TeardownError.Deletion {
		p.plan.CopyDeletions, p.plan.DeletionLikely = seed.DeleteAll(p.in.Objects, "its namespace is to be deleted"), true
	}
	p.addAction(Action{
		Write:    plan.Write{Verb: DeleteNamespace, Object: p.NamespaceReference(), Reason: update.deleteReason, Events: update.events},
		Outcomes: []Outcome{outcome},
	})
}
