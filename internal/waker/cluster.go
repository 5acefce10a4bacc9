package waker

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/sleep"
	"github.com/berth-dev/berth/internal/sleep/workloads"
)

// askAgainAfter spaces out the tries for one namespace, however many requests wait.
const askAgainAfter = 2 * time.Second

// Watched is the Cluster as two watches show it.
type Watched struct {
	// Changed is notified when the ports may have to change.
	Changed cache.Signal

	client client.WithWatch
	log    logr.Logger
	slices workloads.Slices
	quotas *workloads.Quotas

	mu    sync.Mutex
	asked *utilcache.Expiring
}

// Watch follows the cluster until ctx ends.
func Watch(ctx context.Context, c client.WithWatch) *Watched {
	w := &Watched{Changed: cache.NewSignal(), client: c, log: logr.FromContextOrDiscard(ctx), asked: utilcache.NewExpiring()}
	w.slices = workloads.NewSlices(c, func(before, after *sleep.Slice) {
		if cache.Latest(before, after).LeadsToWaker {
			w.Changed.Notify()
		}
	}, w.Changed.Notify)
	w.quotas = workloads.NewQuotas(c, func(string) {}, w.Changed.Notify)
	new(cache.Group).Run(ctx, w.slices, w.quotas)
	return w
}

// IsRead reports whether both have been listed.
func (w *Watched) IsRead() bool { return w.slices.State().Listed && w.quotas.State().Listed }

// LeadsTo reports whether any slice lists a Pod of the waker.
func (w *Watched) LeadsTo(pod string) bool {
	return slices.ContainsFunc(w.slices.All(), func(s *sleep.Slice) bool {
		return s.LeadsToWaker && slices.ContainsFunc(s.Ready, func(e sleep.Endpoint) bool { return e.Pod == pod })
	})
}

// Slices is part of Cluster.
func (w *Watched) Slices(namespace string) []*sleep.Slice {
	if namespace == metav1.NamespaceAll {
		return w.slices.All()
	}
	return w.slices.In(namespace)
}

// Quota is part of Cluster.
func (w *Watched) Quota(namespace string) *sleep.Quota {
	return w.quotas.Get(namespace, v1alpha1.SleepQuota)
}

// AskForWake is part of Cluster. It annotates the quota, and the controller does the rest.
func (w *Watched) AskForWake(namespace string) {
	quota := w.Quota(namespace)
	if quota == nil || !quota.IsBerths || quota.IsRequested {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, isRecent := w.asked.Get(quota.UID); isRecent {
		return
	}
	w.asked.Set(quota.UID, nil, askAgainAfter)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		object := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.SleepQuota}}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, v1alpha1.AnnotationRequested))
		if err := client.IgnoreNotFound(w.client.Patch(ctx, object, patch, client.FieldOwner(v1alpha1.Waker))); err != nil {
			w.log.Error(err, "Cannot ask for a wake", "namespace", namespace)
			return
		}
		w.log.Info("Asked for a wake", "namespace", namespace)
	}()
}
