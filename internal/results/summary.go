// Package results stores the state of the copies in each namespace, and sums it up for each rule.
package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Tally collects the state of one rule's copy in each namespace. The zero value is empty.
type Tally struct {
	synced   []string
	failures []v1alpha1.Failure
	held     int
	// Outages describe the clusters that could not be counted.
	Outages []string
}

// Add counts one namespace.
func (t *Tally) Add(namespace plan.Key, c seed.CopyStatus) {
	switch c.State {
	case seed.Synced:
		t.synced = append(t.synced, namespace.String())
	case seed.Failed:
		t.failures = append(t.failures, v1alpha1.Failure{
			Cluster: namespace.OtherCluster(), Namespace: namespace.Namespace, Reason: c.Reason, Message: parse.EventNote(c.Message),
		})
	case seed.Stalled:
		t.held++
	}
}

// Where names the namespace of a failure, with its cluster unless that is the hub.
func Where(failure v1alpha1.Failure) string {
	return plan.Key{Cluster: failure.Cluster, Namespace: failure.Namespace}.String()
}

// Summary is a rule's state over all namespaces.
type Summary struct {
	Ready bool
	// Stalled says that the rule itself is broken.
	Stalled         bool
	Reason, Message string

	Desired, Synced, Failed, Held int
	// Both lists are sorted, and hold at most v1alpha1.MaxListed entries.
	SyncedNamespaces []string
	Failures         []v1alpha1.Failure
}

// Summarize derives a rule's state from its own problems and its tally.
func Summarize(r *rule.Rule, t *Tally) Summary {
	slices.Sort(t.synced)
	slices.SortFunc(t.failures, func(a, b v1alpha1.Failure) int { return cmp.Compare(Where(a), Where(b)) })
	s := Summary{
		Desired:          len(t.synced) + len(t.failures) + t.held,
		Synced:           len(t.synced),
		Failed:           len(t.failures),
		Held:             t.held,
		SyncedNamespaces: capped(t.synced),
		Failures:         capped(t.failures),
	}
	problem := r.OwnProblem()
	// No message counts the healthy namespaces, or each new namespace would change it and repeat the Warning.
	switch {
	case problem != nil:
		s.Stalled = true
		s.Reason, s.Message = problem.Reason, problem.Message
	case len(t.Outages) > 0:
		s.Reason, s.Message = v1alpha1.ReasonClusterUnavailable, strings.Join(t.Outages, ". ")
	case s.Failed == 1:
		s.Reason = v1alpha1.ReasonCopiesFailed
		s.Message = fmt.Sprintf("In namespace %s, %s", Where(s.Failures[0]), s.Failures[0].Message)
	case s.Failed > 1:
		s.Reason = v1alpha1.ReasonCopiesFailed
		s.Message = fmt.Sprintf("%d namespaces fail. In %s, %s", s.Failed, Where(s.Failures[0]), s.Failures[0].Message)
	case r.PullSecretProblem != nil:
		s.Stalled = true
		s.Reason, s.Message = r.PullSecretProblem.Reason, r.PullSecretProblem.Message
	case s.Desired == 0:
		s.Ready = true
		s.Reason, s.Message = v1alpha1.ReasonSynced, "No namespace is a target yet"
	case r.Template != nil:
		s.Ready = true
		s.Reason, s.Message = v1alpha1.ReasonSynced, "Every target has all of the objects"
	default:
		s.Ready = true
		s.Reason, s.Message = v1alpha1.ReasonSynced, "Every target has a current copy"
	}
	s.Message = parse.EventNote(s.Message)
	return s
}

// SummarizeGone derives the state of a deleted rule from the removals that have failed.
func SummarizeGone(t *Tally) Summary {
	s := Summarize(&rule.Rule{}, t)
	if !s.Ready {
		s.Message = parse.EventNote("The rule is gone, but not all of its copies. " + s.Message)
	}
	return s
}

func capped[T any](list []T) []T { return slices.Clone(list[:min(len(list), v1alpha1.MaxListed)]) }

// Status is the Summary as a SecretSync's status, and whether that differs from
// before. lastWrite is zero if no copy is known to have been written.
func (s Summary) Status(before v1alpha1.SecretSyncStatus, generation int64, lastWrite, now time.Time) (v1alpha1.SecretSyncStatus, bool) {
	next := v1alpha1.SecretSyncStatus{
		ObservedGeneration: generation,
		Conditions:         slices.Clone(before.Conditions),
		LastSyncTime:       before.LastSyncTime,
		Desired:            int32(s.Desired),
		Synced:             int32(s.Synced),
		Failed:             int32(s.Failed),
		SyncedNamespaces:   s.SyncedNamespaces,
		Failures:           s.Failures,
	}
	for _, failure := range s.Failures {
		next.FailedNamespaces = append(next.FailedNamespaces, Where(failure))
	}
	written := metav1.NewTime(lastWrite).Rfc3339Copy()
	isLater := next.LastSyncTime == nil || next.LastSyncTime.Before(&written)
	if !lastWrite.IsZero() && isLater {
		next.LastSyncTime = &written
	}
	setCondition := func(conditionType string, isTrue bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: s.Reason, Message: s.Message,
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
		}
		if isTrue {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&next.Conditions, condition)
	}
	setCondition(v1alpha1.ConditionReady, s.Ready)
	if s.Stalled {
		setCondition(v1alpha1.ConditionStalled, true)
	} else {
		meta.RemoveStatusCondition(&next.Conditions, v1alpha1.ConditionStalled)
	}
	return next, !equality.Semantic.DeepEqual(before, next)
}
