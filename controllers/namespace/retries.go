package namespace

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	firstRetryDelay = 200 * time.Millisecond
	// After a conflict, the write is tried again as soon as the watch can have caught up.
	firstConflictDelay = 2 * time.Millisecond
	maxRetryDelay      = 30 * time.Second

	// After this many reconciles in a row, the trouble is persistent and no longer taken for chance.
	persistentFailures  = 4
	persistentConflicts = 12
)

// retryState counts a namespace's reconciles in a row that did not succeed.
type retryState struct {
	// conflicts counts those in which every failure was a conflict, and failures the others.
	failures, conflicts int
	// refusal is why the teardown cannot go on. Its Message is empty until the trouble is persistent.
	refusal plan.Refusal
}

func (s retryState) persistent() bool {
	return s.failures >= persistentFailures || s.conflicts >= persistentConflicts
}

// shouldReport says whether users should hear of a failure yet.
func (s retryState) shouldReport(f failure) bool { return f.refused || s.persistent() }

// err is the error of a reconcile. Passing conflicts and withheld writes are none.
func (s retryState) err(failures []failure) error {
	var errs []error
	for _, f := range failures {
		isPassingConflict := f.conflict && s.conflicts < persistentConflicts
		if !f.withheld && !isPassingConflict {
			errs = append(errs, errors.New(f.message))
		}
	}
	return errors.Join(errs...)
}

// priority puts a namespace last if only its copies fail, again and again or among many that hang.
func (s retryState) priority(failures []failure) int {
	onlyCopies := !slices.ContainsFunc(failures, func(f failure) bool { return !f.isAboutCopy() })
	crowdedOut := slices.ContainsFunc(failures, func(f failure) bool { return f.crowdedOut })
	if onlyCopies && (s.failures > 1 || crowdedOut) {
		return priorityFailing
	}
	return priorityRepair
}

func (s retryState) delay() time.Duration {
	if s.failures > 0 {
		return exponentialDelay(firstRetryDelay, s.failures)
	}
	return exponentialDelay(firstConflictDelay, s.conflicts)
}

// exponentialDelay doubles with each try after the first, up to maxRetryDelay.
func exponentialDelay(first time.Duration, tries int) time.Duration {
	// More would overflow, and this many pass the limit from any first delay.
	const maxDoublings = 20
	return min(first<<min(max(tries-1, 0), maxDoublings), maxRetryDelay)
}

// after is the state after one more reconcile that had failures.
func (s retryState) after(failures []failure, awaitsConfirmation bool) retryState {
	if slices.ContainsFunc(failures, func(f failure) bool { return !f.conflict }) {
		s.failures++
	} else {
		s.conflicts++
	}
	if slices.ContainsFunc(failures, failure.hung) {
		s.failures = max(s.failures, persistentFailures)
	}
	if i := slices.IndexFunc(failures, failure.blocksTeardown); i >= 0 {
		s.refusal = s.refusalAfter(failures[i])
	}
	// A failure elsewhere, such as that of a copy, must not keep an old refusal alive.
	if !awaitsConfirmation && !slices.ContainsFunc(failures, failure.isTeardownStep) {
		s.refusal = plan.Refusal{}
	}
	return s
}

func (s retryState) refusalAfter(f failure) plan.Refusal {
	refusal := s.refusal
	if refusal.Since.IsZero() {
		refusal.Since = time.Now().Add(-f.waited)
	}
	if !s.persistent() {
		return refusal
	}
	refusal.Message = f.message
	refusal.Reads = f.action.Verb == confirmTeardown
	refusal.Record = f.action.Verb == plan.WriteRecord
	// A later failure of another step does not show that the deletion would work now.
	refusal.Deletion = refusal.Deletion || f.action.Verb == plan.DeleteNamespace
	return refusal
}

// retries holds the retryState of each namespace that has one, and is the queue's rate
// limiter. The stock limiter would start afresh each time that a failing teardown asks
// for its next confirmation, since that reconcile succeeds. The zero value is ready for concurrent use.
type retries struct {
	mu    sync.Mutex
	byKey map[plan.Key]retryState
}

func (r *retries) of(key plan.Key) retryState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[key]
}

// record counts a reconcile. One without failures resets the state, unless it only asked for a confirmation.
func (r *retries) record(key plan.Key, failures []failure, awaitsConfirmation bool) retryState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(failures) == 0 {
		if !awaitsConfirmation {
			delete(r.byKey, key)
		}
		return r.byKey[key]
	}
	if r.byKey == nil {
		r.byKey = map[plan.Key]retryState{}
	}
	r.byKey[key] = r.byKey[key].after(failures, awaitsConfirmation)
	return r.byKey[key]
}

// When is part of workqueue.TypedRateLimiter.
func (r *retries) When(key plan.Key) time.Duration { return max(r.of(key).delay(), firstRetryDelay) }

// NumRequeues is part of workqueue.TypedRateLimiter.
func (r *retries) NumRequeues(key plan.Key) int { return r.of(key).failures }

// Forget is part of workqueue.TypedRateLimiter. It does nothing, since record decides when to start afresh.
func (r *retries) Forget(plan.Key) {}
