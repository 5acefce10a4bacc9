package namespace

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

func numberedKey(i int) plan.Key { return plan.Key{Namespace: fmt.Sprint("pr-", i)} }

func expectAdmission(t *testing.T, pool *workerPool, number, priority int, want admission) {
	t.Helper()
	if got := pool.start(numberedKey(number), priority); got != want {
		t.Fatalf("namespace %d at priority %d got admission %d, want %d", number, priority, got, want)
	}
}

func TestAWaitingReconcileGivesUpItsWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newWorkerPool(2)
		expectAdmission(t, pool, 0, priorityBulk, started)
		expectAdmission(t, pool, 1, priorityBulk, started)
		began := time.Now()

		// The first goes on getting answers, and so keeps its worker.
		time.Sleep(asideAfter / 2)
		pool.noteAnswer(numberedKey(0))
		pool.waitForRoom()
		if waited := time.Since(began); waited != asideAfter {
			t.Errorf("there was room after %s, want %s", waited, asideAfter)
		}
		expectAdmission(t, pool, 2, priorityBulk, started)
		expectAdmission(t, pool, 3, priorityBulk, bulkLaneFull)
	})
}

func TestBulkWorkMakesWayForUrgentWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newWorkerPool(8)
		expectAdmission(t, pool, 0, priorityUrgent, started)
		expectAdmission(t, pool, 1, priorityBulk, started)
		expectAdmission(t, pool, 2, priorityBulk, bulkLaneFull)
		expectAdmission(t, pool, 3, priorityRepair, started)

		pool.finish(numberedKey(0))
		expectAdmission(t, pool, 2, priorityBulk, bulkLaneFull)
		time.Sleep(urgentLinger)
		expectAdmission(t, pool, 2, priorityBulk, started)
	})
}

func TestSlowNamespacesShareALaneUntilTheyAreQuickAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const oneTooMany = maxSlowLane
		pool := newWorkerPool(1)
		for i := range maxSlowLane + 1 {
			expectAdmission(t, pool, i, priorityRepair, started)
			time.Sleep(slowAfter)
			pool.finish(numberedKey(i))
		}
		for i := range maxSlowLane {
			expectAdmission(t, pool, i, priorityRepair, started)
		}
		expectAdmission(t, pool, oneTooMany, priorityRepair, slowLaneFull)

		// They have left the one worker free.
		expectAdmission(t, pool, 1000, priorityBulk, started)
		pool.finish(numberedKey(1000))

		// A teardown does not wait for the lane, and its quick end clears the namespace.
		expectAdmission(t, pool, oneTooMany, priorityUrgent, started)
		pool.finish(numberedKey(oneTooMany))
		expectAdmission(t, pool, oneTooMany, priorityRepair, started)
	})
}
