package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const termsPrefix = "terms."

// lastTermsPrefix starts the keys of the ConfigMap that hold a cluster's record.LastTerms. Each ends in an Application's UID.
func lastTermsPrefix(cluster string) string { return termsPrefix + digestOf(cluster) + "." }

// LastTerms returns what is stored of an Application for a cluster.
func (f *Fleet) LastTerms(cluster string, application types.UID) (terms record.LastTerms, isStored bool) {
	configMap := f.stateMap.Get(f.stateMap.namespace, StateConfigMapName)
	if configMap == nil {
		return terms, false
	}
	text, isStored := configMap.Data[lastTermsPrefix(cluster)+string(application)]
	if isStored && json.Unmarshal([]byte(text), &terms) != nil {
		// It may have said keep.
		return record.LastTerms{Settings: record.Settings{OnDelete: v1alpha1.OnDeleteKeep}}, true
	}
	return terms, isStored
}

// StoreLastTerms writes them to the ConfigMap. The writes take turns, since they would only conflict.
func (f *Fleet) StoreLastTerms(ctx context.Context, cluster string, application types.UID, terms *record.LastTerms) error {
	text, err := json.Marshal(terms)
	if err != nil {
		return err
	}
	f.stateMap.writing.Lock()
	defer f.stateMap.writing.Unlock()
	name := types.NamespacedName{Namespace: f.stateMap.namespace, Name: StateConfigMapName}
	configMap := kube.ConfigMapWith(f.stateMap.Get(name.Namespace, name.Name), name, lastTermsPrefix(cluster)+string(application), string(text))
	if configMap == nil {
		return nil
	}
	if err := kube.WriteConfigMap(ctx, f.options.Hub.Client, configMap); err != nil {
		return err
	}
	f.PutState(configMap)
	return nil
}

// ClaimEnded is to be called when a claim on another cluster has ended, whose LastTerms are then no longer needed.
func (f *Fleet) ClaimEnded() { f.stateMap.changed.Notify() }

// needsTerms reports whether the LastTerms under a key can still matter: until their cluster is back
// or is forgotten, and then for as long as it holds a claim whose Application is not alive.
func (f *Fleet) needsTerms(key string) bool {
	for name, c := range f.All() {
		uid, isOfCluster := strings.CutPrefix(key, lastTermsPrefix(name))
		if !isOfCluster {
			continue
		}
		return !c.IsConnected() || slices.ContainsFunc(c.Connection.Namespaces.ClaimedBy(types.UID(uid)), func(ns *plan.Namespace) bool {
			app := f.options.Hub.ArgoCD.Claimant(*ns.Record.Claim(types.UID(uid)))
			return ns.Live() && (app == nil || app.DeletionTimestamp != nil)
		})
	}
	return false
}

// withoutUsedTerms returns the ConfigMap without the LastTerms that have served their purpose, or nil if it has none of those.
func (f *Fleet) withoutUsedTerms(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	pruned := configMap.DeepCopy()
	maps.DeleteFunc(pruned.Data, func(key, _ string) bool { return strings.HasPrefix(key, termsPrefix) && !f.needsTerms(key) })
	if len(pruned.Data) == len(configMap.Data) {
		return nil
	}
	return pruned
}
