package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Outcome is what becomes of a namespace once all the Applications that target it have gone.
type Outcome struct {
	// OnDelete has the values of Application.OnDelete, and is empty if the command could not see enough.
	OnDelete string `json:"onDelete"`
	// Summary says that in a sentence, with the time and the reason.
	Summary string `json:"summary"`
}

// Wait is a deleted Application whose teardown cannot start, since Argo CD still needs the namespace.
type Wait struct {
	// Application is NAMESPACE/NAME.
	Application string    `json:"application"`
	For         string    `json:"for"`
	Since       time.Time `json:"since"`
}

func waitsOf(f *Forecast) []Wait {
	waits := []Wait{}
	for _, wait := range f.Waits {
		waits = append(waits, Wait(wait))
	}
	return waits
}

// outcome simulates the deletion of every Application at once, as when a pull request closes.
func (s *Snapshot) outcome(ctx context.Context, f *Forecast) (Outcome, error) {
	if ns := f.Now.Namespace; ns.Terminating() {
		return terminatingOutcome(ns), nil
	}
	// The Applications that are left then hold no claim, and the deadline does not wait for them.
	if ns := f.After.Namespace; ns != nil && ns.Record != nil && ns.Record.Pending != nil {
		return outcomeWithoutApplications(f), nil
	}
	in, count := f.After, 0
	for _, app := range f.After.Applications {
		if app.Gone {
			continue
		}
		untrimmed, err := s.untrimmedApplication(ctx, app.Application)
		if err != nil {
			return Outcome{}, err
		}
		in = in.Deleting(untrimmed)
		count++
	}
	if count == 0 {
		return outcomeWithoutApplications(f), nil
	}
	simulated, err := s.forecast(ctx, &in)
	if err != nil {
		return Outcome{}, err
	}
	once := "Once its Application is gone, "
	if count > 1 {
		once = fmt.Sprintf("Once all %d of its Applications are gone, ", count)
	}
	outcome := outcomeAfter(simulated)
	outcome.Summary = once + outcome.Summary + "."
	return outcome, nil
}

func terminatingOutcome(ns *plan.Namespace) Outcome {
	summary := "It has been Terminating since " + ns.Deleted.UTC().Format(time.RFC3339) + "."
	if len(ns.Blockers) > 0 {
		summary += " What blocks it: " + strings.Join(ns.Blockers, ". ") + "."
	}
	return Outcome{OnDelete: OutcomeDeleted, Summary: summary}
}

// deletionIn is the planned deletion of the namespace, or nil.
func deletionIn(f *Forecast) *plan.Action {
	if i := slices.IndexFunc(f.Actions, func(action plan.Action) bool { return action.Verb == plan.DeleteNamespace }); i >= 0 {
		return &f.Actions[i]
	}
	return nil
}

func outcomeWithoutApplications(f *Forecast) Outcome {
	if deletion := deletionIn(f); deletion != nil {
		return Outcome{OnDelete: OutcomeDeleted, Summary: "Berth is about to delete it, since " + deletion.Reason + "."}
	}
	outcome := outcomeAfter(f)
	outcome.Summary = strings.ToUpper(outcome.Summary[:1]) + outcome.Summary[1:] + "."
	if ns := f.After.Namespace; ns != nil && ns.Status != "" && !ns.RecordIsForeign && !f.Now.Policy.IgnoresArgoCD {
		outcome.Summary = ns.Status
	}
	return outcome
}

// outcomeAfter has a clause for its summary.
func outcomeAfter(f *Forecast) Outcome {
	ns := f.After.Namespace
	switch {
	case deletionIn(f) != nil:
		return Outcome{OnDelete: OutcomeDeleted, Summary: "Berth deletes it"}
	case ns == nil:
		return Outcome{OnDelete: OutcomeUntouched, Summary: "nothing changes: it does not exist, and Berth does not create it"}
	case ns.Record.Active():
		return Outcome{OnDelete: OutcomeScheduled, Summary: "Berth deletes it " + describeDelay(ns.Record, f.After.Now)}
	case f.Expiry != nil && f.Expiry.KeptBecause == "":
		return Outcome{OnDelete: OutcomeScheduled, Summary: "it stays until it expires, at " + f.Expiry.At.Format(time.RFC3339)}
	case ns.RecordError != "":
		return Outcome{OnDelete: OutcomeUntouched, Summary: "Berth leaves it alone: its record does not count, since " + ns.RecordError}
	case ns.Record == nil:
		return Outcome{OnDelete: OutcomeUntouched, Summary: "it stays, since no Application has claimed it for Berth"}
	}
	return Outcome{OnDelete: OutcomeKept, Summary: "it is kept, since " + cmp.Or(ns.Record.KeptBecause, "no Application claims it any more")}
}

func describeDelay(r *record.Record, now time.Time) string {
	// A deadline is rounded up to the next second.
	after := func(deadline time.Time) string {
		return duration.HumanDuration(deadline.Sub(now).Truncate(time.Second))
	}
	switch {
	case r.Pending == nil:
		return "unless something asks to keep it"
	case !r.Pending.BlockedUntil.IsZero():
		return "only if whatever else uses it leaves within " + after(r.Pending.BlockedUntil)
	}
	return "after " + after(r.DeleteAt())
}
