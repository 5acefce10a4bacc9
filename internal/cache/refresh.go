package cache

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

const (
	// maxSingleReads is how many changed objects Refresh reads one by one. For more, it lists them all.
	maxSingleReads = 50
	// Up to fewReads cost less than a wait for the watch, which ends after watchPatience with no news.
	fewReads      = 3
	watchPatience = 200 * time.Millisecond
)

// Refresh returns once the Cache shows every change made before the call.
func (f *Cache[O, T]) Refresh(ctx context.Context) error {
	f.listing.Lock()
	defer f.listing.Unlock()
	if !f.State().Listed {
		return fmt.Errorf("%s have not been read yet", f.source.Description)
	}
	_, err := f.list(func() (listResult[T], error) {
		if f.source.MetadataKind.Empty() {
			return f.fetch(ctx, false)
		}
		return f.fetchChanged(ctx)
	})
	return err
}

// fetchChanged is as current as fetch, since an object with the same resource version is the same object.
func (f *Cache[O, T]) fetchChanged(ctx context.Context) (listResult[T], error) {
	listed := listResult[T]{items: map[types.NamespacedName]item[T]{}}
	missing := map[types.NamespacedName]version{}
	err := kube.ReadPages(ctx, false, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		page := kube.NewMetadataList(f.source.MetadataKind)
		if err := f.client.List(ctx, page, f.listOptions(options)); err != nil {
			return "", err
		}
		listed.version = version(page.ResourceVersion)
		for i := range page.Items {
			missing[client.ObjectKeyFromObject(&page.Items[i])] = versionOf(&page.Items[i])
		}
		return page.Continue, nil
	})
	if err != nil {
		return listed, err
	}
	f.awaitWatch(ctx, listed, missing)
	if len(missing) > maxSingleReads {
		return f.fetch(ctx, false)
	}
	for key := range missing {
		page, err := f.listOne(ctx, key)
		if err != nil {
			return listed, err
		}
		if err := f.addPage(listed.items, page); err != nil {
			return listed, err
		}
	}
	return listed, checkComparable(listed.version)
}

// awaitWatch moves each object from missing to listed once the Cache has it, as listed or as it has become since.
// While many are being written, the watch is usually only moments behind. It returns when that brings no more.
func (f *Cache[O, T]) awaitWatch(ctx context.Context, listed listResult[T], missing map[types.NamespacedName]version) {
	for lastProgress := time.Now(); ; {
		for key, wanted := range missing {
			if stored := f.item(key); stored.version == wanted || stored.version.after(listed.version) {
				listed.items[key], lastProgress = stored, time.Now()
				delete(missing, key)
			}
		}
		if len(missing) <= fewReads || time.Since(lastProgress) > watchPatience || !Sleep(ctx, watchPatience/20) {
			return
		}
	}
}

// listOne needs no right to get.
func (f *Cache[O, T]) listOne(ctx context.Context, key types.NamespacedName) (client.ObjectList, error) {
	page := f.source.NewList()
	return page, f.client.List(ctx, page, client.InNamespace(key.Namespace), client.MatchingFields{metav1.ObjectNameField: key.Name})
}

// Retrim reads one object again, for a Trim that would now keep more of it, or less. It calls no other handler.
// It does nothing if the object is gone, or if the Cache has a later state by then.
func (f *Cache[O, T]) Retrim(ctx context.Context, namespace, name string) error {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	page, err := f.listOne(ctx, key)
	if err != nil {
		return fmt.Errorf("cannot read %s among %s: %w", name, f.source.Description, err)
	}
	return meta.EachListItem(page, func(each runtime.Object) error {
		object, ok := each.(O)
		if !ok {
			return fmt.Errorf("the list holds a %T", each)
		}
		value := f.handlers.Trim(object)
		f.mu.Lock()
		defer f.mu.Unlock()
		if stored, exists := f.items[key]; exists && !stored.version.after(versionOf(object)) {
			f.store(key, value, versionOf(object))
		}
		return nil
	})
}
