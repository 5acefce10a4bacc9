package view

import (
	"context"
	"sync"
)

// onDemand runs a feed for each key that the rules need at present.
type onDemand[K comparable, F runner] struct {
	view  *View
	build func(K) F

	mu    sync.RWMutex
	feeds map[K]*demand[F]
}

type demand[F runner] struct {
	feed   F
	stop   func()
	needed bool
}

func newOnDemand[K comparable, F runner](v *View, build func(K) F) *onDemand[K, F] {
	return &onDemand[K, F]{view: v, build: build, feeds: map[K]*demand[F]{}}
}

// need returns the feed for a key, which runs until a sweep finds it unneeded.
func (o *onDemand[K, F]) need(ctx context.Context, key K) F {
	o.mu.Lock()
	defer o.mu.Unlock()
	d := o.feeds[key]
	if d == nil {
		d = &demand[F]{feed: o.build(key)}
		d.stop = o.view.borrow(ctx, d.feed)
		o.feeds[key] = d
	}
	d.needed = true
	return d.feed
}

// sweep stops the feeds that were not needed since the last sweep.
func (o *onDemand[K, F]) sweep() {
	var stops []func()
	o.mu.Lock()
	for key, d := range o.feeds {
		if !d.needed {
			stops = append(stops, d.stop)
			delete(o.feeds, key)
		}
		d.needed = false
	}
	o.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

func (o *onDemand[K, F]) each(visit func(F)) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	for _, d := range o.feeds {
		visit(d.feed)
	}
}
