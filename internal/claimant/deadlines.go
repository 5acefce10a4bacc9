package claimant

import (
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

// DeadlinePassed reports whether a deadline has passed. If it has not, the Step asks for
// a requeue at that time, so call it only for a deadline that the decision depends on.
func (e *Evaluation) DeadlinePassed(deadline time.Time) bool {
	if e.Now.Before(deadline) {
		e.RequeueAt(deadline, plan.Normal)
	}
	return !e.Now.Before(deadline)
}

// RevisitAt asks for a requeue that need not go before other work, if the time lies ahead.
func (e *Evaluation) RevisitAt(at time.Time) {
	if at.After(e.Now) {
		e.RequeueAt(at, plan.Bulk)
	}
}

// TimedOut reports whether a wait that began at since has used up --teardown-timeout.
func (e *Evaluation) TimedOut(since time.Time) bool {
	return e.Policy.TeardownTimeout > 0 && e.DeadlinePassed(since.Add(e.Policy.TeardownTimeout))
}
