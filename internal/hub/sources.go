package hub

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// sources follows the Secrets and ConfigMaps that SecretSyncs name, with one watch for each kind and
// namespace. That watch selects a single source by its name. With several sources it gets the whole
// namespace, and keeps no data of the other objects. One goroutine calls the methods.
type sources struct {
	client  cache.Client
	rebuild func()
	// caches has no Name in the key of a whole namespace.
	caches *cache.OnDemand[rule.Ref, sourceCache]
	wanted atomic.Pointer[sets.Set[rule.Ref]]
}

type sourceCache interface {
	cache.Runner
	State() cache.State
	Get(namespace, name string) *sourceEntry
	All() []*sourceEntry
	Retrim(ctx context.Context, namespace, name string) error
}

// sourceEntry has no data for an object that was no source when it was read.
type sourceEntry struct {
	ref  rule.Ref
	data *rule.SourceData
}

// sourceReading is one source as last seen. Its data is nil if it does not exist.
type sourceReading struct {
	data  *rule.SourceData
	state cache.State
}

func newSources(c cache.Client, group *cache.Group, rebuild func()) *sources {
	s := &sources{client: c, rebuild: rebuild}
	s.caches = cache.NewOnDemand(group, s.newCache)
	s.wanted.Store(&sets.Set[rule.Ref]{})
	return s
}

func (s *sources) newCache(key rule.Ref) sourceCache {
	source := cache.Source{Description: key.String(), Namespace: key.Namespace, Name: key.Name}
	if key.Name == "" {
		source.Description = "the " + key.Kind + "s in namespace " + key.Namespace
	}
	if key.Kind == rule.KindSecret {
		source.NewList = kube.NewSecretList
		return cache.New(s.client, source, sourceHandlers(s, key.Kind, secretData))
	}
	source.NewList = kube.NewConfigMapList
	return cache.New(s.client, source, sourceHandlers(s, key.Kind, configMapData))
}

func sourceHandlers[O client.Object](s *sources, kind string, dataOf func(O) *rule.SourceData) cache.Handlers[O, sourceEntry] {
	return cache.Handlers[O, sourceEntry]{
		Trim: func(object O) *sourceEntry {
			entry := &sourceEntry{ref: rule.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}}
			if s.wanted.Load().Has(entry.ref) {
				entry.data = dataOf(object)
			}
			return entry
		},
		Changed: func(before, after *sourceEntry) {
			if s.wanted.Load().Has(cache.Latest(before, after).ref) {
				s.rebuild()
			}
		},
		StateChanged: s.rebuild,
	}
}

func secretData(secret *corev1.Secret) *rule.SourceData {
	return &rule.SourceData{Type: secret.Type, Data: secret.Data, IsCopy: seed.IsCopy(&secret.ObjectMeta)}
}

func configMapData(configMap *corev1.ConfigMap) *rule.SourceData {
	data := rule.ConfigMapData(configMap)
	data.IsCopy = seed.IsCopy(&configMap.ObjectMeta)
	return data
}

func wholeNamespaceOf(ref rule.Ref) rule.Ref {
	return rule.Ref{Kind: ref.Kind, Namespace: ref.Namespace}
}

// read follows exactly these sources from now on, and returns what is known of each.
func (s *sources) read(ctx context.Context, wanted sets.Set[rule.Ref]) map[rule.Ref]sourceReading {
	s.wanted.Store(&wanted)
	counts := map[rule.Ref]int{}
	for ref := range wanted {
		counts[wholeNamespaceOf(ref)]++
	}
	lookupCtx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	readings := map[rule.Ref]sourceReading{}
	for ref := range wanted {
		readings[ref] = s.readOne(lookupCtx, s.cacheFor(ctx, ref, counts[wholeNamespaceOf(ref)] > 1), ref)
	}
	s.caches.StopUnneeded()
	s.dropUnwantedData(lookupCtx, wanted)
	return readings
}

// cacheFor keeps a source on its own watch until that on its namespace has taken over, so that its rule sees no gap.
func (s *sources) cacheFor(ctx context.Context, ref rule.Ref, hasNeighbours bool) sourceCache {
	if !hasNeighbours && !s.caches.Runs(wholeNamespaceOf(ref)) {
		return s.caches.Need(ctx, ref)
	}
	whole := s.caches.Need(ctx, wholeNamespaceOf(ref))
	if !whole.State().Listed && s.caches.Runs(ref) {
		return s.caches.Need(ctx, ref)
	}
	return whole
}

func (s *sources) readOne(ctx context.Context, f sourceCache, ref rule.Ref) sourceReading {
	// The state is read first, or a list that ends in between would show a source as missing.
	state := f.State()
	entry := f.Get(ref.Namespace, ref.Name)
	if entry == nil {
		return sourceReading{state: state}
	}
	if entry.data != nil {
		return sourceReading{data: entry.data, state: state}
	}

	err := f.Retrim(ctx, ref.Namespace, ref.Name)
	if entry = f.Get(ref.Namespace, ref.Name); entry != nil && entry.data != nil {
		return sourceReading{data: entry.data, state: state}
	}
	time.AfterFunc(lookupRetry, s.rebuild)
	if ctx.Err() != nil {
		err = nil // Other sources have used up the time, so this one is still loading.
	}
	return sourceReading{state: cache.State{Err: err}}
}

// dropUnwantedData forgets what a former source holds.
func (s *sources) dropUnwantedData(ctx context.Context, wanted sets.Set[rule.Ref]) {
	s.caches.Each(func(f sourceCache) {
		for _, entry := range f.All() {
			if entry.data != nil && !wanted.Has(entry.ref) {
				_ = f.Retrim(ctx, entry.ref.Namespace, entry.ref.Name) // The next snapshot tries again.
			}
		}
	})
}

// outage is an error other than a 403 that keeps a source from being read. Any goroutine may call it.
func (s *sources) outage() (err error) {
	s.caches.Each(func(f sourceCache) {
		if cause := f.State().Err; cause != nil && !apierrors.IsForbidden(cause) {
			err = cause
		}
	})
	return err
}
