package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/record"
)

// writeStatus plans a write of berth.dev/status alone, for what changes the sentence and not the record.
func (p *planner) writeStatus(update *recordUpdate) {
	ns := p.Namespace
	// In selector mode Berth may not change a Namespace. A step that waits may be about to change the answer.
	if p.Policy.IgnoresArgoCD || ns.RecordIsForeign || ns.RecordIsNewer || p.plan.IsWaiting() {
		return
	}
	if ns.DependsOnUsers() && !p.seesApplications() {
		return
	}
	if status := p.status(update); status != ns.Status {
		p.addAction(Action{
			Verb: WriteStatus, Object: p.NamespaceReference(), Status: status, Reason: "its " + v1alpha1.AnnotationStatus + " is out of date",
		})
	}
}

// status is the sentence for berth.dev/status, or empty for a namespace that Berth has nothing to say about.
// It gives each time as a date, so that it stays true without another write.
func (p *planner) status(update *recordUpdate) string {
	var text string
	switch expiry := p.plan.Expiry; {
	case len(update.Claims) > 0:
		text = p.claimedStatus(update) + p.waitClause() + sleepClause(update)
	case update.Pending != nil && !update.Pending.BlockedUntil.IsZero():
		text = fmt.Sprintf("It is still in use (%s), and will be deleted if that ends by %s, and else kept",
			cmp.Or(p.otherUser(update), "when Berth last looked"), update.Pending.BlockedUntil.Format(time.RFC3339))
	case update.Pending != nil:
		text = "It " + p.scheduleNote(update, *update.Pending)
	case expiry != nil && expiry.KeptBecause != "":
		text = fmt.Sprintf("It is kept in spite of its expiry at %s, since %s", expiry.At.Format(time.RFC3339), expiry.KeptBecause)
	case expiry != nil:
		text = fmt.Sprintf("It will be deleted at %s, as its %s says, unless an object in it is marked to be kept; to keep it, annotate it %s",
			expiry.At.Format(time.RFC3339), v1alpha1.AnnotationExpires, keepAnnotation)
	case update.UID != "":
		text = "It is kept, since " + cmp.Or(update.KeptBecause, "no Application claims it any more")
	case p.Namespace.RecordError != "" && p.Namespace.Status != "":
		// A restore brings back the sentence along with the record.
		text = fmt.Sprintf("It is kept, since its %s does not count: %s", v1alpha1.AnnotationRecord, p.Namespace.RecordError)
	default:
		return ""
	}
	return parse.EventNote(text + ".")
}

// claimedStatus says what becomes of the namespace once all of its claims have ended.
func (p *planner) claimedStatus(update *recordUpdate) string {
	when := "when " + describeClaimants(update.Claims) + " is deleted"
	if len(update.Claims) > 1 {
		when = "when " + describeClaimants(update.Claims) + " have all been deleted"
	}
	anyForced := slices.ContainsFunc(update.Claims, isForced)
	var grace time.Duration
	var keepers []record.Claim
	for _, claim := range update.Claims {
		grace = max(grace, p.gracePeriodOf(claim))
		cause, _ := p.describeKeep(update, claim)
		if cause == "" {
			continue
		}
		keepers = append(keepers, claim)
		outlivesClaim := claim.Settings.OnDelete == v1alpha1.OnDeleteKeep || stayReasonOf(claim) != "" && !anyForced
		if outlivesClaim || len(keepers) == len(update.Claims) {
			return fmt.Sprintf("It will be kept %s, since %s", when, cause)
		}
	}
	text := "It will be deleted " + when
	if grace > 0 {
		text += ", after a grace period of " + duration.HumanDuration(grace)
	}
	if p.Namespace != nil && !p.Namespace.KeepUntil.IsZero() {
		text += ", and not before " + p.Namespace.KeepUntil.Format(time.RFC3339)
	}
	switch {
	case len(keepers) > 0:
		return text + ", unless Application " + keepers[0].Application() + " goes last, or the namespace is still in use"
	case anyForced:
		return text + ", unless it is still in use"
	}
	return text + ", unless it is still in use or an object in it is marked to be kept"
}

// waitClause leaves out the first seconds of a wait, which every teardown has and which are not worth a write.
func (p *planner) waitClause() string {
	for _, wait := range p.plan.Waits {
		noteworthyAt := wait.Since.Add(StuckAfter)
		if !p.Now.Before(noteworthyAt) {
			return "; " + wait.String()
		}
		p.revisitAt(noteworthyAt)
	}
	return ""
}

func sleepClause(update *recordUpdate) string {
	if !update.IsAsleep() {
		return ""
	}
	return "; it has been asleep since " + update.Sleep.Since.Format(time.RFC3339) + ", and a push, a sync or berth wake wakes it"
}
