package view

import (
	"context"
	"time"

	"github.com/berth-dev/berth/internal/feed"
)

type runner interface {
	Run(ctx context.Context, resync time.Duration)
}

// follow runs feeds for as long as the View does.
func (v *View) follow(ctx context.Context, feeds ...runner) {
	for _, f := range feeds {
		v.running.Go(func() { f.Run(ctx, v.resync) })
	}
}

// borrow runs a feed until the returned function is called, which waits for its end.
func (v *View) borrow(ctx context.Context, f runner) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	v.running.Go(func() {
		defer close(done)
		f.Run(ctx, v.resync)
	})
	return func() {
		cancel()
		<-done
	}
}

// signal wakes one goroutine. Raising it again before that has woken adds nothing.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false once ctx has ended.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// pause reports false once ctx has ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// joint is the state of several feeds taken as one.
func joint(states ...feed.State) feed.State {
	all := feed.State{Listed: true}
	for _, state := range states {
		all.Listed = all.Listed && state.Listed
		if all.Err == nil {
			all.Err = state.Err
		}
	}
	return all
}
