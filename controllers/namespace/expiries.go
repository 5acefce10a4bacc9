package namespace

import (
	"sync"

	"github.com/berth-dev/berth/internal/plan"
)

// expiries carries each plan.ExpiryMemory from one reconcile to the next. The zero value is ready for concurrent use.
type expiries struct {
	mu    sync.Mutex
	byKey map[plan.Key]plan.ExpiryMemory
}

func (e *expiries) of(key plan.Key) plan.ExpiryMemory {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byKey[key]
}

func (e *expiries) set(key plan.Key, memory plan.ExpiryMemory) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if memory.UID == "" {
		delete(e.byKey, key)
		return
	}
	if e.byKey == nil {
		e.byKey = map[plan.Key]plan.ExpiryMemory{}
	}
	e.byKey[key] = memory
}
