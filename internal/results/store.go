package results

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Store holds the result of each namespace's last reconcile. Its methods are safe for concurrent use.
type Store struct {
	mu      sync.Mutex
	results map[plan.Key]result
	// lastWrites and removals are keyed by rule ID.
	lastWrites map[string]time.Time
	removals   map[string]removalBatch
	listener   func(id string)
	// lagging has, by rule ID, the namespace whose result was too old for the last Tally. While it still is, Tally skips the others.
	lagging map[string]plan.Key
}

type result struct {
	// revision is the revision of the rules that the namespace was planned with.
	revision uint64
	copies   []seed.CopyStatus
	// unremoved are the copies that could not be removed after their rule was deleted.
	unremoved []seed.CopyStatus
	// claims is how many claims the namespace had.
	claims int
	// heldUp says why no newer result is to be expected soon, or is empty.
	heldUp string
}

// NewStore makes an empty Store.
func NewStore() *Store {
	return &Store{
		results:    map[plan.Key]result{},
		lastWrites: map[string]time.Time{},
		removals:   map[string]removalBatch{},
		lagging:    map[string]plan.Key{},
		listener:   func(string) {},
	}
}

// OnChange registers the one listener for rules whose tally may have changed. It must not block.
// It is called at once for each rule with unreported or failed removals, since nothing else enqueues a deleted rule.
func (s *Store) OnChange(listener func(id string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener = listener
	for id := range s.removals {
		listener(id)
	}
	for _, reported := range s.results {
		for _, c := range reported.unremoved {
			listener(c.Rule)
		}
	}
}

// Record replaces the result of an Input's namespace, and calls the listener for each rule whose copy has changed state.
func (s *Store) Record(in *plan.Input, copies []seed.CopyStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := in.Key()
	previous := s.results[key]
	unremoved := failedRemovals(in.Rules, copies)
	for _, c := range unremoved {
		if !slices.Contains(previous.unremoved, c) {
			s.listener(c.Rule)
		}
	}
	if in.Namespace.Live() && in.Cluster.Outage == nil {
		s.results[key] = result{revision: in.Rules.Revision, copies: copies, unremoved: unremoved, claims: claimCount(in.Namespace)}
	} else {
		delete(s.results, key)
	}
	before := previous.copies
	if slices.Equal(before, copies) {
		return
	}
	for _, c := range slices.Concat(before, copies) {
		if slices.Contains(before, c) != slices.Contains(copies, c) {
			s.listener(c.Rule)
		}
	}
}

// RecordHeldUp notes why a namespace cannot be reconciled for now. Until its next result, each rule that waits for it counts it as failed.
func (s *Store) RecordHeldUp(key plan.Key, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reported := s.results[key]
	reported.heldUp = why
	s.results[key] = reported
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
func (s *Store) RecordWrite(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastWrites[id] = time.Now()
	s.listener(id)
}

// LastWrite is when this process last wrote a copy of a rule, or zero.
func (s *Store) LastWrite(id string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastWrites[id]
}

// Forget drops a rule that is gone.
func (s *Store) Forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.lastWrites, id)
	delete(s.lagging, id)
}

// Cluster is the namespaces that exist.
type Cluster interface {
	Namespaces() iter.Seq2[plan.Key, *plan.Namespace]
	Namespace(key plan.Key) *plan.Namespace
	// MayTarget is false only if a rule gives the namespace no copy.
	MayTarget(r *rule.Rule, cluster string, ns *plan.Namespace) bool
	IsConnected(cluster string) bool
	// UnavailableClusters are those of a rule's clusters that Namespaces leaves out.
	UnavailableClusters(r *rule.Rule) (outages []string, connecting bool)
}

// Tally counts a rule's copies. It returns nil until each live namespace that the
// rule may target, or did, has been reconciled with the rule's current revision, or is held up.
func (s *Store) Tally(r *rule.Rule, cluster Cluster) *Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	isOutdated := func(key plan.Key, ns *plan.Namespace) bool {
		reported := s.results[key]
		if !ns.Live() || reported.revision >= r.Revision {
			return false
		}
		wasTarget := slices.ContainsFunc(reported.copies, func(c seed.CopyStatus) bool { return c.Rule == r.ID })
		return wasTarget || cluster.MayTarget(r, key.Cluster, ns)
	}
	outages, connecting := cluster.UnavailableClusters(r)
	key := s.lagging[r.ID]
	stillLags := s.results[key].heldUp == "" && cluster.IsConnected(key.Cluster) && isOutdated(key, cluster.Namespace(key))
	if connecting || stillLags {
		return nil
	}
	tally := Tally{Outages: outages}
	for key, ns := range cluster.Namespaces() {
		reported := s.results[key]
		switch outdated := isOutdated(key, ns); {
		case outdated && reported.heldUp == "":
			s.lagging[r.ID] = key
			return nil
		case outdated:
			tally.Add(key, seed.CopyStatus{Rule: r.ID, State: seed.Failed, Reason: v1alpha1.ReasonWriteFailed, Message: reported.heldUp})
		case ns.Live() && reported.revision >= r.Revision:
			for _, c := range reported.copies {
				if c.Rule == r.ID {
					tally.Add(key, c)
				}
			}
		}
	}
	return &tally
}

// FailedRemovals counts the namespaces from which a deleted rule's copy cannot be removed.
func (s *Store) FailedRemovals(id string) *Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tally Tally
	for key, reported := range s.results {
		for _, c := range reported.unremoved {
			if c.Rule == id {
				tally.Add(key, c)
			}
		}
	}
	return &tally
}
