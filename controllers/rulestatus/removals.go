package rulestatus

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// reportRemovals sends one Event for a finished batch of removed copies. It
// returns how long to wait for a batch that is still growing.
func (r *Reconciler) reportRemovals(id string) time.Duration {
	namespaces, wait := r.Results.TakeRemovals(id, time.Now())
	if len(namespaces) > 0 {
		r.sendRemovalEvent(id, namespaces)
	}
	return wait
}

// flushRemovals reports the unfinished batches of a controller that is stopping.
func (r *Reconciler) flushRemovals() {
	for id, namespaces := range r.Results.TakeAllRemovals() {
		r.sendRemovalEvent(id, namespaces)
	}
}

func (r *Reconciler) sendRemovalEvent(id string, namespaces []string) {
	note := removalNote(namespaces)
	if r.View.Rules().Get(id) == nil {
		note += ", because the rule is gone"
	}
	object, ok := r.objectOf(id)
	if !ok {
		r.log.Info(v1alpha1.ReasonCopiesRemoved, "rule", id, "note", note)
		return
	}
	r.Events.Emit(plan.Event{Regarding: object, Reason: v1alpha1.ReasonCopiesRemoved, Note: note})
}

func removalNote(namespaces []string) string {
	const maxNamed = 5
	if len(namespaces) == 1 {
		return "Removed 1 copy from namespace " + namespaces[0]
	}
	named := namespaces[:min(len(namespaces), maxNamed)]
	note := fmt.Sprintf("Removed %d copies from namespaces %s", len(namespaces), strings.Join(named, ", "))
	if len(namespaces) > maxNamed {
		note += fmt.Sprintf(" and %d more", len(namespaces)-maxNamed)
	}
	return note
}

// objectOf is what a rule's Events are about, also once the rule is gone. The ID
// may come from a forged copy, so it has to name a place where a rule can be.
func (r *Reconciler) objectOf(id string) (corev1.ObjectReference, bool) {
	if current := r.View.Rules().Get(id); current != nil {
		return current.Object, true
	}
	if object, ok := r.objects.get(id); ok {
		return object, true
	}
	object, ok := rule.ObjectOf(id)
	if !ok {
		return object, false
	}
	isClusterScoped := object.Namespace == ""
	return object, isClusterScoped || r.View.Hub.Rules.IsSourceNamespace(object.Namespace)
}

// ruleObjects remembers the object of each rule, so that an Event about a deleted one still has its UID.
type ruleObjects struct {
	mu   sync.Mutex
	byID map[string]ruleObject
}

type ruleObject struct {
	reference corev1.ObjectReference
	// goneSince is when the rule was first found to be gone. It is zero while the rule exists.
	goneSince time.Time
}

func (o *ruleObjects) get(id string) (corev1.ObjectReference, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	object, ok := o.byID[id]
	return object.reference, ok
}

// observe records a rule's object. If current is nil the rule is gone, and its entry expires after a while.
func (o *ruleObjects) observe(id string, current *rule.Rule) {
	const ttl = time.Hour
	o.mu.Lock()
	defer o.mu.Unlock()
	if current != nil {
		o.byID[id] = ruleObject{reference: current.Object}
		return
	}
	if object, ok := o.byID[id]; ok && object.goneSince.IsZero() {
		o.byID[id] = ruleObject{reference: object.reference, goneSince: time.Now()}
	}
	maps.DeleteFunc(o.byID, func(_ string, object ruleObject) bool {
		return !object.goneSince.IsZero() && time.Since(object.goneSince) > ttl
	})
}
