package results

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	// A batch of removals ends when none has come for batchPause, or after longestBatch.
	batchPause   = time.Second
	longestBatch = 30 * time.Second
)

// removals are the copies of one rule that have been removed and not yet reported.
type removals struct {
	namespaces  []string
	first, last time.Time
}

// RecordRemoval notes that a rule's copy was removed from a namespace.
func (l *Store) RecordRemoval(id, namespace string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := l.removals[id]
	batch.last = time.Now()
	if batch.first.IsZero() {
		batch.first = batch.last
	}
	batch.namespaces = append(batch.namespaces, namespace)
	l.removals[id] = batch
	l.listener(id)
}

// TakeRemovals returns a rule's finished batch: the namespace of each removed
// copy, sorted. While a batch is still growing, it returns how long to wait.
func (l *Store) TakeRemovals(id string, now time.Time) (namespaces []string, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch, exists := l.removals[id]
	if !exists {
		return nil, 0
	}
	wait = min(batch.last.Add(batchPause).Sub(now), batch.first.Add(longestBatch).Sub(now))
	if wait > 0 {
		return nil, wait
	}
	delete(l.removals, id)
	return slices.Sorted(slices.Values(batch.namespaces)), 0
}

// TakeAllRemovals returns every batch, finished or not, by rule ID.
func (l *Store) TakeAllRemovals() map[string][]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := map[string][]string{}
	for id, batch := range l.removals {
		all[id] = slices.Sorted(slices.Values(batch.namespaces))
	}
	clear(l.removals)
	return all
}

// GoesWithClaim reports whether a step removes a rule's copy because it deletes
// the namespace, or because a claim has just ended. Those have Events of their own.
func (l *Store) GoesWithClaim(id string, in *plan.Input, step []plan.Action) bool {
	if slices.ContainsFunc(step, func(action plan.Action) bool { return action.Verb == plan.DeleteNamespace }) {
		return true
	}
	r := in.Rules.Get(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	return r != nil && r.ServesApplications() && claimCount(in.Namespace) < l.results[in.Key()].claims
}

func claimCount(ns *plan.Namespace) int {
	if ns == nil || ns.Record == nil {
		return 0
	}
	return len(ns.Record.Claims)
}
