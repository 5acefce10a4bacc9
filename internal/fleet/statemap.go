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

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
)

// StateConfigMapName is the ConfigMap, in Berth's own namespace, that holds the PersistedState of each cluster, and the LastTerms of its Applications.
const StateConfigMapName = "berth-clusters"

const stateKey = "clusters.json"

// stateMap follows that ConfigMap. It is loaded once; from then on the Fleet is newer, and the ConfigMap follows it.
type stateMap struct {
	*cache.Cache[*corev1.ConfigMap, corev1.ConfigMap]
	namespace string
	changed   cache.Signal
	writing   sync.Mutex
}

func newStateMap(c cache.Client, namespace string, resync func()) *stateMap {
	m := &stateMap{namespace: namespace, changed: cache.NewSignal()}
	m.Cache = cache.New(c,
		cache.Source{Description: "ConfigMap " + namespace + "/" + StateConfigMapName, Namespace: namespace, Name: StateConfigMapName, NewList: kube.NewConfigMapList},
		cache.Handlers[*corev1.ConfigMap, corev1.ConfigMap]{
			Trim:         (*corev1.ConfigMap).DeepCopy,
			Changed:      func(_, _ *corev1.ConfigMap) { m.changed.Notify() },
			StateChanged: resync,
		})
	return m
}

// load returns the stored PersistedState. Without them Berth takes each cluster for one that it has not seen before.
func (m *stateMap) load(ctx context.Context) []PersistedState {
	return readPersisted(ctx, m.Get(m.namespace, StateConfigMapName))
}

func readPersisted(ctx context.Context, stored *corev1.ConfigMap) []PersistedState {
	if stored == nil {
		return nil
	}
	var known []PersistedState
	if err := json.Unmarshal([]byte(stored.Data[stateKey]), &known); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Ignoring a damaged ConfigMap", "name", StateConfigMapName)
		return nil
	}
	return known
}

// LastServed names the clusters that a controller was serving when it last wrote that ConfigMap. It is for a command that finds no Deployment.
func LastServed(ctx context.Context, c client.Reader, namespace string) ([]string, error) {
	var found corev1.ConfigMapList
	err := c.List(ctx, &found, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: StateConfigMapName})
	if err != nil || len(found.Items) == 0 {
		return nil, err
	}
	var names []string
	for _, persisted := range readPersisted(ctx, &found.Items[0]) {
		if persisted.ServedUID != "" && persisted.State != Gone {
			names = append(names, persisted.ID().String())
		}
	}
	return names, nil
}

// Reported is what the controller has last stored of the clusters. It is for the commands, which reach them by another way.
func (f *Fleet) Reported(ctx context.Context) []PersistedState { return f.stateMap.load(ctx) }

// PendingState is the ConfigMap as it should be written, or nil if it is current. It has no resource version if it has to be created.
func (f *Fleet) PendingState() *corev1.ConfigMap {
	known := []PersistedState{}
	for _, c := range f.Sorted() {
		if c.State != Connecting || c.ServedUID != "" {
			known = append(known, c.PersistedState)
		}
	}
	stored := f.stateMap.Get(f.stateMap.namespace, StateConfigMapName)
	if !f.Enabled() || !f.Loaded() || stored == nil && len(known) == 0 {
		return nil
	}
	// Only a year beyond 9999 could fail, and neither JSON nor the clock yields one.
	text, _ := json.MarshalIndent(known, "", "  ")
	pending := kube.ConfigMapWith(stored, types.NamespacedName{Namespace: f.stateMap.namespace, Name: StateConfigMapName}, stateKey, string(text))
	return cmp.Or(f.withoutUsedTerms(cmp.Or(pending, stored)), pending)
}

// StateChanged wakes its one reader when a cluster has changed, or PendingState or PendingSeals may have.
func (f *Fleet) StateChanged() <-chan struct{} { return f.stateMap.changed }

// PutState shows the result of a write at once.
func (f *Fleet) PutState(configMap *corev1.ConfigMap) { f.stateMap.Put(configMap) }
