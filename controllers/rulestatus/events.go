package rulestatus

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
)

// told is what users last heard of a rule.
type told struct {
	uid      types.UID
	revision uint64
	ready    bool
	// lastWrite is the latest write of a copy that was known then.
	lastWrite time.Time
	statusAt  time.Time
}

// tell warns while a rule fails, and says Synced when it is new, has recovered or
// has been rolled out. A copy for a new namespace is not worth an Event.
func (r *Reconciler) tell(current *rule.Rule, summary results.Summary) {
	before := r.told[current.ID]
	now := told{
		uid: current.Object.UID, revision: current.Revision, ready: summary.Ready,
		lastWrite: r.Results.LastWrite(current.ID), statusAt: before.statusAt,
	}
	r.told[current.ID] = now
	if !summary.Ready {
		r.warn(current, summary.Reason, summary.Message)
		return
	}
	r.Events.SetWarnings(current.ID, nil, true)

	wrote := now.lastWrite.After(before.lastWrite)
	news := !before.ready || wrote && now.revision != before.revision
	if before.uid != now.uid {
		news = wrote || r.unreported(current)
	}
	if news {
		note := summary.Message
		if summary.Synced > 0 {
			note += fmt.Sprintf(" (%d in all)", summary.Synced)
		}
		r.Events.Emit(plan.Event{Regarding: current.Object, Reason: v1alpha1.ReasonSynced, Note: note})
	}
}

// unreported reports whether no earlier process can have told of a sound rule.
func (r *Reconciler) unreported(current *rule.Rule) bool {
	if sync := r.View.Hub.Rules.SecretSync(current.Object.Name); sync != nil && sync.UID == current.Object.UID {
		return !meta.IsStatusConditionTrue(sync.Status.Conditions, v1alpha1.ConditionReady)
	}
	return current.Created.After(r.started)
}

func (r *Reconciler) warn(about *rule.Rule, reason, note string) {
	r.Events.SetWarnings(about.ID, []plan.Event{{Regarding: about.Object, Warning: true, Reason: reason, Note: note}}, true)
}

// reportGone drops what is no rule, or no longer one, unless one of its copies
// cannot be removed. A Secret whose share label is ignored gets its Warning but
// no metric, or tenants could add series at will.
func (r *Reconciler) reportGone(id string, ignored []*rule.Rule) {
	delete(r.told, id)
	r.Results.Forget(id)

	var warnings []plan.Event
	summary := results.SummarizeGone(r.Results.Unremoved(id))
	object, known := r.objectOf(id)
	if known && !summary.Ready {
		r.Metrics.SetRule(id, false, 0, summary.Failed, 0)
		warnings = append(warnings, plan.Event{Regarding: object, Warning: true, Reason: summary.Reason, Note: summary.Message})
	} else {
		r.Metrics.ForgetRule(id)
	}
	for _, secret := range ignored {
		if secret.ID == id {
			warnings = append(warnings, plan.Event{Regarding: secret.Object, Warning: true, Reason: secret.Problem.Reason, Note: secret.Problem.Message})
		}
	}
	r.Events.SetWarnings(id, warnings, true)
}
