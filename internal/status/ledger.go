package status

import (
	"slices"
	"sync"
	"time"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Ledger holds each namespace's last report. Its methods are safe for concurrent use.
type Ledger struct {
	mu       sync.Mutex
	reports  map[string]report
	writes   map[string]time.Time
	removals map[string]removals
	listener func(id string)
	// awaited held up the last Tally. While it still does, there is no need to look at the rest.
	awaited string
}

type report struct {
	// revision is that of the rules which the namespace was planned with.
	revision uint64
	copies   []plan.Copy
	// unremoved are the entries of copies whose rule was already gone.
	unremoved []plan.Copy
	// claims is how many claims the namespace had then.
	claims int
}

// NewLedger makes an empty Ledger.
func NewLedger() *Ledger {
	return &Ledger{
		reports: map[string]report{}, writes: map[string]time.Time{}, removals: map[string]removals{},
		listener: func(string) {},
	}
}

// OnChange registers the one listener for rules whose tally may have changed. It must not block.
// It is told at once of removals, made or failed, since their rules may be gone.
func (l *Ledger) OnChange(listener func(id string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listener = listener
	for id := range l.removals {
		listener(id)
	}
	for _, reported := range l.reports {
		for _, c := range reported.unremoved {
			listener(c.Rule)
		}
	}
}

// Report replaces what is known of an Input's namespace.
func (l *Ledger) Report(in *plan.Input, copies []plan.Copy) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.reports[in.Name].copies
	unremoved := failedRemovals(in.Rules, copies)
	for _, c := range unremoved {
		if !slices.Contains(l.reports[in.Name].unremoved, c) {
			l.listener(c.Rule)
		}
	}
	if in.Namespace.Live() {
		l.reports[in.Name] = report{revision: in.Rules.Revision, copies: copies, unremoved: unremoved, claims: claimCount(in.Namespace)}
	} else {
		delete(l.reports, in.Name)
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
func failedRemovals(rules *rule.Set, copies []plan.Copy) []plan.Copy {
	var failed []plan.Copy
	for _, c := range copies {
		if c.State == plan.Failed && rules.Get(c.Rule) == nil {
			failed = append(failed, c)
		}
	}
	return failed
}

// Wrote notes that a copy of a rule was written.
func (l *Ledger) Wrote(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes[id] = time.Now()
	l.listener(id)
}

// LastWrite is when this process last wrote a copy of a rule, or zero.
func (l *Ledger) LastWrite(id string) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes[id]
}

// Forget drops a rule that is gone.
func (l *Ledger) Forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.writes, id)
}

// Cluster is the namespaces that exist.
type Cluster interface {
	Namespaces() []*plan.Namespace
	Namespace(name string) *plan.Namespace
}

// Tally is nil until each live namespace has reported on the rule as it now is.
func (l *Ledger) Tally(r *rule.Rule, cluster Cluster) *Tally {
	l.mu.Lock()
	awaited, behind := l.awaited, l.reports[l.awaited].revision < r.Revision
	l.mu.Unlock()
	if behind && cluster.Namespace(awaited).Live() {
		return nil
	}
	namespaces := cluster.Namespaces()
	l.mu.Lock()
	defer l.mu.Unlock()
	var tally Tally
	for _, ns := range namespaces {
		if !ns.Live() {
			continue
		}
		reported := l.reports[ns.Name]
		if reported.revision < r.Revision {
			l.awaited = ns.Name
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
func (l *Ledger) Unremoved(id string) *Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	var tally Tally
	for namespace, reported := range l.reports {
		for _, c := range reported.unremoved {
			if c.Rule == id {
				tally.Add(namespace, c)
			}
		}
	}
	return &tally
}
