package job

import (
	"cmp"
	"errors"
	"slices"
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
}

// after is the state after one more reconcile with some failures.
func (s retryState) after(failures []Failure) retryState {
	if slices.ContainsFunc(failures, func(f Failure) bool { return !f.Conflict }) {
		s.failures++
	} else if len(failures) > 0 {
		s.conflicts++
	}
	if slices.ContainsFunc(failures, Failure.hung) {
		s.failures = max(s.failures, persistentFailures)
	}
	return s
}

func (s retryState) persistent() bool {
	return s.failures >= persistentFailures || s.conflicts >= persistentConflicts
}

// err is the error of a reconcile. Passing conflicts and withheld writes are none.
func (s retryState) err(failures []Failure) error {
	var errs []error
	for _, f := range failures {
		isPassingConflict := f.Conflict && s.conflicts < persistentConflicts
		if !f.withheld && !isPassingConflict {
			errs = append(errs, errors.New(f.Message))
		}
	}
	return errors.Join(errs...)
}

// priority puts a namespace last if it fails again and again, or among many that hang. Otherwise it is nil, and stays as it was.
func (s retryState) priority(failures []Failure) *int {
	if s.failures > 1 || slices.ContainsFunc(failures, func(f Failure) bool { return f.CrowdedOut }) {
		return new(int(plan.Failing))
	}
	return nil
}

func (s retryState) delay(longest time.Duration) time.Duration {
	longest = cmp.Or(longest, maxRetryDelay)
	if s.failures > 0 {
		return min(exponentialDelay(firstRetryDelay, s.failures), longest)
	}
	return min(exponentialDelay(firstConflictDelay, s.conflicts), longest)
}

// exponentialDelay doubles with each try after the first.
func exponentialDelay(first time.Duration, tries int) time.Duration {
	// More would overflow, and this many pass the limit from any first delay.
	const maxDoublings = 20
	return first << min(max(tries-1, 0), maxDoublings)
}

// retries is the queue's rate limiter. The stock one would start afresh each time that
// a failing teardown asks for its next confirmation, since that reconcile succeeds.
type retries struct {
	Memory[retryState]
	longest time.Duration
}

// When is part of workqueue.TypedRateLimiter.
func (r *retries) When(key plan.Key) time.Duration {
	return max(r.Get(key).delay(r.longest), firstRetryDelay)
}

// NumRequeues is part of workqueue.TypedRateLimiter.
func (r *retries) NumRequeues(key plan.Key) int { return r.Get(key).failures }

// Forget is part of workqueue.TypedRateLimiter. It does nothing, since Pass.End decides when to start afresh.
func (r *retries) Forget(plan.Key) {}
