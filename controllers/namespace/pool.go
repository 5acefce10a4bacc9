package namespace

import (
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	// A reconcile that has waited asideAfter for one answer gives up its worker, and goes on aside.
	// So 32 workers get past 200 namespaces with a webhook that hangs in little over a second.
	asideAfter = 200 * time.Millisecond
	// maxAside bounds those reconciles. Past it, they keep their workers.
	// Another cluster than the hub gets fewer, since each takes a goroutine whether it is needed or not.
	maxAside, maxAsideRemote = 256, 24
	// A request that hangs takes one of the seats that API Priority and Fairness gives to all
	// ordinary ServiceAccounts together, which are 56 on a quiet API server. So once maxHanging
	// requests wait aside, the write of a copy is cancelled instead of joining them.
	maxHanging = 20
	// An answer that takes slowAfter counts as hanging, and an earlier one as merely slow.
	slowAfter = 2 * time.Second
	// Bulk work is held to bulkBesideUrgent reconciles during an urgent one, and
	// for urgentLinger after it, since the next step follows at once.
	bulkBesideUrgent = 1
	urgentLinger     = 5 * time.Millisecond
	// The pace makes bulk work a little slower, so it applies only for paceLinger after an urgent reconcile.
	paceLinger = 10 * time.Second
)

// workerPool decides which reconciles may run. It keeps slow namespaces from using up the
// workers, and bulk work from filling the API server's queues ahead of a new preview.
type workerPool struct {
	workers int

	mu      sync.Mutex
	changed sync.Cond
	running map[plan.Key]*reconcileRun
	// These count the reconciles that hold a worker: all of them, the bulk ones and the urgent ones.
	busy, busyBulk, busyUrgent int
	// lastUrgent is when an urgent reconcile last ended.
	lastUrgent time.Time
	// lastSlowAnswer is when an answer last came after asideAfter and before slowAfter.
	lastSlowAnswer time.Time
	// promptExpected says that the queue may hold more than bulk work.
	promptExpected bool
	pace           pace
}

type reconcileRun struct {
	priority int
	// timer is nil once the reconcile holds no worker.
	timer      *time.Timer
	lastAnswer time.Time
	// waiting says that a write has been sent and not answered. cancel ends it, and is nil if nothing may.
	waiting bool
	cancel  func()
}

func newWorkerPool(workers int) *workerPool {
	p := &workerPool{workers: workers, running: map[plan.Key]*reconcileRun{}, pace: newPace(workers)}
	p.changed.L = &p.mu
	return p
}

func (p *workerPool) expectPrompt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.promptExpected = true
	p.changed.Signal()
}

// waitForRoom returns once the first key in the queue is likely to be admitted.
func (p *workerPool) waitForRoom() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.busy >= p.workers || !p.promptExpected && !p.hasRoomForBulk() {
		p.changed.Wait()
	}
	p.promptExpected = false
}

func (p *workerPool) hasRoomForBulk() bool {
	switch sinceUrgent := time.Since(p.lastUrgent); {
	case p.busyUrgent > 0 || sinceUrgent < urgentLinger:
		return p.busyBulk < bulkBesideUrgent
	case sinceUrgent < paceLinger:
		return p.busyBulk < p.pace.limit()
	default:
		return p.busyBulk < p.workers
	}
}

// start gives a key a worker, unless it is bulk work and there is no room for that.
func (p *workerPool) start(key plan.Key, priority int) (started bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if priority <= priorityBulk && !p.hasRoomForBulk() {
		return false
	}
	// The queue is in order of priority, so only a bulk key shows that no other is left.
	p.promptExpected = p.promptExpected || priority > priorityBulk
	run := &reconcileRun{priority: priority, lastAnswer: time.Now()}
	run.timer = time.AfterFunc(asideAfter, func() { p.moveAside(run) })
	p.running[key] = run
	p.count(priority, +1)
	return true
}

func (p *workerPool) count(priority, change int) {
	p.busy += change
	if priority <= priorityBulk {
		p.busyBulk += change
	}
	if priority >= priorityUrgent {
		p.busyUrgent += change
		p.lastUrgent = time.Now()
	}
}

func (p *workerPool) moveAside(run *reconcileRun) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run.timer == nil {
		return
	}
	p.pace.reset()
	if run.cancel != nil && run.priority < priorityUrgent && p.waitingAside() >= maxHanging {
		// While slow answers keep coming, this one will likely come too.
		if time.Since(p.lastSlowAnswer) < slowAfter {
			run.timer.Reset(asideAfter)
			return
		}
		run.cancel()
		run.waiting = false
	}
	p.releaseWorker(run)
}

func (p *workerPool) waitingAside() (count int) {
	for _, run := range p.running {
		if run.timer == nil && run.waiting {
			count++
		}
	}
	return count
}

func (p *workerPool) releaseWorker(run *reconcileRun) {
	if run.timer == nil {
		return
	}
	run.timer.Stop()
	run.timer = nil
	p.count(run.priority, -1)
	p.changed.Signal()
}

// noteRequest is called before each write of a reconcile. cancel is nil for a write that must not be cancelled.
func (p *workerPool) noteRequest(key plan.Key, cancel func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.running[key]
	run.waiting, run.cancel = true, cancel
}

// noteAnswer is called after each write of a reconcile.
func (p *workerPool) noteAnswer(key plan.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.running[key]
	waited := time.Since(run.lastAnswer)
	if run.waiting && waited >= asideAfter && waited < slowAfter {
		p.lastSlowAnswer = time.Now()
	}
	run.lastAnswer, run.waiting, run.cancel = time.Now(), false, nil
	if run.timer == nil {
		return
	}
	run.timer.Reset(asideAfter)
	if run.priority <= priorityBulk {
		p.pace.observe(waited)
	}
}

func (p *workerPool) isBulk(key plan.Key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running[key].priority <= priorityBulk
}

// finish ends a reconcile, and reports whether it was more pressing than bulk work.
func (p *workerPool) finish(key plan.Key) (wasPrompt bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.running[key]
	delete(p.running, key)
	p.releaseWorker(run)
	return run.priority > priorityBulk
}
