package cache

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-dev/berth/internal/kube"
)

const (
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 10 * time.Second
	listTimeout = 2 * time.Minute
	// maxFirstListFailures is how many first lists may fail, other than by a 403, before
	// the objects count as unreadable. A new CRD takes a moment to be served.
	maxFirstListFailures = 5
)

// Run follows the objects until ctx ends. It lists them again after any error, and every resync if that is not zero.
func (f *Cache[O, T]) Run(ctx context.Context, resync time.Duration) {
	defer f.updateState(f.stopUnhealthyTimer)
	backoff, failedLists := minBackoff, 0
	for ctx.Err() == nil {
		started := time.Now()
		f.noteUnhealthy(nil)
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
	if apierrors.IsResourceExpired(err) || errors.Is(err, errWatchEnded) {
		return
	}
	f.noteUnhealthy(err)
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
