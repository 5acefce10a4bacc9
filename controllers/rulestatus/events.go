package rulestatus

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
)

// reportedState is what the Events and the status last said about a rule.
type reportedState struct {
	uid      types.UID
	revision uint64
	ready    bool
	// lastWrite is the latest write of a copy that was known then.
	lastWrite       time.Time
	statusWrittenAt time.Time
}

// emitEvents emits a Warning while a rule fails, and Synced when it is new, has recovered
// or has been rolled out. A copy for a new namespace is not worth an Event.
func (r *Reconciler) emitEvents(current *rule.Rule, summary results.Summary) {
	before := r.lastReported[current.ID]
	now := reportedState{
		uid:             current.Object.UID,
		revision:        current.Revision,
		ready:           summary.Ready,
		lastWrite:       r.Results.LastWrite(current.ID),
		statusWrittenAt: before.statusWrittenAt,
	}
	r.lastReported[current.ID] = now
	var warnings []plan.Event
	if current.Warning != nil {
		warnings = append(warnings, newWarning(current.Object, current.Warning.Reason, current.Warning.Message))
	}
	if !summary.Ready {
		warnings = append(warnings, newWarning(current.Object, summary.Reason, summary.Message))
	}
	r.Events.SetWarnings(current.ID, warnings, true)

	if summary.Ready && r.needsSyncedEvent(current, before, now) {
		note := summary.Message
		if summary.Synced > 0 {
			note += fmt.Sprintf(" (%d in all)", summary.Synced)
		}
		r.Events.Emit(plan.Event{Regarding: current.Object, Reason: v1alpha1.ReasonSynced, Note: note})
	}
}

// needsSyncedEvent reports whether a ready rule is new, has recovered or has been rolled out.
func (r *Reconciler) needsSyncedEvent(current *rule.Rule, before, now reportedState) bool {
	wroteCopy := now.lastWrite.After(before.lastWrite)
	firstSeen := before.uid != now.uid
	if firstSeen {
		return wroteCopy || !r.wasReadyBeforeStart(current)
	}
	recovered := !before.ready
	rolledOut := wroteCopy && now.revision != before.revision
	return recovered || rolledOut
}

// wasReadyBeforeStart reports whether an earlier process may have emitted the rule's Synced Event.
// A labelled Secret has no status to show that, so its age decides.
func (r *Reconciler) wasReadyBeforeStart(current *rule.Rule) bool {
	if stored := r.View.Hub.Rules.StoredStatus(current); stored != nil {
		return meta.IsStatusConditionTrue(stored.Conditions, v1alpha1.ConditionReady)
	}
	return !current.Created.After(r.started)
}

func newWarning(regarding corev1.ObjectReference, reason, note string) plan.Event {
	return plan.Event{Regarding: regarding, Warning: true, Reason: reason, Note: note}
}

// reportGone handles an ID that names no rule. It drops the metrics and the Warnings,
// unless a copy of the deleted rule cannot be removed. A Secret whose share label is
// ignored gets a Warning but no metric, or tenants could add series at will.
func (r *Reconciler) reportGone(id string, ignored []*rule.Rule) {
	delete(r.lastReported, id)
	r.Results.Forget(id)

	var warnings []plan.Event
	summary := results.SummarizeGone(r.Results.FailedRemovals(id))
	object, known := r.objectOf(id)
	if known && !summary.Ready {
		r.Metrics.SetRule(id, false, 0, summary.Failed, 0)
		warnings = append(warnings, newWarning(object, summary.Reason, summary.Message))
	} else {
		r.Metrics.ForgetRule(id)
	}
	for _, secret := range ignored {
		if secret.ID == id {
			warnings = append(warnings, newWarning(secret.Object, secret.Problem.Reason, secret.Problem.Message))
		}
	}
	r.Events.SetWarnings(id, warnings, true)
}
