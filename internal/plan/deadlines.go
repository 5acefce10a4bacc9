package plan

import (
	"time"
)

// deadlinePassed reports whether a deadline has passed. If it has not, the Plan asks for
// a requeue at that time, so call it only for a deadline that the decision depends on.
func (p *planner) deadlinePassed(deadline time.Time) bool {
	if !p.Now.Before(deadline) {
		return true
	}
	if p.plan.RequeueAt.IsZero() || deadline.Before(p.plan.RequeueAt) {
		p.plan.RequeueAt = deadline
	}
	return false
}

// revisitAt asks for a requeue that need not go before other work.
func (p *planner) revisitAt(at time.Time) {
	if at.After(p.Now) && (p.plan.RevisitAt.IsZero() || at.Before(p.plan.RevisitAt)) {
		p.plan.RevisitAt = at
	}
}

// takeTurn reports whether a step may go ahead. If not, the Plan asks for the turn.
func (p *planner) takeTurn(turn Turn) bool {
	if !p.HasTurn {
		p.plan.AwaitsTurn = turn
	}
	return p.HasTurn
}

// timedOut reports whether a wait that began at since has used up --teardown-timeout.
func (p *planner) timedOut(since time.Time) bool {
	return p.Policy.TeardownTimeout > 0 && p.deadlinePassed(since.Add(p.Policy.TeardownTimeout))
}

// refusalTimedOut is timedOut for a step that the API server refuses. The refusals must also
// have lasted a minute, or the first error after a long downtime would end the teardown.
func (p *planner) refusalTimedOut(since time.Time) bool {
	if p.Refusal.Message == "" || !p.timedOut(since) {
		return false
	}
	minRefusalPeriod := min(time.Minute, p.Policy.TeardownTimeout)
	return p.deadlinePassed(p.Refusal.Since.Add(minRefusalPeriod))
}

// RequestTimeout is how long Berth waits for one answer. It is short enough for a request that hangs not to outlast --teardown-timeout by much.
func (p *Policy) RequestTimeout() time.Duration {
	const shortest, longest = 5 * time.Second, time.Minute
	if p.TeardownTimeout == 0 {
		return longest
	}
	return min(max(p.TeardownTimeout/2, shortest), longest)
}

// deadlineAfter returns now plus a delay, rounded up to a whole second as the record stores it.
func (p *planner) deadlineAfter(delay time.Duration) time.Time {
	return p.Now.Add(delay + time.Second - 1).Truncate(time.Second).UTC()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
