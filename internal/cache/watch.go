package cache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// watchTimeout bounds how long a watch can stay silently broken, or outlive a withdrawn right.
	watchTimeout = 5 * time.Minute
	// heartbeatTimeout takes its place for a Source with Heartbeat.
	heartbeatTimeout = 6 * time.Second
	// watchOverdue is how long after its timeout a watch counts as dead.
	watchOverdue = 5 * time.Second
	// A watch works once it has brought an event, or has stayed open for watchProbation.
	watchProbation = time.Second
	listTimeout    = 2 * time.Minute
	// maxFirstListFailures is how many first lists may fail, other than by a 403, before
	// the objects count as unreadable. A new CRD takes a moment to be served.
	maxFirstListFailures = 5
)

// Run follows the objects until ctx ends. It lists them again after any error, and every resync if that is not zero.
func (f *Cache[O, T]) Run(ctx context.Context, resync time.Duration) {
	defer f.updateState(f.stopTroubleClock)
	backoff, failedLists := minBackoff, 0
	for ctx.Err() == nil {
		started := time.Now()
		f.noteTrouble(nil)
		listedAt, err := f.relist(ctx)
		if err == nil {
			failedLists = 0
			f.noteListed()
			err = f.watchUntilResync(ctx, listedAt, resync)
		} else {
			failedLists++
		}
		if err != nil && ctx.Err() == nil {
			f.recordError(err, failedLists)
			logReadError(ctx, err, backoff)
		}

		if err == nil || time.Since(started) > maxBackoff {
			backoff = minBackoff
		}
		Sleep(ctx, wait.Jitter(backoff, 0.2))
		backoff = min(2*backoff, maxBackoff)
	}
}

// recordError makes the objects unreadable at once if waiting would not help. Any other error has to last.
func (f *Cache[O, T]) recordError(err error, failedLists int) {
	// A watch that has fallen too far behind is routine, and the next list cures it.
	if apierrors.IsResourceExpired(err) {
		return
	}
	f.noteTrouble(err)
	_, notServed := errors.AsType[*kube.KindError](err)
	f.updateState(func() {
		if apierrors.IsForbidden(err) || notServed || !f.state.Answered() && failedLists >= maxFirstListFailures {
			f.state.Err = err
		}
	})
}

// logReadError keeps the first few failures at the debug level, since watches end all the time.
func logReadError(ctx context.Context, err error, backoff time.Duration) {
	log := logr.FromContextOrDiscard(ctx)
	// The status of its template tells of a kind that is not served.
	_, notServed := errors.AsType[*kube.KindError](err)
	if !notServed && (apierrors.IsForbidden(err) || backoff >= time.Second) {
		log.Error(err, "Cannot read from the cluster; going on with what was last seen")
	} else {
		log.V(1).Info("Reading again", "cause", err.Error())
	}
}

// Reset empties a Cache that no longer runs.
func (f *Cache[O, T]) Reset() {
	f.listing.Lock()
	defer f.listing.Unlock()
	f.updateState(func() { f.state = State{} })

	var changes []change[T]
	f.mu.Lock()
	for key, stored := range f.items {
		f.seen(stored.value, true)
		changes = append(changes, f.remove(key))
	}
	f.version = ""
	f.mu.Unlock()
	f.notify(changes...)
}

func (f *Cache[O, T]) relist(ctx context.Context) (version, error) {
	f.listing.Lock()
	defer f.listing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	fromCache := f.source.ListFromCache && !f.State().Listed
	return f.list(func() (listResult[T], error) { return f.fetch(ctx, fromCache) })
}

// watchUntilResync opens one watch after another, until one fails or it is time to list again.
func (f *Cache[O, T]) watchUntilResync(ctx context.Context, from version, resync time.Duration) error {
	if resync > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait.Jitter(resync, 0.1))
		defer cancel()
	}
	for ctx.Err() == nil {
		// A busy API server ends watches that fall behind, so the next one follows closely.
		earliestNext := time.Now().Add(minBackoff)
		reached, err := f.watch(ctx, from)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("cannot watch %s: %w", f.source.Description, err)
		}
		from = reached
		Sleep(ctx, time.Until(earliestNext))
	}
	return nil
}

// watch applies events until the server ends the watch, and returns the version that it has reached.
func (f *Cache[O, T]) watch(ctx context.Context, from version) (version, error) {
	timeout := wait.Jitter(watchTimeout, 0.5)
	if f.source.Heartbeat {
		timeout = heartbeatTimeout
	}
	f.noteTrouble(nil)
	// The server should end the watch. This is for a connection that has died silently.
	ctx, cancel := context.WithTimeout(ctx, timeout+watchOverdue)
	defer cancel()
	watcher, err := f.client.Watch(ctx, f.source.NewList(), f.listOptions(metav1.ListOptions{
		ResourceVersion: string(from), AllowWatchBookmarks: true, TimeoutSeconds: new(int64(timeout.Seconds())),
	}))
	if err != nil {
		return from, err
	}
	defer watcher.Stop()

	reached := from
	probationOver := time.After(watchProbation)
	for {
		select {
		case <-probationOver:
		case event, open := <-watcher.ResultChan():
			if !open || ctx.Err() != nil {
				return reached, nil
			}
			object, ok := event.Object.(O)
			if event.Type == watch.Error || !ok {
				return reached, apierrors.FromObject(event.Object)
			}
			reached = versionOf(object)
			if event.Type != watch.Bookmark {
				f.applyEvent(object, event.Type == watch.Deleted)
			}
		}
		if probationOver != nil {
			probationOver = nil
			f.noteWatchWorks()
		}
	}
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
