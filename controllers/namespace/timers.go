package namespace

import (
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

// timers enqueue keys later. The priority queue could too, but it keeps one entry for a key, with the highest
// priority that it was given: a deadline next week would make the key's share of each rotation urgent until then.
// The zero value is ready for concurrent use.
type timers struct {
	mu      sync.Mutex
	pending map[timerKey]*timer
}

type timerKey struct {
	plan.Key
	priority int
}

type timer struct {
	*time.Timer
	at time.Time
}

// set calls fire at a time, unless the key has an earlier timer. The reconcile that follows that one sets the next.
func (t *timers) set(key timerKey, at time.Time, fire func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier := t.pending[key]; earlier != nil && (!at.Before(earlier.at) || !earlier.Stop()) {
		return
	}
	if t.pending == nil {
		t.pending = map[timerKey]*timer{}
	}
	t.pending[key] = &timer{at: at, Timer: time.AfterFunc(time.Until(at), func() {
		t.mu.Lock()
		delete(t.pending, key)
		t.mu.Unlock()
		fire()
	})}
}
