package destination

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view/feed"
)

const (
	// podLookDelay lets admission learn of a changed ServiceAccount, so that no Pod without the entry is made after the look.
	podLookDelay = 2 * time.Second
	// A Pod that has not failed yet is looked at again, less often as it gets older.
	maxPodLookInterval = 20 * time.Second
	// For more namespaces than maxSingleLooks, one list of the whole cluster is cheaper.
	maxSingleLooks = 10
	// replacementMemory is how long a controller's new Pods are not replaced again, from when the last such Pod was seen.
	replacementMemory = 30 * time.Minute
)

// earlyPods finds the Pods that were made before Berth gave their ServiceAccount a pull secret.
// It watches no Pods. It lists the pending ones after a ServiceAccount has changed, and again for as long as it finds any.
type earlyPods struct {
	destination *Destination
	requested   feed.Signal

	mu sync.Mutex
	// due says when to look into a namespace next.
	due   map[string]time.Time
	found map[string][]*plan.Pod
	// replaced has the controllers of the Pods that Berth has deleted.
	replaced map[types.UID]replacement
}

// replacement tells a controller's new Pods from those that it had when Berth first deleted one.
type replacement struct {
	// newestPod is by the cluster's clock, and at by Berth's.
	newestPod, at time.Time
}

func newEarlyPods(d *Destination) *earlyPods {
	return &earlyPods{
		destination: d, requested: feed.NewSignal(),
		due: map[string]time.Time{}, found: map[string][]*plan.Pod{}, replaced: map[types.UID]replacement{},
	}
}

func (e *earlyPods) lookSoon(namespace string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.due[namespace] = time.Now().Add(podLookDelay)
	e.requested.Notify()
}

// Run looks into the namespaces that are due, until ctx ends.
func (e *earlyPods) Run(ctx context.Context, _ time.Duration) {
	for e.requested.Wait(ctx) && feed.Sleep(ctx, time.Second) {
		namespaces := e.takeDue()
		if err := e.look(ctx, namespaces); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot look for Pods that came before their pull secret")
			feed.Sleep(ctx, maxPodLookInterval)
			for _, namespace := range namespaces {
				e.lookSoon(namespace)
			}
		}
	}
}

func (e *earlyPods) takeDue() (namespaces []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for namespace, at := range e.due {
		if time.Now().After(at) {
			namespaces = append(namespaces, namespace)
			delete(e.due, namespace)
		}
	}
	if len(e.due) > 0 {
		e.requested.Notify()
	}
	maps.DeleteFunc(e.replaced, func(_ types.UID, r replacement) bool { return time.Since(r.at) > replacementMemory })
	return namespaces
}

func (e *earlyPods) look(ctx context.Context, namespaces []string) error {
	scopes := namespaces
	if len(namespaces) > maxSingleLooks {
		scopes = []string{metav1.NamespaceAll}
	}
	found := map[string][]*plan.Pod{}
	for _, scope := range scopes {
		err := e.destination.eachPod(ctx, scope, fields.OneTermEqualSelector("status.phase", string(corev1.PodPending)), func(object *corev1.Pod) {
			pod := plan.ReadPod(object)
			if !pod.HasStarted && len(pod.MissingPullSecrets(e.destination.markedAccounts.ByIndex(object.Namespace))) > 0 {
				found[object.Namespace] = append(found[object.Namespace], pod)
			}
		})
		if err != nil {
			return err
		}
	}
	for _, namespace := range namespaces {
		if e.store(namespace, found[namespace]) {
			e.destination.listener.EarlyPodsChanged(namespace)
		}
	}
	return nil
}

// store keeps a namespace's Pods, and reports whether they differ from the last look's.
func (e *earlyPods) store(namespace string, pods []*plan.Pod) (changed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	interval := maxPodLookInterval
	for _, pod := range pods {
		earlier, known := e.replaced[pod.Controller]
		pod.FollowsReplacement = known && pod.Created.After(earlier.newestPod)
		if pod.FollowsReplacement {
			e.replaced[pod.Controller] = replacement{newestPod: earlier.newestPod, at: time.Now()}
		}
		interval = min(interval, max(time.Since(pod.Created)/4, podLookDelay))
	}
	changed = !reflect.DeepEqual(e.found[namespace], pods)
	delete(e.found, namespace)
	if len(pods) > 0 {
		e.found[namespace] = pods
		e.due[namespace] = cmp.Or(e.due[namespace], time.Now().Add(interval))
		e.requested.Notify()
	}
	return changed
}

// in returns the Pods of a namespace that lack a pull secret of Berth's and have not started, as last seen.
func (e *earlyPods) in(namespace string) []*plan.Pod {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.found[namespace]
}

// LookForEarlyPods does at once what the Destination would do in a moment. It is for a command.
func (d *Destination) LookForEarlyPods(ctx context.Context) error {
	namespaces := sets.New[string]()
	for _, account := range d.markedAccounts.All() {
		namespaces.Insert(account.Namespace)
	}
	return d.earlyPods.look(ctx, sets.List(namespaces))
}

// ForgetEarlyPod shows at once that a Pod was deleted, or has changed. wasReplaced says that Berth deleted it.
func (d *Destination) ForgetEarlyPod(namespace string, pod *plan.Pod, wasReplaced bool) {
	e := d.earlyPods
	e.lookSoon(namespace)
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, known := e.replaced[pod.Controller]; wasReplaced && !known {
		newest := pod.Created
		for _, other := range e.found[namespace] {
			if other.Created.After(newest) {
				newest = other.Created
			}
		}
		e.replaced[pod.Controller] = replacement{newestPod: newest, at: time.Now()}
	}
	e.found[namespace] = slices.DeleteFunc(slices.Clone(e.found[namespace]), func(other *plan.Pod) bool { return other.UID == pod.UID })
}

// eachPod visits the Pods that are not being deleted, a page at a time.
func (d *Destination) eachPod(ctx context.Context, namespace string, selector fields.Selector, visit func(*corev1.Pod)) error {
	ctx, cancel := context.WithTimeout(ctx, kube.ReadTimeout)
	defer cancel()
	return kube.ReadPages(ctx, false, func(ctx context.Context, options metav1.ListOptions) (string, error) {
		var page corev1.PodList
		err := d.Client.List(ctx, &page, &client.ListOptions{Namespace: namespace, FieldSelector: selector, Limit: options.Limit, Continue: options.Continue})
		if err != nil {
			return "", fmt.Errorf("cannot list Pods: %w", err)
		}
		for i := range page.Items {
			if page.Items[i].DeletionTimestamp == nil {
				visit(&page.Items[i])
			}
		}
		return page.Continue, nil
	})
}
