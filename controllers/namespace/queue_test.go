package namespace

import (
	"sync"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/berth-dev/berth/internal/plan"
)

func TestAKeyThatIsEnqueuedDuringItsReconcileRunsAgainAfterIt(t *testing.T) {
	const keys, reconcilesOfEach, goroutines = 4, 5000, 16
	q := &queue{PriorityQueue: priorityqueue.New[plan.Key](""), pool: newWorkerPool(goroutines)}
	defer q.ShutDown()
	var unfinished sync.WaitGroup
	unfinished.Add(keys * reconcilesOfEach)
	reconciles := map[plan.Key]*atomic.Int64{}
	for i := range keys {
		reconciles[numberedKey(i)] = new(atomic.Int64)
		q.add(numberedKey(i), priorityRepair)
	}
	for range goroutines {
		go func() {
			for {
				key, _, shutdown := q.GetWithPriority()
				if shutdown {
					return
				}
				if reconciles[key].Add(1) < reconcilesOfEach {
					q.add(key, priorityRepair)
				}
				q.pool.noteAnswer(key)
				q.Done(key)
				unfinished.Done()
			}
		}()
	}
	unfinished.Wait()

	q.pool.mu.Lock()
	defer q.pool.mu.Unlock()
	if q.pool.busy != 0 || len(q.pool.running) != 0 {
		t.Errorf("%d workers are busy and %d reconciles are running, want none", q.pool.busy, len(q.pool.running))
	}
}
