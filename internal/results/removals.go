package results

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	// A batch of removals ends when none has come for batchIdleTime, or after maxBatchAge.
	batchIdleTime = time.Second
	maxBatchAge   = 30 * time.Second
)

// removalBatch has the copies of one rule that have been removed and not yet reported.
type removalBatch struct {
	namespaces  []string
	first, last time.Time
}

// RecordRemoval notes that a rule's copy was removed from a namespace.
func (s *Store) RecordRemoval(id, namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := s.removals[id]
	batch.last = time.Now()
	if batch.first.IsZero() {
		batch.first = batch.last
	}
	batch.namespaces = append(batch.namespaces, namespace)
	s.removals[id] = batch
	s.listener(id)
}

// TakeRemovals returns a rule's finished batch: the namespace of each removed
// copy, sorted. While a batch is still growing, it returns how long to wait.
func (s *Store) TakeRemovals(id string, now time.Time) (namespaces []string, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch, exists := s.removals[id]
	if !exists {
		return nil, 0
	}
	untilIdle := batch.last.Add(batchIdleTime).Sub(now)
	untilTooOld := batch.first.Add(maxBatchAge).Sub(now)
	wait = min(untilIdle, untilTooOld)
	if wait > 0 {
		return nil, wait
	}
	delete(s.removals, id)
	return slices.Sorted(slices.Values(batch.namespaces)), 0
}

// TakeAllRemovals returns every batch, finished or not, by rule ID.
func (s *Store) TakeAllRemovals() map[string][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string][]string{}
	for id, batch := range s.removals {
		all[id] = slices.Sorted(slices.Values(batch.namespaces))
	}
	clear(s.removals)
	return all
}

// ClaimHasEnded reports whether a rule's copy goes because a claim has just ended, which has Events of its own.
func (s *Store) ClaimHasEnded(id string, in *plan.Input) bool {
	r := in.Rules.Get(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	claimEnded := claimCount(in.Namespace) < s.results[in.Key()].claims
	return r != nil && r.ServesApplications() && claimEnded
}

func claimCount(ns *plan.Namespace) int {
	if ns == nil || ns.Record == nil {
		return 0
	}
	return len(ns.Record.Claims)
}
