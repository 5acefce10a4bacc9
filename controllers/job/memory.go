package job

import (
	"sync"

	"github.com/berth-dev/berth/internal/plan"
)

// Memory carries a value from one reconcile of a namespace to the next. The zero value is ready for concurrent use.
type Memory[T comparable] struct {
	mu    sync.Mutex
	byKey map[plan.Key]T
}

// Get returns the zero value if nothing is remembered.
func (m *Memory[T]) Get(key plan.Key) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byKey[key]
}

// Set forgets the namespace for the zero value.
func (m *Memory[T]) Set(key plan.Key, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var zero T
	if value == zero {
		delete(m.byKey, key)
		return
	}
	if m.byKey == nil {
		m.byKey = map[plan.Key]T{}
	}
	m.byKey[key] = value
}

// Take is Get, and forgets the namespace.
func (m *Memory[T]) Take(key plan.Key) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	value := m.byKey[key]
	delete(m.byKey, key)
	return value
}
