package cache

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// unhealthyAfter is how long a Cache may be without a working watch before its objects count as unreadable.
const unhealthyAfter = 10 * time.Second

var errNoAnswer = errors.New("the API server does not answer, or ends each watch at once")

// State says how far a Cache can be trusted.
type State struct {
	// Listed is false until the first list has succeeded.
	Listed bool
	// Err is why the objects cannot be read. Those that were listed stay.
	Err error
}

// Answered reports whether the first attempt to read is over, in success or in failure.
func (s State) Answered() bool { return s.Listed || s.Err != nil && !errors.Is(s.Err, errNoAnswer) }

// CombineStates is the state of several caches taken as one. It has the first of their errors.
func CombineStates(states ...State) State {
	combined := State{Listed: true}
	for _, state := range states {
		combined.Listed = combined.Listed && state.Listed
		if combined.Err == nil {
			combined.Err = state.Err
		}
	}
	return combined
}

// State says how far the Cache can be trusted.
func (f *Cache[O, T]) State() State {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.state
}

// unhealthy is the time from the start of a Cache, or the end of a watch, until a watch works.
type unhealthy struct {
	// timer is nil while a watch works.
	timer *time.Timer
	// cause is the latest error, or nil if there has been none.
	cause error
}

// updateState runs change under the Cache's lock, and calls StateChanged if that is due.
func (f *Cache[O, T]) updateState(change func()) {
	f.mu.Lock()
	before := f.state
	change()
	after := f.state
	f.mu.Unlock()

	changed := before.Listed != after.Listed || (before.Err == nil) != (after.Err == nil) || before.Answered() != after.Answered() ||
		apierrors.IsForbidden(before.Err) != apierrors.IsForbidden(after.Err)
	if changed && f.handlers.StateChanged != nil {
		f.handlers.StateChanged()
	}
}

// noteUnhealthy starts the clock, unless it runs already. cause may be nil.
func (f *Cache[O, T]) noteUnhealthy(cause error) {
	f.updateState(func() {
		f.unhealthy.cause = cmp.Or(cause, f.unhealthy.cause)
		if f.unhealthy.timer == nil {
			f.unhealthy.timer = time.AfterFunc(unhealthyAfter, f.markUnreadable)
		}
	})
}

func (f *Cache[O, T]) markUnreadable() {
	f.updateState(func() {
		if f.unhealthy.timer != nil && f.state.Err == nil {
			f.state.Err = cmp.Or(f.unhealthy.cause, fmt.Errorf("cannot follow %s: %w", f.source.Description, errNoAnswer))
		}
	})
}

// noteProgress keeps a list of many pages from counting as unhealthy.
func (f *Cache[O, T]) noteProgress() {
	f.updateState(func() {
		if f.unhealthy.timer != nil && f.unhealthy.cause == nil {
			f.unhealthy.timer.Reset(unhealthyAfter)
		}
	})
}

// noteListed makes the Cache healthy after its first list. After a later one, only a watch that works does.
func (f *Cache[O, T]) noteListed() {
	f.updateState(func() {
		if !f.state.Listed {
			f.stopUnhealthyTimer()
			f.state = State{Listed: true}
		}
	})
}

func (f *Cache[O, T]) noteWatchWorks() {
	f.updateState(func() {
		f.stopUnhealthyTimer()
		f.state.Err = nil
	})
}

// stopUnhealthyTimer needs the Cache's lock.
func (f *Cache[O, T]) stopUnhealthyTimer() {
	if f.unhealthy.timer != nil {
		f.unhealthy.timer.Stop()
	}
	f.unhealthy = unhealthy{}
}
