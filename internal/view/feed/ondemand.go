package feed

import (
	"context"
	"sync"
)

// OnDemand runs a feed for each key that is needed at present. Its user calls Need
// for every such key and then StopUnneeded, round after round.
type OnDemand[K comparable, F Runner] struct {
	group   *Group
	newFeed func(K) F
	// Lingers, if it is set, keeps a feed running that is no longer needed.
	Lingers func(F) bool

	mu    sync.RWMutex
	feeds map[K]*runningFeed[F]
}

type runningFeed[F Runner] struct {
	feed F
	stop func()
	// needed says that Need was called for it in this round.
	needed bool
}

// NewOnDemand makes an OnDemand that runs no feed yet.
func NewOnDemand[K comparable, F Runner](group *Group, newFeed func(K) F) *OnDemand[K, F] {
	return &OnDemand[K, F]{group: group, newFeed: newFeed, feeds: map[K]*runningFeed[F]{}}
}

// Need returns the feed for a key, and starts it if it is not running.
func (o *OnDemand[K, F]) Need(ctx context.Context, key K) F {
	o.mu.Lock()
	defer o.mu.Unlock()
	running := o.start(ctx, key)
	running.needed = true
	return running.feed
}

// Start is Need for a feed that runs only for as long as it Lingers.
func (o *OnDemand[K, F]) Start(ctx context.Context, key K) F {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.start(ctx, key).feed
}

// start needs mu.
func (o *OnDemand[K, F]) start(ctx context.Context, key K) *runningFeed[F] {
	running := o.feeds[key]
	if running == nil {
		running = &runningFeed[F]{feed: o.newFeed(key)}
		running.stop = o.group.RunUntilStopped(ctx, running.feed)
		o.feeds[key] = running
	}
	return running
}

// StopUnneeded stops the feeds that were not needed since its last call.
func (o *OnDemand[K, F]) StopUnneeded() {
	var stops []func()
	o.mu.Lock()
	for key, running := range o.feeds {
		if !running.needed && (o.Lingers == nil || !o.Lingers(running.feed)) {
			stops = append(stops, running.stop)
			delete(o.feeds, key)
		}
		running.needed = false
	}
	o.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// Each visits the feeds that run.
func (o *OnDemand[K, F]) Each(visit func(F)) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, running := range o.feeds {
		visit(running.feed)
	}
}

// Runs reports whether there is a feed for a key.
func (o *OnDemand[K, F]) Runs(key K) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.feeds[key] != nil
}

// Len is the number of feeds that run.
func (o *OnDemand[K, F]) Len() int {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return len(o.feeds)
}
