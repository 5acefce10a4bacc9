// Package feed keeps a trimmed copy of one narrow slice of the cluster.
//
// It stands in for an informer because Berth needs four things that informers
// lack: to see its own writes at once, to read afresh on demand, to tell
// "cannot read" from "absent", and to trim each page of a list as it arrives.
package feed

import (
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Source says which objects a Feed follows.
type Source struct {
	// What names them in messages.
	What    string
	NewList func() client.ObjectList
	// Namespace, Labels and Name each narrow the objects if they are set.
	Namespace, Labels, Name string
	// Cached lets the API server answer a list from its cache, which is cheap
	// and may lag.
	Cached bool
}

// Handlers say what a Feed keeps and whom it tells. Only Trim is required.
type Handlers[O client.Object, T any] struct {
	// Trim makes the value to keep. Values are never changed afterwards.
	Trim func(O) *T
	// Index gives the terms under which Lookup finds a value.
	Index func(*T) []string
	// Witness sees each state that is read, even one that is already outdated,
	// before the Feed shows it.
	Witness func(value *T, gone bool)
	// Changed is told of each change; before or after is nil for an addition or a deletion.
	Changed func(before, after *T)
	// QuietWrites keeps Put and Forget from calling Changed.
	QuietWrites bool
	// StateChanged is told when State has changed.
	StateChanged func()
}

// Feed holds the values. Its methods are safe for concurrent use.
type Feed[O client.Object, T any] struct {
	client   client.WithWatch
	source   Source
	handlers Handlers[O, T]

	// listing lets one list run at a time.
	listing sync.Mutex

	mu    sync.RWMutex
	items map[types.NamespacedName]item[T]
	index map[string][]types.NamespacedName
	// version is how far the items are known to be complete.
	version uint64
	// writes counts changes, so that a list can tell which came while it ran.
	writes uint64
	state  State
}

type item[T any] struct {
	value          *T
	version, write uint64
}

type change[T any] struct{ before, after *T }

// State says how far a Feed can be trusted.
type State struct {
	// Listed is false until the first list has succeeded.
	Listed bool
	// Err is why the objects cannot be read. Those that were listed stay.
	Err error
}

// Answered reports whether the first attempt to read is over.
func (s State) Answered() bool { return s.Listed || s.Err != nil }

// New makes an empty Feed.
func New[O client.Object, T any](c client.WithWatch, source Source, handlers Handlers[O, T]) *Feed[O, T] {
	return &Feed[O, T]{
		client: c, source: source, handlers: handlers,
		items: map[types.NamespacedName]item[T]{}, index: map[string][]types.NamespacedName{},
	}
}

// State says how far the Feed can be trusted.
func (f *Feed[O, T]) State() State {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.state
}

// Get returns one value, or nil.
func (f *Feed[O, T]) Get(namespace, name string) *T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.items[types.NamespacedName{Namespace: namespace, Name: name}].value
}

// All returns every value, in no order.
func (f *Feed[O, T]) All() []*T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	values := make([]*T, 0, len(f.items))
	for _, it := range f.items {
		values = append(values, it.value)
	}
	return values
}

// Lookup returns the values that are indexed under a term, in no order.
func (f *Feed[O, T]) Lookup(term string) []*T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var values []*T
	for _, key := range f.index[term] {
		values = append(values, f.items[key].value)
	}
	return values
}

// Put shows an object that a write or a read has returned, unless the Feed
// already knows of a later state.
func (f *Feed[O, T]) Put(object O) {
	key, version, value := client.ObjectKeyFromObject(object), Version(object.GetResourceVersion()), f.handlers.Trim(object)
	var c change[T]
	f.mu.Lock()
	if version > f.version && version > f.items[key].version {
		c = f.set(key, value, version)
	}
	f.mu.Unlock()
	if !f.handlers.QuietWrites {
		f.tell(c)
	}
}

// Forget drops an object that was found deleted, unless it has changed since resourceVersion.
func (f *Feed[O, T]) Forget(namespace, name, resourceVersion string) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	var c change[T]
	f.mu.Lock()
	if f.items[key].version == Version(resourceVersion) {
		c = f.set(key, nil, 0)
	}
	f.mu.Unlock()
	if !f.handlers.QuietWrites {
		f.tell(c)
	}
}

// Version orders the resource versions of one kind.
func Version(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// set stores a value, or removes the key for nil. The caller holds mu.
func (f *Feed[O, T]) set(key types.NamespacedName, value *T, version uint64) change[T] {
	before := f.items[key].value
	f.writes++
	if value == nil {
		delete(f.items, key)
	} else {
		f.items[key] = item[T]{value: value, version: version, write: f.writes}
	}
	if old, terms := f.terms(before), f.terms(value); !slices.Equal(old, terms) {
		for _, term := range old {
			if f.index[term] = slices.DeleteFunc(f.index[term], func(k types.NamespacedName) bool { return k == key }); len(f.index[term]) == 0 {
				delete(f.index, term)
			}
		}
		for _, term := range terms {
			f.index[term] = append(f.index[term], key)
		}
	}
	return change[T]{before, value}
}

func (f *Feed[O, T]) terms(value *T) []string {
	if value == nil || f.handlers.Index == nil {
		return nil
	}
	return f.handlers.Index(value)
}

func (f *Feed[O, T]) witness(value *T, gone bool) {
	if f.handlers.Witness != nil {
		f.handlers.Witness(value, gone)
	}
}

func (f *Feed[O, T]) tell(changes ...change[T]) {
	for _, c := range changes {
		if f.handlers.Changed != nil && c.before != c.after {
			f.handlers.Changed(c.before, c.after)
		}
	}
}

func (f *Feed[O, T]) setState(update func(*State)) {
	f.mu.Lock()
	before := f.state
	update(&f.state)
	changed := before.Listed != f.state.Listed || (before.Err == nil) != (f.state.Err == nil)
	f.mu.Unlock()
	if changed && f.handlers.StateChanged != nil {
		f.handlers.StateChanged()
	}
}
