// Package events sends Kubernetes Events.
package events

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// backlog holds the Events of some thousand teardowns at once.
	backlog = 16384
	// A stopping controller goes on sending until none has come for lull, or for drainFor at most.
	lull     = 100 * time.Millisecond
	drainFor = 500 * time.Millisecond
)

// Recorder sends Events in the background, and logs each.
//
// client-go's recorder does not fit: it takes two Events that differ only in
// their note for one, and drops the second note.
type Recorder struct {
	client   client.Client
	log      logr.Logger
	instance string
	queue    chan *eventsv1.Event
	serial   atomic.Uint32

	mu sync.Mutex
	// standing has the Warnings that were told, by the key that they were told under.
	standing map[string]sets.Set[plan.Event]
	// keys counts the keys that each Warning stands under.
	keys map[plan.Event]int
}

// NewRecorder makes a Recorder, which sends once it is started.
func NewRecorder(c client.Client, log logr.Logger) *Recorder {
	host, _ := os.Hostname()
	return &Recorder{
		client: c, log: log, instance: cmp.Or(host, v1alpha1.ManagedByBerth),
		queue: make(chan *eventsv1.Event, backlog), standing: map[string]sets.Set[plan.Event]{}, keys: map[plan.Event]int{},
	}
}

// Emit sends an Event for each notice. It never blocks.
func (r *Recorder) Emit(notices ...plan.Event) {
	for _, notice := range notices {
		event := r.event(notice)
		r.log.Info(event.Reason, "type", event.Type, "kind", notice.Regarding.Kind,
			"object", strings.TrimPrefix(notice.Regarding.Namespace+"/"+notice.Regarding.Name, "/"), "note", event.Note)
		select {
		case r.queue <- event:
		default:
			r.log.Info("Dropped an Event, since too many are waiting", "reason", event.Reason)
		}
	}
}

// SetWarnings tells the Warnings that do not stand under any key yet. If they are all
// that hold under this one, its others are forgotten, and would be told anew.
func (r *Recorder) SetWarnings(key string, warnings []plan.Event, all bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, standing := r.standing[key], sets.New[plan.Event]()
	for _, warning := range warnings {
		if !before.Has(warning) && !standing.Has(warning) {
			if r.keys[warning] == 0 {
				r.Emit(warning)
			}
			r.keys[warning]++
		}
		standing.Insert(warning)
	}
	if !all {
		standing = standing.Union(before)
	}
	for warning := range before.Difference(standing) {
		r.keys[warning]--
		if r.keys[warning] == 0 {
			delete(r.keys, warning)
		}
	}
	if r.standing[key] = standing; len(standing) == 0 {
		delete(r.standing, key)
	}
}

func (r *Recorder) event(notice plan.Event) *eventsv1.Event {
	const longestStem = 200
	now, about := time.Now(), notice.Regarding
	stem := strings.TrimRight(about.Name[:min(len(about.Name), longestStem)], ".-")
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault),
			Name:      fmt.Sprintf("%s.%x%x", stem, now.UnixNano(), r.serial.Add(1)),
		},
		EventTime: metav1.NewMicroTime(now), ReportingController: v1alpha1.ManagedByBerth, ReportingInstance: r.instance,
		Regarding: about, Type: corev1.EventTypeNormal, Action: "Reconcile", Reason: notice.Reason, Note: parse.EventNote(notice.Note),
	}
	if notice.Warning {
		event.Type = corev1.EventTypeWarning
	}
	return event
}

// Start sends until shortly after ctx has ended.
func (r *Recorder) Start(ctx context.Context) error {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(drainFor, stop) })
	var running sync.WaitGroup
	for range senders {
		running.Go(func() {
			for event := r.next(ctx); event != nil && sending.Err() == nil; event = r.next(ctx) {
				r.send(sending, event)
			}
		})
	}
	running.Wait()
	return nil
}

// next is nil once ctx has ended and the last passes have had their say.
func (r *Recorder) next(ctx context.Context) *eventsv1.Event {
	select {
	case event := <-r.queue:
		return event
	case <-ctx.Done():
	}
	select {
	case event := <-r.queue:
		return event
	case <-time.After(lull):
		return nil
	}
}

func (r *Recorder) send(ctx context.Context, event *eventsv1.Event) {
	// The Event's namespace is going, or a reply was lost.
	moot := func(err error) bool {
		return apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	}
	passing := func(err error) bool {
		return ctx.Err() == nil && !moot(err) && !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err)
	}
	err := retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 8}, passing, func() error {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return r.client.Create(ctx, event)
	})
	if err != nil && !moot(err) && ctx.Err() == nil {
		r.log.Error(err, "Cannot send an Event", "reason", event.Reason)
	}
}
