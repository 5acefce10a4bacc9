package explain

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// Outcome is what becomes of a namespace once all the Applications that target it have gone.
type Outcome struct {
	// OnDelete has the values of Application.OnDelete, and is empty if the command could not see enough.
	OnDelete string `json:"onDelete"`
	// Summary says that in a sentence, with the time and the reason.
	Summary string `json:"summary"`
}

// outcome simulates the deletion of every Application at once, as when a pull request closes.
func (s reporter) outcome(ctx context.Context, f *inspect.Forecast) (Outcome, error) {
	if ns := f.Now.Namespace; ns.Terminating() {
		return terminatingOutcome(ns), nil
	}
	// The Applications that are left then hold no claim, and the verdict does not wait for them.
	switch ns := f.After.Namespace; {
	case ns == nil && f.Verdict.Outcome == lifecycle.Deleted:
		return outcomeOfVerdict(f, f.Verdict), nil
	case ns != nil && ns.Record != nil && ns.Record.Pending != nil:
		return s.outcomeOfWait(ctx, f)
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
		return outcomeOfVerdict(f, f.Verdict), nil
	}
	simulated, err := s.Forecast(ctx, &in)
	if err != nil {
		return Outcome{}, err
	}
	when := "its Application is gone"
	if count > 1 {
		when = fmt.Sprintf("all %d of its Applications are gone", count)
	}
	verdict := simulated.Verdict
	if simulated.Expiry == nil || verdict.Outcome == lifecycle.Kept {
		verdict = verdict.Foretold(when, in.Now)
	}
	return outcomeOfVerdict(simulated, verdict), nil
}

// outcomeOfWait looks ahead to the end of a wait, since only then does the controller read the contents again.
func (s reporter) outcomeOfWait(ctx context.Context, f *inspect.Forecast) (Outcome, error) {
	if f.Verdict.Outcome != lifecycle.Deferred || f.Verdict.InUse {
		return outcomeOfVerdict(f, f.Verdict), nil
	}
	in := f.After
	in.Now = f.Verdict.At
	then, err := s.Forecast(ctx, &in)
	switch {
	case inspect.IsUnreadable(err):
		// The deletion is scheduled all the same.
	case err != nil:
		return Outcome{}, err
	case then.Verdict.Outcome == lifecycle.Kept:
		return outcomeOfVerdict(then, then.Verdict.Foretold("its wait ends", in.Now)), nil
	}
	return outcomeOfVerdict(f, f.Verdict), nil
}

func terminatingOutcome(ns *plan.Namespace) Outcome {
	summary := "It has been Terminating since " + ns.Deleted.UTC().Format(time.RFC3339) + "."
	if len(ns.Blockers) > 0 {
		summary += " What blocks it: " + strings.Join(ns.Blockers, ". ") + "."
	}
	return Outcome{OnDelete: inspect.OutcomeDeleted, Summary: summary}
}

var outcomeByVerdict = map[lifecycle.Outcome]string{lifecycle.Deleted: inspect.OutcomeDeleted, lifecycle.Deferred: inspect.OutcomeScheduled, lifecycle.Kept: inspect.OutcomeKept}

// outcomeOfVerdict says why Berth has no verdict, if it has none.
func outcomeOfVerdict(f *inspect.Forecast, verdict lifecycle.Verdict) Outcome {
	switch ns := f.After.Namespace; {
	case verdict.Outcome != "":
		return Outcome{OnDelete: outcomeByVerdict[verdict.Outcome], Summary: verdict.Sentence("It") + "."}
	case ns == nil:
		return Outcome{OnDelete: inspect.OutcomeUntouched, Summary: "Nothing changes: it does not exist, and Berth does not create it."}
	case ns.RecordError != "":
		return Outcome{OnDelete: inspect.OutcomeUntouched, Summary: "Berth leaves it alone: its record does not count, since " + ns.RecordError + "."}
	}
	return Outcome{OnDelete: inspect.OutcomeUntouched, Summary: "It stays, since no Application has claimed it for Berth."}
}
