package namespace

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/plan"
)

func numberedKey(i int) plan.Key { return plan.Key{Namespace: fmt.Sprint("pr-", i)} }

func expectAdmission(t *testing.T, pool *workerPool, number, priority int, want bool) {
	t.Helper()
	if got := pool.start(numberedKey(number), priority); got != want {
		t.Fatalf("namespace %d at priority %d started: %t, want %t", number, priority, got, want)
	}
}

func TestAWaitingReconcileGivesUpItsWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newWorkerPool(2)
		expectAdmission(t, pool, 0, priorityBulk, true)
		expectAdmission(t, pool, 1, priorityBulk, true)
		began := time.Now()

		// The first goes on getting answers, and so keeps its worker.
		time.Sleep(asideAfter / 2)
		pool.noteAnswer(numberedKey(0))
		pool.waitForRoom()
		if waited := time.Since(began); waited != asideAfter {
			t.Errorf("there was room after %s, want %s", waited, asideAfter)
		}
		expectAdmission(t, pool, 2, priorityBulk, true)
		expectAdmission(t, pool, 3, priorityBulk, false)
	})
}

func TestBulkWorkMakesWayForUrgentWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newWorkerPool(8)
		expectAdmission(t, pool, 0, priorityUrgent, true)
		expectAdmission(t, pool, 1, priorityBulk, true)
		expectAdmission(t, pool, 2, priorityBulk, false)
		expectAdmission(t, pool, 3, priorityRepair, true)

		pool.finish(numberedKey(0))
		expectAdmission(t, pool, 2, priorityBulk, false)
		time.Sleep(urgentLinger)
		expectAdmission(t, pool, 2, priorityBulk, true)
	})
}

// sendWrite starts a reconcile with a write that waits, and returns where to see whether that was cancelled.
func sendWrite(t *testing.T, pool *workerPool, number, priority int) *atomic.Bool {
	t.Helper()
	expectAdmission(t, pool, number, priority, true)
	cancelled := new(atomic.Bool)
	pool.noteRequest(numberedKey(number), func() { cancelled.Store(true) })
	time.Sleep(asideAfter)
	synctest.Wait()
	return cancelled
}

func TestOnlySoManyWritesAreLeftToHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, pool := NewWithT(t), newWorkerPool(1)
		for i := range maxHanging {
			g.Expect(sendWrite(t, pool, i, priorityBulk).Load()).To(BeFalse())
		}
		g.Expect(sendWrite(t, pool, 100, priorityBulk).Load()).To(BeTrue())
		g.Expect(sendWrite(t, pool, 101, priorityRepair).Load()).To(BeTrue())

		pool.finish(numberedKey(0))
		g.Expect(sendWrite(t, pool, 102, priorityBulk).Load()).To(BeFalse(), "one has ended")
		g.Expect(sendWrite(t, pool, 103, priorityUrgent).Load()).To(BeFalse(), "urgent work is never cancelled")
	})
}

func TestNoWriteIsCancelledWhileSlowAnswersKeepComing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, pool := NewWithT(t), newWorkerPool(1)
		for i := range maxHanging {
			sendWrite(t, pool, i, priorityBulk)
		}
		const latest = maxHanging - 1
		pool.noteAnswer(numberedKey(latest))
		pool.noteRequest(numberedKey(latest), nil)

		cancelled := sendWrite(t, pool, 100, priorityBulk)
		g.Expect(cancelled.Load()).To(BeFalse())
		expectAdmission(t, pool, 101, priorityBulk, false)
		time.Sleep(slowAfter)
		g.Expect(cancelled.Load()).To(BeTrue())
	})
}
