package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

const (
	slowStepInterval = 500 * time.Millisecond
	// A request that has had no answer for hangAfter counts as hanging. Its failure is no chance event, and users hear of it at once.
	hangAfter = 5 * time.Second
)

// These are why the writes of a step's copies were cancelled.
var (
	errTeardownFirst  = errors.New("the API server was slow to answer, and a teardown was waiting")
	errTooManyHanging = errors.New("the API server was slow to answer, and too many other writes were waiting; look for an admission webhook that hangs")
)

// stepMonitor looks after a step whose requests are slow, since nothing else can happen in its namespace
// meanwhile. It cancels the writes of copies that hold up a teardown, and reports a write that hangs.
type stepMonitor struct {
	reconciler *Reconciler
	in         *plan.Input
	step       plan.Plan
	started    time.Time
	// cancelCopies ends the context that the copies are written with.
	cancelCopies context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	ended bool
	// position is the index of the current action, and failures are those of the earlier ones.
	position int
	failures []failure
	// sentAt is when the current action was sent, or zero.
	sentAt time.Time
}

// monitor also returns the context for the step's copies. Call end after the last action.
func (r *Reconciler) monitor(ctx context.Context, in *plan.Input, step plan.Plan) (*stepMonitor, context.Context) {
	m := &stepMonitor{reconciler: r, in: in, step: step, started: time.Now()}
	ctx, m.cancelCopies = context.WithCancelCause(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timer = time.AfterFunc(slowAfter, m.check)
	return m, ctx
}

func (m *stepMonitor) nextAction(position int, failures []failure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.position, m.failures, m.sentAt = position, failures, time.Time{}
}

func (m *stepMonitor) sending(action plan.Action) {
	var cancel func()
	if action.IsSeeding() {
		cancel = func() { m.cancelCopies(errTooManyHanging) }
	}
	m.reconciler.queue.pool.noteRequest(m.in.Key(), cancel)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sentAt = time.Now()
}

func (m *stepMonitor) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ended = true
	m.timer.Stop()
	m.cancelCopies(nil)
}

func (m *stepMonitor) check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended {
		return
	}
	m.timer.Reset(slowStepInterval)
	var waited time.Duration
	if !m.sentAt.IsZero() {
		waited = time.Since(m.sentAt)
	}
	isSlow := waited >= slowAfter || time.Since(m.started) >= m.in.Policy.RequestTimeout()
	if isSlow && m.teardownIsWaiting() {
		m.cancelCopies(errTeardownFirst)
	}
	if waited >= hangAfter {
		m.reportHang()
	}
}

func (m *stepMonitor) teardownIsWaiting() (waiting bool) {
	// A panic here would end the process. The next reconcile meets it too, and deals with it.
	defer func() { waiting = waiting || recover() != nil }()
	in := m.reconciler.observeAgain(m.in, nil)
	next := plan.Decide(in)
	appIsDeleted := slices.ContainsFunc(in.Applications, func(app plan.Application) bool { return app.DeletionTimestamp != nil })
	hasOtherWrites := slices.ContainsFunc(next.Actions, func(action plan.Action) bool { return !action.IsSeeding() })
	return next.ConfirmationKey != "" || appIsDeleted && hasOtherWrites
}

// reportHang gives each rule its state in the namespace, so that none has to wait for the end of the step.
func (m *stepMonitor) reportHang() {
	hanging := m.step.Actions[m.position]
	message := fmt.Sprintf("Berth is waiting for the API server to %s (%s %s); look for an admission webhook that hangs",
		hanging.Verb, hanging.Object.Kind, hanging.Object.Name)
	copies := slices.Clone(m.step.Copies)
	for _, f := range m.failures {
		copies = withFailedCopies(copies, f)
	}
	for _, action := range m.step.Actions[m.position:] {
		copies = withFailedCopies(copies, failure{action: action, reason: v1alpha1.ReasonWriteFailed, message: message})
	}
	m.reconciler.Results.Record(m.in, copies)
	m.reconciler.Results.RecordHeldUp(m.in.Key(), message)
}
