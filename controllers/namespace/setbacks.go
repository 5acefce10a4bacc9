package namespace

import (
	"errors"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

const (
	firstRetry = 200 * time.Millisecond
	// A write on an outdated View is tried again as soon as the watch can have caught up.
	firstQuietRetry = 2 * time.Millisecond
	slowestRetry    = 30 * time.Second

	// After this many passes in a row, trouble is no longer taken for a hiccup.
	lastingFailures  = 4
	lastingConflicts = 12
)

// setback is a namespace's run of passes that did not get through.
type setback struct {
	failures, conflicts int
	// refusal is why the teardown cannot go on. Its Message is empty until the run is lasting.
	refusal plan.Refusal
}

func (s setback) lasting() bool {
	return s.failures >= lastingFailures || s.conflicts >= lastingConflicts
}

func (s *setback) noteRefusal(f failure) {
	if s.refusal.Since.IsZero() {
		s.refusal.Since = time.Now()
	}
	if !s.lasting() {
		return
	}
	s.refusal.Message = f.message
	s.refusal.Reads = f.action.Verb == confirm
	s.refusal.Record = f.action.Verb == plan.WriteRecord
	// A later failure of another step does not show that the deletion would work now.
	s.refusal.Deletion = s.refusal.Deletion || f.action.Verb == plan.DeleteNamespace
}

// tells reports whether users should hear of a failure.
func (s setback) tells(f failure) bool { return f.refused || s.lasting() }

// err is nil while the failures are no more than a View that is behind.
func (s setback) err(failures []failure) error {
	var errs []error
	for _, f := range failures {
		if !f.withheld && (!f.outdated || s.conflicts >= lastingConflicts) {
			errs = append(errs, errors.New(f.message))
		}
	}
	return errors.Join(errs...)
}

// priority puts copies that fail again and again last. A webhook that hangs in
// many namespaces would else keep every worker from the healthy ones.
func (s setback) priority(failures []failure) view.Priority {
	if s.failures > 1 && !slices.ContainsFunc(failures, func(f failure) bool { return len(f.action.Rules) == 0 }) {
		return view.Failing
	}
	return view.Repair
}

func (s setback) delay() time.Duration {
	const enoughDoublings = 20
	if s.failures > 0 {
		return min(firstRetry<<min(s.failures-1, enoughDoublings), slowestRetry)
	}
	return min(firstQuietRetry<<min(max(s.conflicts-1, 0), enoughDoublings), slowestRetry)
}

// setbacks is also the queue's rate limiter. The stock one would start afresh
// whenever a teardown that keeps failing asks for its next confirmation.
type setbacks struct {
	mu     sync.Mutex
	byName map[string]setback
}

func (s *setbacks) of(name string) setback {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

// note adds a pass to the run. One that awaits an answer does not end it.
func (s *setbacks) note(name string, failures []failure, asking bool) setback {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.byName[name]
	switch {
	case len(failures) == 0 && asking:
		return run
	case len(failures) == 0:
		delete(s.byName, name)
		return setback{}
	case slices.ContainsFunc(failures, func(f failure) bool { return !f.outdated }):
		run.failures++
	default:
		run.conflicts++
	}
	if i := slices.IndexFunc(failures, failure.stopsTeardown); i >= 0 {
		run.noteRefusal(failures[i])
	}
	// A failure elsewhere, such as that of a copy, must not keep an old refusal alive.
	if !asking && !slices.ContainsFunc(failures, failure.concernsTeardown) {
		run.refusal = plan.Refusal{}
	}
	if s.byName == nil {
		s.byName = map[string]setback{}
	}
	s.byName[name] = run
	return run
}

func (s *setbacks) When(request reconcile.Request) time.Duration {
	return max(s.of(request.Name).delay(), firstRetry)
}

func (s *setbacks) NumRequeues(request reconcile.Request) int { return s.of(request.Name).failures }
func (s *setbacks) Forget(reconcile.Request)                  {}
