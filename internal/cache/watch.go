package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// heartbeatTimeout takes the place of the Reflector's five to ten minutes, for a Source with Heartbeat.
	heartbeatTimeout = 6 * time.Second
	// watchOverdue is how long after its timeout a watch counts as dead.
	watchOverdue = 5 * time.Second
	// A watch works once it has brought an event, or has stayed open for watchProbation.
	watchProbation = time.Second
)

var errWatchEnded = errors.New("the API server has ended the watch, and it cannot be resumed")

// watchUntilResync has client-go's Reflector open one watch after another, until it cannot go on or it is time to list again.
func (f *Cache[O, T]) watchUntilResync(ctx context.Context, from version, resync time.Duration) error {
	if resync > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait.Jitter(resync, 0.1))
		defer cancel()
	}
	w := &watcher[O, T]{cache: f, from: from, endWatch: func() {}}
	defer func() { w.endWatch() }()
	source := toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}, w)
	reflector := toolscache.NewReflectorWithOptions(source, nil, w, toolscache.ReflectorOptions{
		Name: f.source.Description, Backoff: &wait.Backoff{Duration: minBackoff, Cap: maxBackoff, Factor: 2, Steps: math.MaxInt},
	})

	// Run logs the errors that matter.
	err := reflector.ListAndWatchWithContext(logr.NewContext(ctx, logr.Discard()))
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(err, errWatchEnded)
}

// watcher is both the source and the store of a Reflector. The Cache has made the list
// itself, since it pages by size and has to be able to list again while a watch runs.
type watcher[O client.Object, T any] struct {
	cache *Cache[O, T]
	from  version
	// endWatch releases the latest watch. hasWorked says that it has brought an event.
	endWatch  func()
	hasWorked bool
}

// IsWatchListSemanticsUnSupported has the Reflector start with a list.
func (w *watcher[O, T]) IsWatchListSemanticsUnSupported() bool { return true }

func (w *watcher[O, T]) list(context.Context, metav1.ListOptions) (runtime.Object, error) {
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: string(w.from)}}, nil
}

func (w *watcher[O, T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	f := w.cache
	w.endWatch()
	f.noteUnhealthy(nil)
	if f.source.Heartbeat {
		options.TimeoutSeconds = new(int64(heartbeatTimeout.Seconds()))
	}
	// The server should end the watch. This is for a connection that has died silently.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+watchOverdue)
	opened, err := f.client.Watch(ctx, f.source.NewList(), f.listOptions(options))
	if err != nil {
		cancel()
		err = fmt.Errorf("cannot watch %s: %w", f.source.Description, err)
		f.recordError(err, 0)
		return nil, err
	}
	probation := time.AfterFunc(watchProbation, f.noteWatchWorks)
	w.hasWorked, w.endWatch = false, func() {
		probation.Stop()
		cancel()
	}
	return opened, nil
}

// The rest is toolscache.ReflectorStore, whose methods take any object.

func (w *watcher[O, T]) Add(object any) error        { return w.apply(object, false) }
func (w *watcher[O, T]) Update(object any) error     { return w.apply(object, false) }
func (w *watcher[O, T]) Delete(object any) error     { return w.apply(object, true) }
func (w *watcher[O, T]) Replace([]any, string) error { return nil }
func (w *watcher[O, T]) Resync() error               { return nil }

func (w *watcher[O, T]) apply(object any, deleted bool) error {
	w.cache.applyEvent(object.(O), deleted)
	if !w.hasWorked {
		w.hasWorked = true
		w.cache.noteWatchWorks()
	}
	return nil
}

func (f *Cache[O, T]) applyEvent(object O, deleted bool) {
	key, eventVersion := client.ObjectKeyFromObject(object), versionOf(object)
	value := f.handlers.Trim(object)

	var c change[T]
	f.mu.Lock()
	f.seen(value, deleted)
	// A Refresh may have brought a later state of all items, and a Put one of this item.
	if eventVersion.after(f.version) {
		f.version = eventVersion
		switch storedVersion := f.items[key].version; {
		case deleted && !storedVersion.after(eventVersion):
			c = f.remove(key)
		case eventVersion.after(storedVersion):
			c = f.store(key, value, eventVersion)
		}
	}
	f.mu.Unlock()
	f.notify(c)
}
