package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// foretell is the verdict once the Applications of some claims have been deleted. It stays the same as time passes, so it can be stored.
func (p *planner) foretell(r *record.Record, claims []record.Claim) Verdict {
	claims = slices.SortedStableFunc(slices.Values(claims), func(a, b record.Claim) int { return cmp.Compare(caution(a), caution(b)) })
	after := *r
	var wait time.Duration
	var waitCause string
	for _, claim := range claims {
		rememberRequests(&after.Retention, claim)
		if grace := p.gracePeriodOf(claim); grace > wait {
			wait, waitCause = grace, graceCause
		}
		if brake := p.brakePeriodOf(claim, r.Inspection.HasVolume); brake > wait {
			wait, waitCause = brake, brakeCause
		}
	}

	// The settings of whichever Application goes last will apply.
	boldest, mostCautious := &claims[0], &claims[len(claims)-1]
	verdict := p.judge(&after, ending{claim: boldest, keeper: r.Inspection.Keeper})
	verdict.When = plan.DescribeClaimants(claims) + " is deleted"
	if len(claims) > 1 {
		verdict.When = plan.DescribeClaimants(claims) + " have all been deleted"
	}
	if verdict.Outcome == Kept {
		return verdict
	}
	verdict.After, verdict.Cause, verdict.At = wait, waitCause, time.Time{}
	if p.Namespace != nil {
		verdict.At = p.Namespace.KeepUntil
	}
	switch {
	case p.judge(&after, ending{claim: mostCautious, keeper: r.Inspection.Keeper}).Outcome == Kept:
		verdict.Unless = "Application " + mostCautious.Application() + " goes last, or the namespace is still in use"
	case isForced(*mostCautious):
		verdict.Unless = "it is still in use"
	default:
		verdict.Unless = "it is still in use or an object in it is marked to be kept"
	}
	return verdict
}

// describeClaim is the text of a Claimed Event, after its first words.
func (p *planner) describeClaim(update *recordUpdate, claim record.Claim) string {
	verdict := p.foretell(&update.Record, []record.Claim{claim})
	text := "namespace " + p.Name + ". " + verdict.Sentence("It")
	switch {
	case verdict.Outcome == Kept:
	case isForced(claim):
		text += ". With force it is deleted all the same if objects are marked to be kept, workloads and volumes included"
	case !claim.Cascade:
		text += ". With no volume in it, that also holds for a non-cascading delete, which cannot be told from any other without Argo CD's resources finalizer"
	}
	return text
}
