package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// Application says what deleting one Application, and no other, would do to the namespace.
type Application struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Project   string `json:"project"`
	Claim     string `json:"claim"`
	// OnDelete is what becomes of the namespace.
	OnDelete string `json:"onDelete"`
	Reason   string `json:"reason"`
}

// The states of a claim, beside StateClaimed.
const (
	ClaimPending = "Pending"
	ClaimRefused = "Refused"
	ClaimWaiting = "Waiting"
	ClaimEnding  = "Ending"
	ClaimNone    = "None"
)

// What becomes of a namespace.
const (
	OutcomeDeleted   = "Deleted"
	OutcomeScheduled = "Scheduled"
	OutcomeKept      = "Kept"
	OutcomeUntouched = "Untouched"
)

var outcomes = map[string]string{
	v1alpha1.ReasonDeletionScheduled: OutcomeScheduled,
	v1alpha1.ReasonNamespaceKept:     OutcomeKept,
	v1alpha1.ReasonClaimEnded:        OutcomeKept,
}

func (s *Snapshot) applications(ctx context.Context, f *Forecast) ([]Application, error) {
	applications := []Application{}
	for _, app := range f.Now.Applications {
		entry := Application{Namespace: app.Namespace, Name: app.Name, Project: app.Project(), Claim: claimOf(f, app)}
		steps := f.Actions
		// Unless its teardown is among the writes ahead, ask what that would be.
		if slices.ContainsFunc(f.After.Applications, func(a plan.Application) bool { return a.UID == app.UID && !a.Gone }) {
			whole, err := s.wholeApplication(ctx, app.Application)
			if err != nil {
				return nil, err
			}
			supposed, err := s.forecast(ctx, new(f.After.Deleting(whole)))
			if err != nil {
				return nil, err
			}
			steps = supposed.Actions
		}
		entry.OnDelete, entry.Reason = outcomeOf(steps, app)
		if entry.OnDelete == OutcomeUntouched && f.Now.Namespace.Terminating() {
			entry.Reason = "the namespace is Terminating already"
		}
		applications = append(applications, entry)
	}
	slices.SortFunc(applications, func(a, b Application) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return applications, nil
}

func claimOf(f *Forecast, app plan.Application) string {
	claims := func(in *plan.Input) bool { return in.Namespace != nil && in.Namespace.Record.Claim(app.UID) != nil }
	warned := func(reason string) bool {
		return slices.ContainsFunc(f.Warnings, func(n plan.Event) bool { return n.Reason == reason && n.Regarding.UID == app.UID })
	}
	switch now, after := claims(f.Now), claims(&f.After); {
	case now && (!after || app.DeletionTimestamp != nil):
		return ClaimEnding
	case now:
		return StateClaimed
	case after:
		return ClaimPending
	case warned(v1alpha1.ReasonClaimRefused):
		return ClaimRefused
	case warned(v1alpha1.ReasonClaimWaiting):
		return ClaimWaiting
	}
	return ClaimNone
}

// outcomeOf reads the outcome from the writes, and from the last thing that the Application would be told.
func outcomeOf(steps []plan.Action, app plan.Application) (outcome, reason string) {
	outcome, reason = OutcomeUntouched, "it has no claim on the namespace"
	for _, action := range steps {
		if action.Verb == plan.DeleteNamespace {
			return OutcomeDeleted, "no other claim and no guard keeps the namespace"
		}
		for _, notice := range action.Events {
			if told, ok := outcomes[notice.Reason]; ok && notice.Regarding.UID == app.UID {
				outcome, reason = told, notice.Note
			}
		}
	}
	return outcome, reason
}
