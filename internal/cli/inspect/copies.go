package inspect

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// CopyState is the state of a rule's copy in a namespace now, before the planned writes are made.
type CopyState struct {
	seed.CopyStatus
	// PendingWrite is a write for the rule that is still to be made, and is not known to fail.
	PendingWrite *forecast.Action
}

// CopyStates corrects the planner's states, which assume that every write succeeds. A copy that needs
// a write is pending, or failed if the controller has reported that the API server refuses it.
func (s *Snapshot) CopyStates(f *Forecast) []CopyState {
	states := make([]CopyState, len(f.Copies))
	for i, c := range f.Copies {
		states[i].CopyStatus = c
		actionIndex := slices.IndexFunc(f.Actions, func(a forecast.Action) bool { return slices.Contains(a.Rules, c.Rule) })
		if c.State != seed.Synced || actionIndex < 0 {
			continue
		}
		failures := s.reportedStatus(f.Now.Rules.Get(c.Rule)).Failures
		failureIndex := slices.IndexFunc(failures, func(failure v1alpha1.Failure) bool {
			return results.Where(failure) == f.Now.Key().String() && failure.Reason != v1alpha1.ReasonConflict
		})
		if failureIndex < 0 {
			states[i].PendingWrite = &f.Actions[actionIndex]
			continue
		}
		failure := failures[failureIndex]
		states[i].CopyStatus = seed.CopyStatus{Rule: c.Rule, State: seed.Failed, Reason: failure.Reason, Message: failure.Message}
	}
	return states
}

// reportedStatus is the status that the controller wrote for a rule's current generation, or else empty.
func (s *Snapshot) reportedStatus(r *rule.Rule) v1alpha1.SecretSyncStatus {
	if stored := s.View.Hub.Rules.StoredStatus(r); stored != nil && stored.ObservedGeneration == r.Generation {
		return *stored
	}
	return v1alpha1.SecretSyncStatus{}
}

// ReportedReadProblem is the controller's report that it cannot read something that a rule depends on, or nil.
// The command cannot find that out itself, since it reads with the user's rights.
func (s *Snapshot) ReportedReadProblem(r *rule.Rule) *rule.Problem {
	stalled := meta.FindStatusCondition(s.reportedStatus(r).Conditions, v1alpha1.ConditionStalled)
	if stalled == nil {
		return nil
	}
	readProblems := []string{
		v1alpha1.ReasonSourceUnreadable, v1alpha1.ReasonArgoCDUnreadable, v1alpha1.ReasonClusterUnreadable, v1alpha1.ReasonForbidden,
	}
	if !slices.Contains(readProblems, stalled.Reason) {
		return nil
	}
	return &rule.Problem{Reason: stalled.Reason, Message: stalled.Message}
}
