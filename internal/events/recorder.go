// Package events sends Kubernetes Events.
package events

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

const (
	senders = 2
	// queueSize holds the Events of some thousand teardowns at once.
	queueSize = 16384
	// At shutdown, sending goes on until the queue has been empty for drainIdleTime, or for drainTimeout at most.
	drainIdleTime = 100 * time.Millisecond
	drainTimeout  = 500 * time.Millisecond
	sendTimeout   = 30 * time.Second
)

// Creator is the part of a Kubernetes client that a Recorder uses.
type Creator interface {
	Create(ctx context.Context, object client.Object, options ...client.CreateOption) error
}

// Recorder sends Events in the background, and logs each.
//
// It differs from client-go's recorder in that it emits a Warning only when that is
// new, drains its queue at shutdown, has a fixed number of senders rather than a
// goroutine for each Event, and needs no right to patch Events. client-go also merges
// Events that differ only in their note, unless the caller varies the action, the
// related object or the resource version.
type Recorder struct {
	client   Creator
	log      logr.Logger
	instance string
	queue    chan *eventsv1.Event
	serial   atomic.Uint32

	mu sync.Mutex
	// active has the Warnings that currently apply, by the key that SetWarnings got.
	active map[string]sets.Set[plan.Event]
	// refCounts has, by object, the number of keys under which each Warning is active.
	refCounts map[types.UID]map[plan.Event]int
}

// NewRecorder makes a Recorder, which sends once it is started.
func NewRecorder(c Creator, log logr.Logger) *Recorder {
	host, _ := os.Hostname()
	return &Recorder{
		client:    c,
		log:       log,
		instance:  cmp.Or(host, v1alpha1.ManagedByBerth),
		queue:     make(chan *eventsv1.Event, queueSize),
		active:    map[string]sets.Set[plan.Event]{},
		refCounts: map[types.UID]map[plan.Event]int{},
	}
}

// Emit logs the Events and queues them for sending. It never blocks.
func (r *Recorder) Emit(events ...plan.Event) {
	for _, planned := range events {
		event := r.newEvent(planned)
		object := strings.TrimPrefix(event.Regarding.Namespace+"/"+event.Regarding.Name, "/")
		// An Event about a Namespace that is stored inside it repeats another.
		if event.Regarding.Kind != "Namespace" || event.Regarding.Namespace == "" {
			r.log.Info(event.Reason, "type", event.Type, "kind", event.Regarding.Kind, "object", object, "note", event.Note)
		}
		select {
		case r.queue <- event:
		default:
			r.log.Info("Dropped an Event, since too many are waiting", "reason", event.Reason)
		}
	}
}

// SetWarnings makes the Warnings active under a key, and emits those that were not active under any key.
// With replace, the key's other Warnings become inactive, so they are emitted again if they return.
// It returns the objects that have gained or lost one.
func (r *Recorder) SetWarnings(key string, warnings []plan.Event, replace bool) (changed []corev1.ObjectReference) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.active[key]
	after := sets.New[plan.Event]()
	for _, warning := range warnings {
		isNewForKey := !before.Has(warning) && !after.Has(warning)
		if isNewForKey && r.count(warning, +1) == 1 {
			r.Emit(warning)
			changed = append(changed, warning.Regarding)
		}
		after.Insert(warning)
	}
	if !replace {
		after = after.Union(before)
	}
	for warning := range before.Difference(after) {
		if r.count(warning, -1) == 0 {
			changed = append(changed, warning.Regarding)
		}
	}
	if len(after) == 0 {
		delete(r.active, key)
	} else {
		r.active[key] = after
	}
	return changed
}

// count changes the number of keys under which a Warning is active, and returns the new one. It needs mu.
func (r *Recorder) count(warning plan.Event, change int) int {
	object := warning.Regarding.UID
	if r.refCounts[object] == nil {
		r.refCounts[object] = map[plan.Event]int{}
	}
	count := r.refCounts[object][warning] + change
	r.refCounts[object][warning] = count
	if count == 0 {
		delete(r.refCounts[object], warning)
	}
	if len(r.refCounts[object]) == 0 {
		delete(r.refCounts, object)
	}
	return count
}

// ActiveWarnings are those that now apply to an object, in no order.
func (r *Recorder) ActiveWarnings(object types.UID) []plan.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.refCounts[object]))
}

func (r *Recorder) newEvent(planned plan.Event) *eventsv1.Event {
	// This leaves room for the suffix within the 253 characters of a name.
	const maxPrefixLength = 200
	now := time.Now()
	regarding := planned.Regarding
	prefix := strings.TrimRight(regarding.Name[:min(len(regarding.Name), maxPrefixLength)], ".-")
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(regarding.Namespace, metav1.NamespaceDefault),
			Name:      fmt.Sprintf("%s.%x%x", prefix, now.UnixNano(), r.serial.Add(1)),
		},
		EventTime:           metav1.NewMicroTime(now),
		ReportingController: v1alpha1.ManagedByBerth,
		ReportingInstance:   r.instance,
		Regarding:           regarding,
		Type:                corev1.EventTypeNormal,
		Action:              "Reconcile",
		Reason:              planned.Reason,
		Note:                parse.EventNote(planned.Note),
	}
	if planned.Warning {
		event.Type = corev1.EventTypeWarning
	}
	return event
}

// Start sends until shortly after ctx has ended.
func (r *Recorder) Start(ctx context.Context) error {
	sendCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, stop) })
	var group sync.WaitGroup
	for range senders {
		group.Go(func() {
			for {
				event := r.next(ctx)
				if event == nil || sendCtx.Err() != nil {
					return
				}
				r.send(sendCtx, event)
			}
		})
	}
	group.Wait()
	return nil
}

// next waits for an Event. After ctx has ended it waits only briefly, for the reconciles that are finishing, and then returns nil.
func (r *Recorder) next(ctx context.Context) *eventsv1.Event {
	select {
	case event := <-r.queue:
		return event
	case <-ctx.Done():
	}
	select {
	case event := <-r.queue:
		return event
	case <-time.After(drainIdleTime):
		return nil
	}
}

func (r *Recorder) send(ctx context.Context, event *eventsv1.Event) {
	isRetriable := func(err error) bool {
		return ctx.Err() == nil && !isIgnorable(err) && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err)
	}
	err := retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 8}, isRetriable, func() error {
		ctx, cancel := context.WithTimeout(ctx, sendTimeout)
		defer cancel()
		return r.client.Create(ctx, event)
	})
	if err != nil && !isIgnorable(err) && ctx.Err() == nil {
		r.log.Error(err, "Cannot send an Event", "reason", event.Reason)
	}
}

// isIgnorable reports whether an earlier try has already created the Event, or its namespace is terminating or gone.
func isIgnorable(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
