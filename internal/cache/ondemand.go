package cache

import (
	"context"
	"sync"
)

// OnDemand runs a cache for each key that is needed at present. Its user calls Need
// for every such key and then StopUnneeded, round after round.
type OnDemand[K comparable, F Runner] struct {
	group    *Group
	newCache func(K) F
	// KeepRunning, if it is set, keeps a cache running that is no longer needed.
	KeepRunning func(F) bool

	mu     sync.RWMutex
	caches map[K]*runningCache[F]
}

type runningCache[F Runner] struct {
	cache F
	stop  func()
	// needed says that Need was called for it in this round.
	needed bool
}

// NewOnDemand makes an OnDemand that runs no cache yet.
func NewOnDemand[K comparable, F Runner](group *Group, newCache func(K) F) *OnDemand[K, F] {
	return &OnDemand[K, F]{group: group, newCache: newCache, caches: map[K]*runningCache[F]{}}
}

// Need returns the cache for a key, and starts it if it is not running.
func (o *OnDemand[K, F]) Need(ctx context.Context, key K) F {
	o.mu.Lock()
	defer o.mu.Unlock()
	running := o.start(ctx, key)
	running.needed = true
	return running.cache
}

// Start is Need for a cache that runs only for as long as it KeepRunning.
func (o *OnDemand[K, F]) Start(ctx context.Context, key K) F {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.start(ctx, key).cache
}

// start needs mu.
func (o *OnDemand[K, F]) start(ctx context.Context, key K) *runningCache[F] {
	running := o.caches[key]
	if running == nil {
		running = &runningCache[F]{cache: o.newCache(key)}
		running.stop = o.group.RunUntilStopped(ctx, running.cache)
		o.caches[key] = running
	}
	return running
}

// StopUnneeded stops the caches that were not needed since its last call.
func (o *OnDemand[K, F]) StopUnneeded() {
	var stops []func()
	o.mu.Lock()
	for key, running := range o.caches {
		if !running.needed && (o.KeepRunning == nil || !o.KeepRunning(running.cache)) {
			stops = append(stops, running.stop)
			delete(o.caches, key)
		}
		running.needed = false
	}
	o.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// StopAll stops every cache.
func (o *OnDemand[K, F]) StopAll() {
	o.mu.Lock()
	all := o.caches
	o.caches = map[K]*runningCache[F]{}
	o.mu.Unlock()
	for _, running := range all {
		running.stop()
	}
}

// Each visits the caches that run.
func (o *OnDemand[K, F]) Each(visit func(F)) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, running := range o.caches {
		visit(running.cache)
	}
}

// Runs reports whether there is a cache for a key.
func (o *OnDemand[K, F]) Runs(key K) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.caches[key] != nil
}

// Len is the number of caches that run.
func (o *OnDemand[K, F]) Len() int {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return len(o.caches)
}
