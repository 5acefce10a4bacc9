package namespace

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	// A reconcile that has waited asideAfter for one answer gives up its worker, and goes on aside.
	// So 32 workers get past 200 namespaces with a webhook that hangs in little over a second.
	asideAfter = 200 * time.Millisecond
	// maxAside bounds those reconciles. Past it, they keep their workers.
	maxAside = 256
	// A namespace counts as slow once it has waited slowAfter for one answer. Its next
	// reconciles start aside, while fewer than maxSlowLane are there, until one is quick.
	slowAfter   = 2 * time.Second
	maxSlowLane = 64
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
	slow    sets.Set[plan.Key]
	// These count the reconciles that hold a worker: all of them, the bulk ones and the urgent ones.
	busy, busyBulk, busyUrgent int
	// lastUrgent is when an urgent reconcile last ended.
	lastUrgent time.Time
	// promptExpected says that the queue may hold more than bulk work.
	promptExpected bool
	pace           pace
}

type reconcileRun struct {
	priority int
	// timer is nil once the reconcile holds no worker.
	timer       *time.Timer
	lastAnswer  time.Time
	longestWait time.Duration
}

// admission is the answer to a key that wants to start.
type admission int

const (
	started admission = iota
	bulkLaneFull
	slowLaneFull
)

func newWorkerPool(workers int) *workerPool {
	p := &workerPool{workers: workers, running: map[plan.Key]*reconcileRun{}, slow: sets.New[plan.Key](), pace: newPace(workers)}
	p.changed.L = &p.mu
	return p
}

// goroutines is how many the controller needs.
func (p *workerPool) goroutines() int { return p.workers + maxAside }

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

func (p *workerPool) start(key plan.Key, priority int) admission {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The queue is in order of priority, so only a bulk key shows that no other is left.
	p.promptExpected = p.promptExpected || priority > priorityBulk
	run := &reconcileRun{priority: priority, lastAnswer: time.Now()}
	switch {
	case p.slow.Has(key) && priority < priorityUrgent:
		if len(p.running)-p.busy >= maxSlowLane {
			return slowLaneFull
		}
	case priority <= priorityBulk && !p.hasRoomForBulk():
		return bulkLaneFull
	default:
		p.count(priority, +1)
		run.timer = time.AfterFunc(asideAfter, func() { p.moveAside(run) })
	}
	p.running[key] = run
	return started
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
	p.pace.reset()
	p.releaseWorker(run)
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

// noteAnswer is called after each write of a reconcile.
func (p *workerPool) noteAnswer(key plan.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.running[key]
	waited := time.Since(run.lastAnswer)
	run.lastAnswer, run.longestWait = time.Now(), max(run.longestWait, waited)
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
	if max(run.longestWait, time.Since(run.lastAnswer)) >= slowAfter {
		p.slow.Insert(key)
	} else {
		p.slow.Delete(key)
	}
	return run.priority > priorityBulk
}
