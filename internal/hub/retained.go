package hub

import (
	"sync"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// retainedMemory leaves room for retries. Marking the copies of a rule as retained takes seconds.
const retainedMemory = 24 * time.Hour

// retainedRules remembers the deleted SecretSyncs and NamespaceTemplates whose deletionPolicy was Retain,
// which their copies may not show yet. The zero value is ready for concurrent use.
type retainedRules struct {
	mu        sync.Mutex
	deletedAt map[string]time.Time
}

func (r *retainedRules) record(id string, policy v1alpha1.DeletionPolicy, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !gone || policy != v1alpha1.DeletionRetain {
		delete(r.deletedAt, id)
		return
	}
	if r.deletedAt == nil {
		r.deletedAt = map[string]time.Time{}
	}
	r.deletedAt[id] = time.Now()
}

// recent returns their rules' IDs, in no order.
func (r *retainedRules) recent() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ids []string
	for id, deletedAt := range r.deletedAt {
		if time.Since(deletedAt) > retainedMemory {
			delete(r.deletedAt, id)
		} else {
			ids = append(ids, id)
		}
	}
	return ids
}
