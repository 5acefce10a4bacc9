package cache

import (
	"context"
	"sync"
	"time"
)

// Runner is a Cache of any type.
type Runner interface {
	Run(ctx context.Context, resync time.Duration)
}

// Group runs caches and the goroutines that serve them, and can wait for all of them to end.
type Group struct {
	sync.WaitGroup
	// Resync is how often each cache lists again, or zero for never.
	Resync time.Duration
}

// Run runs caches in the background until ctx ends.
func (g *Group) Run(ctx context.Context, caches ...Runner) {
	for _, f := range caches {
		g.Go(func() { f.Run(ctx, g.Resync) })
	}
}

// RunUntilStopped is Run with a function that stops the cache earlier, and waits for its end.
func (g *Group) RunUntilStopped(ctx context.Context, f Runner) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	g.Go(func() {
		defer close(done)
		f.Run(ctx, g.Resync)
	})
	return func() {
		cancel()
		<-done
	}
}
