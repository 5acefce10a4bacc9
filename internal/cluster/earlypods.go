package cluster

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/pullretry"
)

// replacementMemory is how long after a replacement a controller's new Pods are not replaced for the same lack.
const replacementMemory = 30 * time.Minute

type podCache = cache.Cache[*corev1.Pod, pullretry.Pod]

// earlyPods finds the Pods that fail to pull. It follows only the pending ones, of which a settled cluster has next to none.
type earlyPods struct {
	// pending runs only while a rule has a pull secret.
	pending *cache.OnDemand[struct{}, *podCache]

	mu sync.Mutex
	// replaced has the controllers of the Pods that Berth has deleted.
	replaced map[types.UID]replacement
}

// replacement tells a controller's new Pods from those that it had when Berth first deleted one.
type replacement struct {
	pod *pullretry.Pod
	// newestPod is by the cluster's clock, and at by Berth's.
	newestPod, at time.Time
}

// wasInVain reports whether a Pod came of the replacement, and has no more pull secrets than the one that it replaced.
func (r replacement) wasInVain(pod *pullretry.Pod) bool {
	return r.covers(pod) && pod.Created.After(r.newestPod)
}

// covers reports whether a Pod of the same controller counts under this replacement, and does not start another.
func (r replacement) covers(pod *pullretry.Pod) bool {
	return r.pod != nil && len(pod.PullSecrets) <= len(r.pod.PullSecrets) && pod.Created.Before(r.at.Add(replacementMemory))
}

func newEarlyPods(conn *Connection) *earlyPods {
	return &earlyPods{
		pending:  cache.NewOnDemand(conn.group, func(struct{}) *podCache { return conn.newPendingPodCache() }),
		replaced: map[types.UID]replacement{},
	}
}

func (conn *Connection) newPendingPodCache() *podCache {
	return cache.New(conn.Client,
		cache.Source{
			Description: "the pending Pods", FieldSelector: "status.phase=" + string(corev1.PodPending), ListFromCache: true,
			NewList: func() client.ObjectList { return &corev1.PodList{} },
		},
		cache.Handlers[*corev1.Pod, pullretry.Pod]{
			Trim:  pullretry.ReadPod,
			Index: func(pod *pullretry.Pod) []string { return []string{pod.Namespace} },
			Changed: func(before, after *pullretry.Pod) {
				if !reflect.DeepEqual(failureOf(before), failureOf(after)) {
					conn.listener.EarlyPodsChanged(cache.Latest(before, after).Namespace)
				}
			},
			IgnoreOwnWrites: true,
			StateChanged:    conn.listener.StateChanged,
		})
}

// failureOf is what a decision about a Pod depends on. It is empty unless the Pod fails to pull.
func failureOf(pod *pullretry.Pod) (failure pullretry.Pod) {
	if pod != nil && pod.FailsToPull {
		failure = *pod
		failure.ResourceVersion = ""
	}
	return failure
}

func (e *earlyPods) pendingIn(namespace string) (pods []*pullretry.Pod) {
	e.pending.Each(func(f *podCache) { pods = f.ByIndex(namespace) })
	return pods
}

// state is that of a cache which has been read, if none runs.
func (e *earlyPods) state() cache.State {
	state := cache.State{Listed: true}
	e.pending.Each(func(f *podCache) { state = f.State() })
	return state
}

// in returns the Pods of a namespace that fail to pull, by name.
func (e *earlyPods) in(namespace string) (failing []*pullretry.Pod) {
	pods := e.pendingIn(namespace)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, seen := range pods {
		if !seen.FailsToPull {
			continue
		}
		pod := *seen
		pod.FollowsReplacement = e.replaced[pod.Controller].wasInVain(seen)
		failing = append(failing, &pod)
	}
	slices.SortFunc(failing, func(a, b *pullretry.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return failing
}

// EarlyPodsIn are the Pods of a namespace that fail to pull.
func (conn *Connection) EarlyPodsIn(namespace string) []*pullretry.Pod {
	return conn.earlyPods.in(namespace)
}

// revisitEarlyPods is for a write of Berth's own, which no cache reports.
func (conn *Connection) revisitEarlyPods(namespace string) {
	if len(conn.earlyPods.in(namespace)) > 0 {
		conn.listener.EarlyPodsChanged(namespace)
	}
}

// NewestPodLike is when the controller of a Pod last made one with no more pull secrets.
// Ask before the Pod is deleted, since its successor may show at once.
func (conn *Connection) NewestPodLike(pod *pullretry.Pod) time.Time {
	newest := pod.Created
	for _, other := range conn.earlyPods.pendingIn(pod.Namespace) {
		if other.Controller == pod.Controller && other.Created.After(newest) && len(other.PullSecrets) <= len(pod.PullSecrets) {
			newest = other.Created
		}
	}
	return newest
}

// NoteReplacement remembers that Berth has deleted a Pod. newest is from NewestPodLike.
func (conn *Connection) NoteReplacement(pod *pullretry.Pod, newest time.Time) {
	e := conn.earlyPods
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.replaced, func(_ types.UID, r replacement) bool {
		return time.Since(r.at) > replacementMemory && !slices.ContainsFunc(e.pendingIn(r.pod.Namespace), func(other *pullretry.Pod) bool {
			return other.Controller == r.pod.Controller && r.wasInVain(other)
		})
	})
	if !e.replaced[pod.Controller].covers(pod) {
		e.replaced[pod.Controller] = replacement{pod: pod, newestPod: newest, at: time.Now()}
	}
}

// LookForEarlyPods waits until the pending Pods have been read, if a rule needs them. It is for a command.
func (conn *Connection) LookForEarlyPods(ctx context.Context) error {
	for {
		switch state := conn.earlyPods.state(); {
		case state.Listed:
			return nil
		case state.Err != nil:
			return state.Err
		case !cache.Sleep(ctx, 20*time.Millisecond):
			return context.Cause(ctx)
		}
	}
}

// ForgetEarlyPod shows at once that a Pod was deleted, or has changed.
func (conn *Connection) ForgetEarlyPod(pod *pullretry.Pod) {
	conn.earlyPods.pending.Each(func(f *podCache) { f.Forget(pod.Namespace, pod.Name, pod.ResourceVersion) })
}
