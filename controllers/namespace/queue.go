package namespace

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// The priorities of the queue. A rotation over every namespace must not hold up a new preview or a teardown.
const (
	priorityFailing = -200
	priorityBulk    = -100
	priorityRepair  = 0
	priorityUrgent  = 100
)

func priorityOf(urgency view.Urgency) int {
	switch urgency {
	case view.Urgent:
		return priorityUrgent
	case view.Repair:
		return priorityRepair
	default:
		return priorityBulk
	}
}

// queue holds the keys of the namespaces that are due for a reconcile.
type queue struct {
	keys priorityqueue.PriorityQueue[plan.Key]
}

func (q *queue) add(key plan.Key, priority int, after time.Duration) {
	q.keys.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, key)
}

// addAt enqueues a key at a deadline, unless that is zero. RequeueAfter would not do: an error cancels it.
func (q *queue) addAt(key plan.Key, deadline time.Time) {
	if !deadline.IsZero() {
		q.add(key, priorityUrgent, time.Until(deadline))
	}
}
