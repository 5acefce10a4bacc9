package namespace

import (
	"sync"

	"github.com/berth-dev/berth/internal/plan"
)

// memories carries each plan.Memory from one reconcile to the next. The zero value is ready for concurrent use.
type memories struct {
	mu    sync.Mutex
	byKey map[plan.Key]plan.Memory
}

func (m *memories) of(key plan.Key) plan.Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byKey[key]
}

func (m *memories) set(key plan.Key, memory plan.Memory) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if memory == (plan.Memory{}) {
		delete(m.byKey, key)
		return
	}
	if m.byKey == nil {
		m.byKey = map[plan.Key]plan.Memory{}
	}
	m.byKey[key] = memory
}
