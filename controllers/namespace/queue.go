package namespace

import (
	"sync"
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

// queue holds the keys of the namespaces that are due for a reconcile. It is
// controller-runtime's priority queue, but hands a key out only when the workerPool has room for it.
type queue struct {
	priorityqueue.PriorityQueue[plan.Key]
	pool   *workerPool
	timers timers
	// getting lets one goroutine at a time wait for the next key.
	getting sync.Mutex
}

func (q *queue) add(key plan.Key, priority int) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, key)
	if priority > priorityBulk {
		q.pool.expectPrompt()
	}
}

func (q *queue) enqueue(key plan.Key, urgency view.Urgency) { q.add(key, priorityOf(urgency)) }

// addAt enqueues a key at a time, unless that is zero. RequeueAfter would not do: an error cancels it.
func (q *queue) addAt(key plan.Key, priority int, at time.Time) {
	if !at.IsZero() {
		q.timers.set(timerKey{Key: key, priority: priority}, at, func() { q.add(key, priority) })
	}
}

// addWhenDue enqueues a key at the times that its Plan asks for.
func (q *queue) addWhenDue(key plan.Key, step plan.Plan) {
	q.addAt(key, priorityUrgent, step.RequeueAt)
	q.addAt(key, priorityBulk, step.RevisitAt)
}

// GetWithPriority is how the controller takes its next key.
func (q *queue) GetWithPriority() (key plan.Key, priority int, shutdown bool) {
	q.getting.Lock()
	defer q.getting.Unlock()
	for {
		q.pool.waitForRoom()
		key, priority, shutdown = q.PriorityQueue.GetWithPriority()
		if shutdown {
			return key, priority, true
		}
		if q.pool.start(key, priority) {
			return key, priority, false
		}
		q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, key)
		q.PriorityQueue.Done(key)
	}
}

// Done is called by the controller after each reconcile.
func (q *queue) Done(key plan.Key) {
	// The pool comes first, since another goroutine may start the key as soon as the queue is done with it.
	wasPrompt := q.pool.finish(key)
	q.PriorityQueue.Done(key)
	if wasPrompt {
		// A key that was enqueued during its own reconcile is ready only now.
		q.pool.expectPrompt()
	}
}
