package feed

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	minPause = 100 * time.Millisecond
	maxPause = 10 * time.Second
	// watchLife bounds how long a watch can be deaf, or outlive a withdrawn right.
	watchLife   = 5 * time.Minute
	listTimeout = 2 * time.Minute
	// patience is how many lists may fail, other than by a refusal, before the
	// objects count as unreadable. A new CRD takes a moment to be served.
	patience = 5
)

// Run follows the objects until ctx ends. It lists them again after any fault,
// and every resync if that is not zero.
func (f *Feed[O, T]) Run(ctx context.Context, resync time.Duration) {
	pause, failures := minPause, 0
	for ctx.Err() == nil {
		started := time.Now()
		resourceVersion, err := f.relist(ctx)
		if err == nil {
			failures = 0
			f.setState(func(s *State) { *s = State{Listed: true} })
			err = f.follow(ctx, resourceVersion, resync)
		} else if failures++; ctx.Err() == nil && (apierrors.IsForbidden(err) || failures >= patience && !f.State().Listed) {
			f.setState(func(s *State) { s.Err = err })
		}
		if err == nil || time.Since(started) > maxPause {
			pause = minPause
		}
		if log := logr.FromContextOrDiscard(ctx); err != nil && ctx.Err() == nil {
			if apierrors.IsForbidden(err) || pause >= time.Second {
				log.Error(err, "Cannot read from the cluster; going on with what was last seen")
			} else {
				log.V(1).Info("Reading again", "cause", err.Error())
			}
		}
		sleep(ctx, wait.Jitter(pause, 0.2))
		pause = min(2*pause, maxPause)
	}
}

// Reset empties a Feed that no longer runs.
func (f *Feed[O, T]) Reset() {
	f.listing.Lock()
	defer f.listing.Unlock()
	f.setState(func(s *State) { *s = State{} })
	var changes []change[T]
	f.mu.Lock()
	for key, it := range f.items {
		f.witness(it.value, true)
		changes = append(changes, f.set(key, nil, 0))
	}
	f.version = 0
	f.mu.Unlock()
	f.tell(changes...)
}

func (f *Feed[O, T]) relist(ctx context.Context) (string, error) {
	f.listing.Lock()
	defer f.listing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return f.list(ctx, f.source.Cached && !f.State().Listed)
}

// follow watches until it is time to list again.
func (f *Feed[O, T]) follow(ctx context.Context, resourceVersion string, resync time.Duration) error {
	if resync > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait.Jitter(resync, 0.1))
		defer cancel()
	}
	for ctx.Err() == nil {
		// A busy API server ends watches that fall behind, so the next one follows closely.
		earliest := time.Now().Add(minPause)
		if err := f.watch(ctx, &resourceVersion); err != nil && ctx.Err() == nil {
			return fmt.Errorf("cannot watch %s: %w", f.source.What, err)
		}
		sleep(ctx, time.Until(earliest))
	}
	return nil
}

func (f *Feed[O, T]) watch(ctx context.Context, resourceVersion *string) error {
	life := wait.Jitter(watchLife, 0.5)
	ctx, cancel := context.WithTimeout(ctx, life+maxPause)
	defer cancel()
	watcher, err := f.client.Watch(ctx, f.source.NewList(), f.options(metav1.ListOptions{
		ResourceVersion: *resourceVersion, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(life.Seconds())),
	}))
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(O)
		if event.Type == watch.Error || !ok {
			return apierrors.FromObject(event.Object)
		}
		*resourceVersion = object.GetResourceVersion()
		if event.Type != watch.Bookmark {
			f.apply(object, event.Type == watch.Deleted)
		}
	}
	return nil
}

func (f *Feed[O, T]) apply(object O, gone bool) {
	key, version, value := client.ObjectKeyFromObject(object), Version(object.GetResourceVersion()), f.handlers.Trim(object)
	var c change[T]
	f.mu.Lock()
	f.witness(value, gone)
	if version > f.version {
		f.version = version
		if held := f.items[key].version; gone && held <= version {
			c = f.set(key, nil, 0)
		} else if held < version {
			c = f.set(key, value, version)
		}
	}
	f.mu.Unlock()
	f.tell(c)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
