package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	forceAnnotation  = v1alpha1.AnnotationOnDelete + ": " + string(v1alpha1.OnDeleteForce)
	deleteByHandCure = "delete it yourself once it is not needed"
)

// Verdict says what becomes of a namespace, and why.
type Verdict struct {
	// Outcome is Deleted, Deferred or Kept. It is empty for a namespace that is none of Berth's business.
	Outcome Outcome
	// Cause completes "since".
	Cause string
	// Cure says what a person can do to change the outcome, or is empty.
	Cure string
	// At is when a Deferred namespace is deleted. If InUse is set, it is when Berth gives up and keeps it.
	At time.Time
	// InUse says that Cause names something else that uses the namespace.
	InUse bool

	// When is set if the verdict is foretold, and completes "when". After is the wait that then follows.
	When  string
	After time.Duration
	// Unless names what could still keep the namespace and has not been checked.
	Unless string
}

// Sentence words the verdict, without a full stop. subject stands for the namespace, as "It" does.
func (v Verdict) Sentence(subject string) string {
	clause := func(prefix, text string) string {
		if text == "" {
			return ""
		}
		return prefix + text
	}
	var at, after string
	if !v.At.IsZero() {
		at = v.At.UTC().Format(time.RFC3339)
	}
	if v.After > 0 {
		after = duration.HumanDuration(v.After)
	}
	since := clause(", since ", v.Cause)

	var text string
	switch {
	case v.Outcome == Kept && v.When != "":
		text = "will be kept when " + v.When + since
	case v.Outcome == Kept:
		text = "is kept" + clause(" in spite of its expiry at ", at) + since
	case v.InUse && v.When != "":
		text = fmt.Sprintf("will still be in use when %s (%s), and will be deleted if that ends within %s, and else kept", v.When, v.Cause, after)
	case v.InUse:
		text = fmt.Sprintf("is still in use (%s), and will be deleted if that ends by %s, and else kept", v.Cause, at)
	case v.When != "":
		text = "will be deleted when " + v.When + clause(", after a wait of ", after) + since + clause(", and not before ", at)
	case v.Outcome == Deferred:
		text = "will be deleted at " + at + since
	default:
		text = "is to be deleted now" + since
	}
	return subject + " " + text + clause(", unless ", v.Unless) + clause("; ", v.Cure)
}

// Foretold turns the verdict on a simulated present into one on the time when that comes about.
func (v Verdict) Foretold(when string, now time.Time) Verdict {
	v.When = when
	switch v.Outcome {
	case Deferred:
		// A deadline is rounded up to the next second.
		v.After, v.At = v.At.Sub(now).Truncate(time.Second), time.Time{}
	case Deleted:
		v.Cause = ""
	default:
		v.At = time.Time{}
	}
	return v
}

// ending is what asks for the deletion of a namespace, with all that has to be looked up to judge that.
type ending struct {
	// claim is the last one. It is nil if it is berth.dev/expires that asks.
	claim *record.Claim
	// at is the earliest time of deletion, and waitCause says what sets it.
	at        time.Time
	waitCause string
	// keeper says which object keeps the namespace and why, or is empty.
	keeper string
	// user names something else that uses the namespace, or is empty. Berth waits for it until giveUpAt.
	user     string
	giveUpAt time.Time
}

// judge is the one decision on a namespace's fate: a teardown, a scheduled deletion, an expiry and a forecast all
// go through it. The cases follow "Every outcome" in design/outcomes.md, and the first that fits wins.
func (p *planner) judge(r *record.Record, e ending) Verdict {
	if cause, cure := p.whyKept(r, e); cause != "" {
		return Verdict{Outcome: Kept, Cause: cause, Cure: cure}
	}
	keepCure := fmt.Sprintf("to keep it, annotate the namespace %s, as %s does", plan.KeepAnnotation, p.Command("keep"))
	at, waitCause := e.at, e.waitCause
	if p.Namespace != nil && p.Namespace.KeepUntil.After(at) {
		at, waitCause = p.Namespace.KeepUntil, "its "+v1alpha1.AnnotationKeepUntil+" says so"
	}
	switch {
	case e.user != "" && p.Now.Before(e.giveUpAt):
		return Verdict{Outcome: Deferred, Cause: e.user, At: e.giveUpAt, InUse: true}
	case e.user != "":
		return Verdict{Outcome: Kept, Cause: e.user, InUse: true}
	case p.Now.Before(at):
		return Verdict{Outcome: Deferred, Cause: waitCause, At: at, Cure: keepCure}
	case e.claim == nil:
		return Verdict{Outcome: Deleted, Cause: "it expired, as its " + v1alpha1.AnnotationExpires + " says", Cure: keepCure}
	}
	return Verdict{Outcome: Deleted, Cause: "the last Application that claimed it was deleted", Cure: keepCure}
}

// whyKept is the one list of what keeps a namespace. What force does not override comes first.
func (p *planner) whyKept(r *record.Record, e ending) (cause, cure string) {
	ns := cmp.Or(p.Namespace, &plan.Namespace{})
	isExpiry := e.claim == nil
	var claim record.Claim
	var retention record.Retention
	if !isExpiry {
		claim, retention = *e.claim, r.Retention
		rememberRequests(&retention, claim)
	}

	switch {
	case p.whyNeverDeleted() != "":
		return p.whyNeverDeleted(), ""
	case ns.KeptBy == plan.KeepAnnotation:
		return "the Namespace has " + ns.KeptBy, p.Command("keep") + " --undo ends that"
	case ns.KeptBy != "":
		return "the Namespace has " + ns.KeptBy, "correct or remove that key to end that"
	case isExpiry && ns.RecordError != "":
		// A restore brings back a time that has long passed, and another Berth decides for itself.
		return "its " + v1alpha1.AnnotationRecord + " does not count, since " + ns.RecordError, ""
	case isExpiry && ns.Unguarded != "":
		return "anyone who may patch the Namespace could have set its " + v1alpha1.AnnotationExpires + ": " + ns.Unguarded, p.GuardCure()
	case isExpiry && !r.OutrankedExpiry.IsZero() && r.OutrankedExpiry.Equal(ns.Expires):
		return "its keep outranks the expiry, which was set before it: " + cmp.Or(r.KeptBecause, "its last claim ended without a deletion"), "set a new " + v1alpha1.AnnotationExpires + " to have it deleted"
	case isExpiry && ns.ByArgoCD && p.isBlindToApplications():
		return "Argo CD has written the Namespace, and " + blindReason, ""
	case !isExpiry && !r.Owned && !ns.Adopt:
		return claimant.NotOwnedReason, ""
	case retention.KeptByKey != "":
		return fmt.Sprintf("%s is not understood for Application %s", retention.KeptByKey, retention.KeptBy), p.cureFor(claim, "correct or remove that key")
	case retention.KeptBy != "":
		cure = deleteByHandCure
		if retention.KeptBy == claim.Application() && p.isAlive(claim) {
			cure = "set it to delete in place of keep to change that"
		}
		return fmt.Sprintf("%s is keep for Application %s", v1alpha1.AnnotationOnDelete, retention.KeptBy), cure
	case !isExpiry && !claim.MayDelete:
		if cause, cure = claimant.WhyNotDeletable(claim); p.isAlive(claim) {
			return cause, cure + ", to change that"
		}
		return cause, deleteByHandCure
	}

	cause = cmp.Or(retention.StayReason, e.keeper)
	if cause == "" && ns.KeepMark != "" {
		cause = "the Namespace is marked to be kept, with " + ns.KeepMark
	}
	switch {
	case cause == "" || isForced(claim):
		return "", ""
	case isExpiry:
		return cause, ""
	}
	return cause, p.cureFor(claim, "set "+forceAnnotation)
}

// cureFor says where to make a change in a claim's settings. A set strips from its
// Applications every annotation that its template lacks, and it outlives them.
func (p *planner) cureFor(claim record.Claim, change string) string {
	switch {
	case p.liveSetOf(claim) != nil:
		return fmt.Sprintf("to have it deleted, %s on ApplicationSet %s", change, claim.AppSet.Name)
	case p.isAlive(claim):
		return fmt.Sprintf("to have it deleted, %s on Application %s", change, claim.Application())
	}
	return deleteByHandCure
}

// isAlive reports whether the Application behind a claim exists, and is not being deleted other than in a forecast.
func (p *planner) isAlive(claim record.Claim) bool {
	app := p.FindApp(claim.UID)
	return app != nil && (app.Live() || app.DeletionIsSimulated)
}

// currentVerdict is the verdict on a live namespace that has a record as given, and that is not deleted in this step.
func (p *planner) currentVerdict(update *recordUpdate) Verdict {
	switch {
	case len(update.Claims) > 0:
		return p.foretell(&update.Record, update.Claims)
	case update.Pending != nil:
		verdict := p.judge(&update.Record, p.endingOf(update, *update.Pending, ""))
		if verdict.Outcome != Kept && !verdict.InUse && !isForced(update.Pending.Claim) {
			verdict.Unless = "an object in it is marked to be kept by then"
		}
		return verdict
	case p.plan.Expiry != nil:
		return p.plan.Expiry.verdict
	case update.UID == "":
		return Verdict{}
	}
	verdict := Verdict{Outcome: Kept, Cause: cmp.Or(update.KeptBecause, "no Application claims it any more")}
	if update.Kept != nil {
		verdict.Cure = update.Kept.Cure
	}
	return verdict
}

// VerdictFromNamespace is the verdict as far as a live Namespace alone shows it, for a command that may read nothing else.
func VerdictFromNamespace(ns *plan.Namespace, now time.Time) Verdict {
	p := newPlanner(&Input{Input: plan.Input{Now: now, Policy: &plan.Policy{IgnoresArgoCD: true}, Cluster: plan.Hub, Name: ns.Name, Namespace: ns}})
	r := cmp.Or(ns.Record, &record.Record{})
	e := ending{claim: &record.Claim{MayDelete: true}}
	when := "an Application has claimed it and has gone again"
	switch {
	case len(r.Claims) > 0:
		verdict := p.foretell(r, r.Claims)
		verdict.Cure = ""
		return verdict
	case r.Pending != nil:
		e.claim, when = &r.Pending.Claim, "its wait has ended"
	case r.Kept != nil && (r.Kept.NamespaceAsks || ns.AsksToBeKept()):
		e.claim, when = &r.Kept.Claim, "--settle has passed"
	case !ns.Expires.IsZero():
		// Only the controller knows whether it sees Argo CD.
		p.Policy.IgnoresArgoCD, p.Argo.CRD = false, "unknown"
		e.claim, when = nil, "it has expired"
	case r.KeptBecause != "" && !ns.AsksToBeKept():
		return Verdict{Outcome: Kept, Cause: r.KeptBecause}
	}
	if verdict := p.judge(r, e); verdict.Outcome == Kept {
		return Verdict{Outcome: Kept, Cause: verdict.Cause}
	}
	return Verdict{Outcome: Deferred, When: when, At: ns.KeepUntil, Unless: "something else keeps it"}
}
