// Package cache keeps a trimmed copy of one narrow slice of a cluster. client-go's Reflector follows the changes.
//
// It is no informer, for four reasons:
//
//   - Berth runs many watches of one kind, with different selectors, and starts and stops
//     them as rules come and go. controller-runtime's cache has one informer for a kind.
//   - It must list again on demand before a deletion. An informer cannot be made to.
//   - It must see its own writes at once. client-go's MutationCache does that for a
//     small number of recent writes, which does not suit a fan-out to thousands of namespaces.
//   - It must see each state of an Application before any reconcile can, even a state
//     that is outdated by then. An informer calls its handlers after it has updated its store.
package cache

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client is the part of a Kubernetes client that a Cache uses.
type Client interface {
	List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error
	Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error)
}

// Source says which objects a Cache follows.
type Source struct {
	// Description names them in messages.
	Description string
	NewList     func() client.ObjectList
	// Namespace, LabelSelector and Name each narrow the objects if they are set.
	Namespace, LabelSelector, Name string
	// FieldSelector narrows them too, unless Name is set.
	FieldSelector string
	// ListFromCache lets the API server answer the first list from its watch cache, which is cheap and may lag.
	ListFromCache bool
	// MetadataKind, if set, has Refresh list only the metadata of this kind, and then read the objects that have changed.
	MetadataKind schema.GroupVersionKind
	// Heartbeat renews the watch every few seconds, so that an API server which has stopped answering is noticed.
	Heartbeat bool
}

// Handlers say what a Cache keeps and whom it notifies. Only Trim is required.
type Handlers[O client.Object, T any] struct {
	// Trim makes the value to keep. Values are never changed afterwards.
	Trim func(O) *T
	// Index gives the keys under which ByIndex finds a value.
	Index func(*T) []string
	// Seen gets each state that a list or a watch brings, even an outdated one, before
	// the Cache shows it. It runs under the Cache's lock, so it must not call this Cache.
	Seen func(value *T, deleted bool)
	// Changed gets each change. before is nil for an addition, and after for a deletion.
	Changed func(before, after *T)
	// IgnoreOwnWrites keeps Put and Forget from calling Changed.
	IgnoreOwnWrites bool
	// StateChanged is called when State has changed.
	StateChanged func()
}

// Cache holds the values. Its methods are safe for concurrent use.
type Cache[O client.Object, T any] struct {
	client   Client
	source   Source
	handlers Handlers[O, T]

	// listing lets one list run at a time.
	listing sync.Mutex

	mu    sync.RWMutex
	items map[types.NamespacedName]item[T]
	index map[string][]types.NamespacedName
	// version is the resource version up to which the items are known to be complete.
	version version
	// changeCount lets a list tell which items were stored while it ran.
	changeCount uint64
	state       State
	unhealthy   unhealthy
}

type item[T any] struct {
	value   *T
	version version
	// storedAt is the changeCount of the change that stored the item.
	storedAt uint64
}

type change[T any] struct{ before, after *T }

// New makes an empty Cache.
func New[O client.Object, T any](c Client, source Source, handlers Handlers[O, T]) *Cache[O, T] {
	return &Cache[O, T]{
		client: c, source: source, handlers: handlers,
		items: map[types.NamespacedName]item[T]{}, index: map[string][]types.NamespacedName{},
	}
}

// Get returns one value, or nil.
func (f *Cache[O, T]) Get(namespace, name string) *T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.items[types.NamespacedName{Namespace: namespace, Name: name}].value
}

// All returns every value, in no order.
func (f *Cache[O, T]) All() []*T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	values := make([]*T, 0, len(f.items))
	for _, stored := range f.items {
		values = append(values, stored.value)
	}
	return values
}

// ByIndex returns the values that are indexed under a key, in no order.
func (f *Cache[O, T]) ByIndex(indexKey string) []*T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var values []*T
	for _, key := range f.index[indexKey] {
		values = append(values, f.items[key].value)
	}
	return values
}

// Put shows an object that a write or a read has returned, unless the Cache already knows of a later state.
func (f *Cache[O, T]) Put(object O) {
	key, objectVersion := client.ObjectKeyFromObject(object), versionOf(object)
	value := f.handlers.Trim(object)

	var c change[T]
	f.mu.Lock()
	if objectVersion.after(f.version) && objectVersion.after(f.items[key].version) {
		c = f.store(key, value, objectVersion)
	}
	f.mu.Unlock()
	if !f.handlers.IgnoreOwnWrites {
		f.notify(c)
	}
}

// Forget drops an object that was found deleted, unless it has changed since resourceVersion.
func (f *Cache[O, T]) Forget(namespace, name, resourceVersion string) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	var c change[T]
	f.mu.Lock()
	if f.items[key].version == version(resourceVersion) {
		c = f.remove(key)
	}
	f.mu.Unlock()
	if !f.handlers.IgnoreOwnWrites {
		f.notify(c)
	}
}

// store adds or replaces an item. The caller holds mu.
func (f *Cache[O, T]) store(key types.NamespacedName, value *T, v version) change[T] {
	before := f.items[key].value
	f.changeCount++
	f.items[key] = item[T]{value: value, version: v, storedAt: f.changeCount}
	f.reindex(key, before, value)
	return change[T]{before: before, after: value}
}

// remove drops an item, if there is one. The caller holds mu.
func (f *Cache[O, T]) remove(key types.NamespacedName) change[T] {
	before := f.items[key].value
	delete(f.items, key)
	f.reindex(key, before, nil)
	return change[T]{before: before}
}

func (f *Cache[O, T]) reindex(key types.NamespacedName, before, after *T) {
	oldKeys, newKeys := f.indexKeys(before), f.indexKeys(after)
	if slices.Equal(oldKeys, newKeys) {
		return
	}
	for _, indexKey := range oldKeys {
		f.index[indexKey] = slices.DeleteFunc(f.index[indexKey], func(k types.NamespacedName) bool { return k == key })
		if len(f.index[indexKey]) == 0 {
			delete(f.index, indexKey)
		}
	}
	for _, indexKey := range newKeys {
		f.index[indexKey] = append(f.index[indexKey], key)
	}
}

func (f *Cache[O, T]) indexKeys(value *T) []string {
	if value == nil || f.handlers.Index == nil {
		return nil
	}
	return f.handlers.Index(value)
}

func (f *Cache[O, T]) seen(value *T, deleted bool) {
	if f.handlers.Seen != nil {
		f.handlers.Seen(value, deleted)
	}
}

// notify calls Changed. The caller must not hold mu.
func (f *Cache[O, T]) notify(changes ...change[T]) {
	for _, c := range changes {
		if f.handlers.Changed != nil && c.before != c.after {
			f.handlers.Changed(c.before, c.after)
		}
	}
}
