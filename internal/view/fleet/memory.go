package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/view/feed"
)

// MemoryName is the ConfigMap, in Berth's own namespace, that holds the Facts of each cluster, and the LastTerms of its Applications.
const MemoryName = "berth-clusters"

const memoryKey = "clusters.json"

// memory follows that ConfigMap. It is loaded once; from then on the Fleet is newer, and the ConfigMap follows it.
type memory struct {
	*feed.Feed[*corev1.ConfigMap, corev1.ConfigMap]
	namespace string
	changed   feed.Signal
	writing   sync.Mutex
}

func newMemory(c feed.Client, namespace string, resync func()) *memory {
	m := &memory{namespace: namespace, changed: feed.NewSignal()}
	m.Feed = feed.New(c,
		feed.Source{Description: "ConfigMap " + namespace + "/" + MemoryName, Namespace: namespace, Name: MemoryName, NewList: kube.NewConfigMapList},
		feed.Handlers[*corev1.ConfigMap, corev1.ConfigMap]{
			Trim:         (*corev1.ConfigMap).DeepCopy,
			Changed:      func(_, _ *corev1.ConfigMap) { m.changed.Notify() },
			StateChanged: resync,
		})
	return m
}

// load returns the stored Facts. Without them Berth takes each cluster for one that it has not seen before.
func (m *memory) load(ctx context.Context) []Facts {
	return readFacts(ctx, m.Get(m.namespace, MemoryName))
}

func readFacts(ctx context.Context, stored *corev1.ConfigMap) []Facts {
	if stored == nil {
		return nil
	}
	var known []Facts
	if err := json.Unmarshal([]byte(stored.Data[memoryKey]), &known); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Ignoring a damaged ConfigMap", "name", MemoryName)
		return nil
	}
	return known
}

// LastServed names the clusters that a controller was serving when it last wrote its memory. It is for a command that finds no Deployment.
func LastServed(ctx context.Context, c client.Reader, namespace string) ([]string, error) {
	var found corev1.ConfigMapList
	err := c.List(ctx, &found, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: MemoryName})
	if err != nil || len(found.Items) == 0 {
		return nil, err
	}
	var names []string
	for _, facts := range readFacts(ctx, &found.Items[0]) {
		if facts.ServedUID != "" && facts.State != Gone {
			names = append(names, facts.ID().String())
		}
	}
	return names, nil
}

// Reported is what the controller has last stored of the clusters. It is for the commands, which reach them by another way.
func (f *Fleet) Reported(ctx context.Context) []Facts { return f.memory.load(ctx) }

// PendingMemory is the ConfigMap as it should be written, or nil if it is current. It has no resource version if it has to be created.
func (f *Fleet) PendingMemory() *corev1.ConfigMap {
	known := []Facts{}
	for _, c := range f.Sorted() {
		if c.State != Connecting || c.ServedUID != "" {
			known = append(known, c.Facts)
		}
	}
	stored := f.memory.Get(f.memory.namespace, MemoryName)
	if !f.Enabled() || !f.Loaded() || stored == nil && len(known) == 0 {
		return nil
	}
	// Only a year beyond 9999 could fail, and neither JSON nor the clock yields one.
	text, _ := json.MarshalIndent(known, "", "  ")
	pending := kube.ConfigMapWith(stored, types.NamespacedName{Namespace: f.memory.namespace, Name: MemoryName}, memoryKey, string(text))
	return cmp.Or(f.withoutUsedTerms(cmp.Or(pending, stored)), pending)
}

// MemoryChanged wakes its one reader when a cluster has changed, or PendingMemory or PendingSeals may have.
func (f *Fleet) MemoryChanged() <-chan struct{} { return f.memory.changed }

// PutMemory shows the result of a write at once.
func (f *Fleet) PutMemory(configMap *corev1.ConfigMap) { f.memory.Put(configMap) }
