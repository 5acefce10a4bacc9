package cache

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

func (f *Cache[O, T]) listOptions(raw metav1.ListOptions) *client.ListOptions {
	raw.LabelSelector, raw.FieldSelector = f.source.LabelSelector, f.source.FieldSelector
	if f.source.Name != "" {
		raw.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, f.source.Name).String()
	}
	return &client.ListOptions{Namespace: f.source.Namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

// listResult is the trimmed objects of all the pages of one list.
type listResult[T any] struct {
	items   map[types.NamespacedName]item[T]
	version version
}

// list replaces the items and returns the version to watch from. The caller holds listing.
func (f *Cache[O, T]) list(fetch func() (listResult[T], error)) (version, error) {
	f.mu.RLock()
	versionAtStart, changeCountAtStart := f.version, f.changeCount
	f.mu.RUnlock()

	listed, err := fetch()
	if err != nil {
		return "", fmt.Errorf("cannot list %s: %w", f.source.Description, err)
	}

	var changes []change[T]
	f.mu.Lock()
	// A list that is older than the items for another reason, such as a restore of etcd, still replaces them.
	watchOvertookList := f.version != versionAtStart && f.version.after(listed.version)
	if !watchOvertookList {
		changes = f.replaceItems(listed, changeCountAtStart)
	}
	f.mu.Unlock()
	f.notify(changes...)
	return listed.version, nil
}

// replaceItems makes the items equal to a list, but for those that were stored while
// it ran and are newer than it. The caller holds mu.
func (f *Cache[O, T]) replaceItems(listed listResult[T], changeCountAtStart uint64) []change[T] {
	isNewerThanList := func(stored item[T]) bool {
		return stored.storedAt > changeCountAtStart && stored.version.after(listed.version)
	}
	var changes []change[T]
	for key, stored := range f.items {
		if _, exists := listed.items[key]; !exists && !isNewerThanList(stored) {
			f.seen(stored.value, true)
			changes = append(changes, f.remove(key))
		}
	}
	for key, fresh := range listed.items {
		if stored := f.items[key]; stored.version != fresh.version && !isNewerThanList(stored) {
			f.seen(fresh.value, false)
			changes = append(changes, f.store(key, fresh.value, fresh.version))
		}
	}
	f.version = listed.version
	return changes
}

func (f *Cache[O, T]) fetch(ctx context.Context, fromCache bool) (listResult[T], error) {
	listed := listResult[T]{items: map[types.NamespacedName]item[T]{}}
	err := kube.ReadPages(ctx, fromCache, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		page := f.source.NewList()
		if err := f.client.List(ctx, page, f.listOptions(options)); err != nil {
			return "", err
		}
		f.noteProgress()
		listed.version = version(page.GetResourceVersion())
		return page.GetContinue(), f.addPage(listed.items, page)
	})
	if err != nil {
		return listed, err
	}
	return listed, checkComparable(listed.version)
}

// addPage trims the objects of a page. One that has not changed keeps its stored value.
func (f *Cache[O, T]) addPage(items map[types.NamespacedName]item[T], page client.ObjectList) error {
	// Each object gets its own allocation, or one kept value would keep the whole page in memory.
	return meta.EachListItemWithAlloc(page, func(each runtime.Object) error {
		object, ok := each.(O)
		if !ok {
			return fmt.Errorf("the list holds a %T", each)
		}
		key := client.ObjectKeyFromObject(object)
		stored := f.item(key)
		if stored.version != versionOf(object) {
			stored = item[T]{value: f.handlers.Trim(object), version: versionOf(object)}
		}
		items[key] = stored
		return nil
	})
}

func (f *Cache[O, T]) item(key types.NamespacedName) item[T] {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.items[key]
}
