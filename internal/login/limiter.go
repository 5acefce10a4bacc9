package login

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// maxCommands bounds the login commands that run at once. Argo CD's is its whole binary, and runs inside Berth's memory limit.
const maxCommands = 2

// Limiter is shared by the Connections of all clusters.
type Limiter struct {
	running *semaphore.Weighted
	// retrying leaves one place free for the clusters whose last login worked, however many others hang.
	retrying *semaphore.Weighted
}

// NewLimiter makes a Limiter.
func NewLimiter() *Limiter {
	return &Limiter{running: semaphore.NewWeighted(maxCommands), retrying: semaphore.NewWeighted(maxCommands - 1)}
}

// run calls fetch once there is room for it.
func (l *Limiter) run(ctx context.Context, isRetry bool, fetch func(context.Context) (token, error)) (token, error) {
	if isRetry {
		if err := l.retrying.Acquire(ctx, 1); err != nil {
			return token{}, err
		}
		defer l.retrying.Release(1)
	}
	if err := l.running.Acquire(ctx, 1); err != nil {
		return token{}, err
	}
	defer l.running.Release(1)
	return fetch(ctx)
}
