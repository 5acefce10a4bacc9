package lifecycle

import (
	"fmt"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// writeStatus plans a write of berth.dev/status alone, for what changes the sentence and not the record.
func (p *planner) writeStatus(update *recordUpdate) {
	ns := p.Namespace
	// In selector mode Berth may not change a Namespace. A step that waits may be about to change the answer.
	if p.Policy.IgnoresArgoCD || ns.RecordIsForeign || ns.RecordIsNewer || p.plan.ConfirmationKey != "" {
		return
	}
	if ns.DependsOnUsers() && !p.SeesApplications() || update.Pending != nil && len(p.UnrecordedClaims()) > 0 {
		return
	}
	if status := p.status(update); status != ns.Status {
		p.addAction(Action{
			Write:  plan.Write{Verb: WriteStatus, Object: p.NamespaceReference(), Reason: "its " + v1alpha1.AnnotationStatus + " is out of date"},
			Status: status,
		})
	}
}

// status is the sentence for berth.dev/status, or empty for a namespace that Berth has nothing to say about.
// It gives each time as a date, so that it stays true without another write.
func (p *planner) status(update *recordUpdate) string {
	verdict := p.currentVerdict(update)
	var clauses string
	switch {
	case len(update.Claims) > 0:
		clauses = p.waitClause() + sleepClause(update)
		if verdict.Outcome != Kept {
			verdict.Cure = ""
		}
	case verdict.Outcome != "":
	case p.Namespace.RecordError != "" && p.Namespace.Status != "":
		// A restore brings back the sentence along with the record.
		verdict = Verdict{Outcome: Kept, Cause: fmt.Sprintf("its %s does not count: %s", v1alpha1.AnnotationRecord, p.Namespace.RecordError)}
	default:
		return ""
	}
	return parse.EventNote(verdict.Sentence("It") + clauses + ".")
}

// waitClause leaves out the first seconds of a wait, which every teardown has and which are not worth a write.
func (p *planner) waitClause() string {
	for _, wait := range p.plan.Waits {
		noteworthyAt := wait.Since.Add(StuckAfter)
		if !p.Now.Before(noteworthyAt) {
			return "; " + wait.String()
		}
		p.RevisitAt(noteworthyAt)
	}
	return ""
}

func sleepClause(update *recordUpdate) string {
	if !update.IsAsleep() {
		return ""
	}
	return "; it has been asleep since " + update.Sleep.Since.Format(time.RFC3339) + ", and a sync or berth wake wakes it"
}
