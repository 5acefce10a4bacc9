package hub

import (
	"sync"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// retainedMemory leaves room for retries. Marking the copies of a rule as retained takes seconds.
const retainedMemory = 24 * time.Hour

// retainedSecretSyncs remembers the deleted SecretSyncs whose deletionPolicy was Retain,
// which their copies may not show yet. The zero value is ready for concurrent use.
type retainedSecretSyncs struct {
	mu        sync.Mutex
	deletedAt map[string]time.Time
}

func (r *retainedSecretSyncs) record(sync *v1alpha1.SecretSync, gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := rule.SecretSyncID(sync.Name)
	if !gone || sync.Spec.DeletionPolicy != v1alpha1.DeletionRetain {
		delete(r.deletedAt, id)
		return
	}
	if r.deletedAt == nil {
		r.deletedAt = map[string]time.Time{}
	}
	r.deletedAt[id] = time.Now()
}

// recent returns their rules' IDs, in no order.
func (r *retainedSecretSyncs) recent() []string {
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
