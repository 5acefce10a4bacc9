package results

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// Store holds each namespace's last report. Its methods are safe for concurrent use.
type Store struct {
	mu       sync.Mutex
	results  map[plan.Key]result
	writes   map[string]time.Time
	removals map[string]removals
	listener func(id string)
	// awaited held up the last Tally. While it still does, there is no need to look at the rest.
	awaited plan.Key
}

type result struct {
	// revision is that of the rules which the namespace was planned with.
	revision uint64
	copies   []seed.CopyStatus
	// unremoved are the entries of copies whose rule was already gone.
	unremoved []seed.CopyStatus
	// claims is how many claims the namespace had then.
	claims int
}

// NewStore makes an empty Ledger.
func NewStore() *Store {
	return &Store{
		results: map[plan.Key]result{}, writes: map[string]time.Time{}, removals: map[string]removals{},
		listener: func(string) {},
	}
}

// OnChange registers the one listener for rules whose tally may have changed. It must not block.
// It is told at once of removals, made or failed, since their rules may be gone.
func (l *Store) OnChange(listener func(id string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listener = listener
	for id := range l.removals {
		listener(id)
	}
	for _, reported := range l.results {
		for _, c := range reported.unremoved {
			listener(c.Rule)
		}
	}
}

// Record replaces what is known of an Input's namespace.
func (l *Store) Record(in *plan.Input, copies []seed.CopyStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.results[in.Key()].copies
	unremoved := failedRemovals(in.Rules, copies)
	for _, c := range unremoved {
		if !slices.Contains(l.results[in.Key()].unremoved, c) {
			l.listener(c.Rule)
		}
	}
	if in.Namespace.Live() {
		l.results[in.Key()] = result{revision: in.Rules.Revision, copies: copies, unremoved: unremoved, claims: claimCount(in.Namespace)}
	} else {
		delete(l.results, in.Key())
	}
	if slices.Equal(before, copies) {
		return
	}
	for _, c := range slices.Concat(before, copies) {
		if slices.Contains(before, c) != slices.Contains(copies, c) {
			l.listener(c.Rule)
		}
	}
}

// failedRemovals are the failures of rules that no longer exist.
func failedRemovals(rules *rule.Snapshot, copies []seed.CopyStatus) []seed.CopyStatus {
	var failed []seed.CopyStatus
	for _, c := range copies {
		if c.State == seed.Failed && rules.Get(c.Rule) == nil {
			failed = append(failed, c)
		}
	}
	return failed
}

// RecordWrite notes that a copy of a rule was written.
func (l *Store) RecordWrite(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes[id] = time.Now()
	l.listener(id)
}

// LastWrite is when this process last wrote a copy of a rule, or zero.
func (l *Store) LastWrite(id string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes[id]
}

// Forget drops a rule that is gone.
func (l *Store) Forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.writes, id)
}

// Cluster is the namespaces that exist.
type Cluster interface {
	Namespaces() iter.Seq2[plan.Key, *plan.Namespace]
	Namespace(key plan.Key) *plan.Namespace
}

// Tally is nil until each live namespace has reported on the rule as it now is.
func (l *Store) Tally(r *rule.Rule, cluster Cluster) *Tally {
	l.mu.Lock()
	awaited, behind := l.awaited, l.results[l.awaited].revision < r.Revision
	l.mu.Unlock()
	if behind && cluster.Namespace(awaited).Live() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var tally Tally
	for key, ns := range cluster.Namespaces() {
		if !ns.Live() {
			continue
		}
		reported := l.results[key]
		if reported.revision < r.Revision {
			l.awaited = key
			return nil
		}
		for _, c := range reported.copies {
			if c.Rule == r.ID {
				tally.Add(ns.Name, c)
			}
		}
	}
	return &tally
}

// Unremoved has the namespaces from which the copy of a rule that is gone cannot be removed.
func (l *Store) Unremoved(id string) *Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	var tally Tally
	for key, reported := range l.results {
		for _, c := range reported.unremoved {
			if c.Rule == id {
				tally.Add(key.Namespace, c)
			}
		}
	}
	return &tally
}
