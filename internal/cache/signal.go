package cache

import (
	"context"
	"time"
)

// Signal wakes one goroutine. Notifying it again before that has woken adds nothing.
type Signal chan struct{}

// NewSignal makes a Signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns at the next notification. It reports false once ctx has ended.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Sleep waits for a duration. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
