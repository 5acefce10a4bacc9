package feed

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pageSize bounds how many untrimmed objects are in memory at once.
const pageSize = 100

// Refresh returns once the Feed shows every change made before the call.
func (f *Feed[O, T]) Refresh(ctx context.Context) error {
	f.listing.Lock()
	defer f.listing.Unlock()
	if !f.State().Listed {
		return fmt.Errorf("%s have not been read yet", f.source.What)
	}
	_, err := f.list(ctx, false)
	return err
}

func (f *Feed[O, T]) options(raw metav1.ListOptions) *client.ListOptions {
	raw.LabelSelector = f.source.Labels
	if f.source.Name != "" {
		raw.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, f.source.Name).String()
	}
	return &client.ListOptions{Namespace: f.source.Namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

// list replaces the items and returns the version to watch from. The caller holds listing.
func (f *Feed[O, T]) list(ctx context.Context, cached bool) (string, error) {
	f.mu.RLock()
	versionBefore, writesBefore := f.version, f.writes
	f.mu.RUnlock()

	listed, resourceVersion, err := f.fetch(ctx, cached)
	if err != nil {
		return "", fmt.Errorf("cannot list %s: %w", f.source.What, err)
	}
	version := Version(resourceVersion)

	var changes []change[T]
	f.mu.Lock()
	// If the watch has overtaken the list, the items are the more current.
	if f.version <= version || f.version == versionBefore {
		overtaken := func(it item[T]) bool { return it.write > writesBefore && it.version > version }
		for key, it := range f.items {
			if _, exists := listed[key]; !exists && !overtaken(it) {
				f.witness(it.value, true)
				changes = append(changes, f.set(key, nil, 0))
			}
		}
		for key, it := range listed {
			if held := f.items[key]; held.version != it.version && !overtaken(held) {
				f.witness(it.value, false)
				changes = append(changes, f.set(key, it.value, it.version))
			}
		}
		f.version = version
	}
	f.mu.Unlock()
	f.tell(changes...)
	return resourceVersion, nil
}

func (f *Feed[O, T]) fetch(ctx context.Context, cached bool) (map[types.NamespacedName]item[T], string, error) {
	listed := map[types.NamespacedName]item[T]{}
	raw := metav1.ListOptions{Limit: pageSize}
	if cached {
		raw = metav1.ListOptions{ResourceVersion: "0"}
	}
	for {
		page := f.source.NewList()
		if err := f.client.List(ctx, page, f.options(raw)); err != nil {
			return nil, "", err
		}
		// Each item gets its own allocation, or one kept value would pin the page.
		err := meta.EachListItemWithAlloc(page, func(each runtime.Object) error {
			object, ok := each.(O)
			if !ok {
				return fmt.Errorf("the list holds a %T", each)
			}
			key, version := client.ObjectKeyFromObject(object), Version(object.GetResourceVersion())
			f.mu.RLock()
			it := f.items[key]
			f.mu.RUnlock()
			if it.version != version {
				it = item[T]{value: f.handlers.Trim(object), version: version}
			}
			listed[key] = it
			return nil
		})
		if raw.Continue = page.GetContinue(); err != nil || raw.Continue == "" {
			return listed, page.GetResourceVersion(), err
		}
	}
}
