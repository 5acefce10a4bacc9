package fleet

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/record"
)

// SealsName is the Secret, in Berth's own namespace, that holds a record.Sealer for each other cluster, under the cluster's UID.
const SealsName = "berth-seals"

// seals follows that Secret. What it holds replaces what is in memory, so that all replicas agree.
type seals struct {
	*cache.Cache[*corev1.Secret, corev1.Secret]
	namespace string

	mu      sync.Mutex
	sealers map[types.UID]sealer
}

type sealer struct {
	*record.Sealer
	// hasInherited is false until the leader has noted the records that were there first. Until then every record counts.
	hasInherited bool
}

func newSeals(c cache.Client, namespace string, changed cache.Signal, resync func()) *seals {
	s := &seals{namespace: namespace, sealers: map[types.UID]sealer{}}
	s.Cache = cache.New(c,
		cache.Source{Description: "Secret " + namespace + "/" + SealsName, Namespace: namespace, Name: SealsName, NewList: kube.NewSecretList},
		cache.Handlers[*corev1.Secret, corev1.Secret]{
			Trim:         s.load,
			Changed:      func(_, _ *corev1.Secret) { changed.Notify() },
			StateChanged: resync,
		})
	return s
}

func (s *seals) load(secret *corev1.Secret) *corev1.Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	for cluster, text := range secret.Data {
		var stored record.Sealer
		if json.Unmarshal(text, &stored) == nil && len(stored.Key) > 0 {
			s.sealers[types.UID(cluster)] = sealer{Sealer: &stored, hasInherited: true}
		}
	}
	return secret.DeepCopy()
}

// of makes a key for a cluster that has none. The caller holds mu.
func (s *seals) of(cluster types.UID) sealer {
	if s.sealers[cluster].Sealer == nil {
		s.sealers[cluster] = sealer{Sealer: &record.Sealer{Key: []byte(rand.Text())}}
	}
	return s.sealers[cluster]
}

func (s *seals) get(cluster types.UID) sealer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.of(cluster)
}

// IsUnsealed reports whether a record on a cluster is not Berth's own. Until the records that came first have been noted, each counts as that.
func (f *Fleet) IsUnsealed(connection *Connection, proof record.Proof) bool {
	s := f.seals.get(connection.UID)
	return s.hasInherited && !s.Accepts(proof)
}

// PendingSeals is the Secret as it should be written, or nil if it is current. It has no resource version if it has to be created.
// For a cluster that is new to it, the records of this moment become the inherited ones. So only the leader and the commands call it.
func (f *Fleet) PendingSeals() *corev1.Secret {
	if !f.Enabled() || !f.Loaded() {
		return nil
	}
	for _, c := range f.All() {
		f.seals.inherit(c)
	}
	data := f.seals.encode()
	pending := f.seals.Get(f.seals.namespace, SealsName).DeepCopy()
	if pending == nil {
		pending = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Namespace: f.seals.namespace, Name: SealsName, Labels: map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedByBerth},
		}}
	}
	if maps.EqualFunc(pending.Data, data, bytes.Equal) {
		return nil
	}
	pending.Data = data
	return pending
}

// encode leaves no cluster out that was ever served, or Berth would take its records as it finds them when it returns.
func (s *seals) encode() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := map[string][]byte{}
	for cluster, known := range s.sealers {
		if known.hasInherited {
			data[string(cluster)], _ = json.Marshal(known.Sealer) // Bytes and strings cannot fail.
		}
	}
	return data
}

// inherit notes the records that came before a cluster's key, the first time that Berth is connected to it.
func (s *seals) inherit(c *Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sealers[c.ServedUID].hasInherited || !c.IsConnected() || c.Connection.UID != c.ServedUID {
		return
	}
	complete := &record.Sealer{Key: s.of(c.ServedUID).Key}
	for _, ns := range c.Connection.Namespaces.All() {
		if ns.Record != nil && !complete.Accepts(ns.RecordProof) {
			complete.Inherited = append(complete.Inherited, ns.RecordProof.Identity())
		}
	}
	slices.Sort(complete.Inherited)
	s.sealers[c.ServedUID] = sealer{Sealer: complete, hasInherited: true}
}

// PutSeals shows the result of a write at once.
func (f *Fleet) PutSeals(secret *corev1.Secret) { f.seals.Put(secret) }
