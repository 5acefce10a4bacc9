package inspect

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// copyState is where a rule stands in a namespace now, rather than after the writes ahead.
type copyState struct {
	seed.CopyStatus
	// due is a write for the rule that is still to be made, with no failure known.
	due *plan.Action
}

// standings add to the planner's word what only the controller can know: that
// the API server refuses a write.
func (s *Snapshot) standings(f *Forecast) []copyState {
	all := make([]copyState, len(f.Copies))
	for i, c := range f.Copies {
		all[i].CopyStatus = c
		next := slices.IndexFunc(f.Actions, func(a plan.Action) bool { return slices.Contains(a.Rules, c.Rule) })
		if c.State != seed.Synced || next < 0 {
			continue
		}
		failures := s.reported(f.Now.Rules.Get(c.Rule)).Failures
		refused := slices.IndexFunc(failures, func(failure v1alpha1.Failure) bool {
			return failure.Namespace == f.Now.Name && failure.Reason != v1alpha1.ReasonConflict
		})
		if refused < 0 {
			all[i].due = &f.Actions[next]
		} else {
			all[i].CopyStatus = seed.CopyStatus{Rule: c.Rule, State: seed.Failed, Reason: failures[refused].Reason, Message: failures[refused].Message}
		}
	}
	return all
}

// reported is the controller's status for a rule as it now is, or else empty.
func (s *Snapshot) reported(r *rule.Rule) v1alpha1.SecretSyncStatus {
	if r.Object.Kind == v1alpha1.SecretSyncKind {
		if sync := s.View.Hub.Rules.SecretSync(r.Object.Name); sync.Status.ObservedGeneration == sync.Generation {
			return sync.Status
		}
	}
	return v1alpha1.SecretSyncStatus{}
}

// unreadable is the controller's report that it cannot read what this user can, or nil.
func (s *Snapshot) unreadable(r *rule.Rule) *rule.Problem {
	stalled := meta.FindStatusCondition(s.reported(r).Conditions, v1alpha1.ConditionStalled)
	if stalled == nil || stalled.Reason != v1alpha1.ReasonSourceUnreadable && stalled.Reason != v1alpha1.ReasonArgoCDUnreadable {
		return nil
	}
	return &rule.Problem{Reason: stalled.Reason, Message: stalled.Message}
}
