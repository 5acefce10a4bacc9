package cluster

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	concurrentTurns = 4
	// longestTurn keeps a namespace whose lists hang from holding up the others.
	longestTurn = time.Second
)

// Turns has the workers read the contents of a few namespaces at a time. Side by side they would be no faster,
// but would all be busy for seconds on end, and a new preview would have to wait that long for one of them.
type Turns struct {
	free *semaphore.Weighted
}

// NewTurns makes the Turns of one cluster.
func NewTurns() Turns { return Turns{free: semaphore.NewWeighted(concurrentTurns)} }

// Take waits for a turn, or until ctx ends. The caller ends the turn.
func (t Turns) Take(ctx context.Context) (end func()) {
	if t.free.Acquire(ctx, 1) != nil {
		return func() {}
	}
	end = sync.OnceFunc(func() { t.free.Release(1) })
	time.AfterFunc(longestTurn, end)
	return end
}
