package cluster

import (
	"cmp"
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/seed"
)

const (
	// maxNameWatches is how many target names of one kind get a watch of their own.
	maxNameWatches = 5
	notACopy       = v1alpha1.LabelCopy + "!=true"
)

// sameNameObjects follows the other objects of one kind that have a rule's target name. With them
// a conflict is known without a write, and clears the moment it is over.
//
// A watch can select only one name. So the first few names get one each, and Berth hears of no
// unrelated object. All further names share an index, which follows the metadata of the whole kind.
type sameNameObjects struct {
	kind         schema.GroupVersionKind
	installation string
	byName       *cache.OnDemand[string, *objectCache]
	index        *cache.OnDemand[struct{}, *indexCache]

	mu sync.RWMutex
	// indexed are the names that rely on the index, and stillIndexed those of them that this round has asked for.
	indexed, stillIndexed sets.Set[string]
}

type indexCache = cache.Cache[*metav1.PartialObjectMetadata, indexEntry]

// indexEntry is small, since there is one for each object of the kind in the cluster.
type indexEntry struct {
	namespace, name, resourceVersion string
	// marks is set only for a copy that has lost its label, and for an object that is being deleted.
	marks *metav1.ObjectMeta
}

func newSameNameObjects(conn *Connection, k *kindCaches) *sameNameObjects {
	s := &sameNameObjects{kind: k.kind, installation: conn.Installation, indexed: sets.New[string](), stillIndexed: sets.New[string]()}
	// A lagging list costs at most one refused create.
	s.byName = cache.NewOnDemand(conn.group, func(name string) *objectCache {
		return conn.newObjectCache(k, cache.Source{Description: k.kind.Kind + "s named " + name, LabelSelector: notACopy, Name: name, ListFromCache: true})
	})
	s.index = cache.NewOnDemand(conn.group, func(struct{}) *indexCache {
		return cache.New(k.client,
			cache.Source{
				Description: "the names of " + k.kind.Kind + "s", LabelSelector: notACopy, ListFromCache: true,
				NewList: func() client.ObjectList { return kube.NewMetadataList(k.kind) },
			},
			cache.Handlers[*metav1.PartialObjectMetadata, indexEntry]{
				Trim:  newIndexEntry,
				Index: func(entry *indexEntry) []string { return []string{entry.namespace} },
				Changed: func(before, after *indexEntry) {
					if s.isIndexed(cache.Latest(before, after).name) {
						conn.objectChanged(s.objectOf(before), s.objectOf(after))
					}
				},
				StateChanged: conn.listener.StateChanged,
			})
	})
	return s
}

func newIndexEntry(object *metav1.PartialObjectMetadata) *indexEntry {
	entry := &indexEntry{namespace: object.Namespace, name: object.Name, resourceVersion: object.ResourceVersion}
	if seed.IsCopy(&object.ObjectMeta) || object.DeletionTimestamp != nil {
		entry.marks = new(identityAndMarks(&object.ObjectMeta))
	}
	return entry
}

// objectOf is nil for no entry.
func (s *sameNameObjects) objectOf(e *indexEntry) *seed.Object {
	if e == nil {
		return nil
	}
	object := &seed.Object{Kind: s.kind, MetadataOnly: true, Installation: s.installation}
	if e.marks != nil {
		object.ObjectMeta = *e.marks
	}
	object.Namespace, object.Name, object.ResourceVersion = e.namespace, e.name, e.resourceVersion
	return object
}

// follow never moves a name from one watch to another, since its rule would have to wait for a new list.
func (s *sameNameObjects) follow(ctx context.Context, name string) cache.State {
	if s.byName.Runs(name) || s.byName.Len() < maxNameWatches && !s.isIndexed(name) {
		return s.byName.Need(ctx, name).State()
	}
	s.mu.Lock()
	s.indexed.Insert(name)
	s.stillIndexed.Insert(name)
	s.mu.Unlock()
	return s.index.Need(ctx, struct{}{}).State()
}

func (s *sameNameObjects) stopUnneeded() {
	s.mu.Lock()
	s.indexed, s.stillIndexed = s.stillIndexed, sets.New[string]()
	s.mu.Unlock()
	s.byName.StopUnneeded()
	s.index.StopUnneeded()
}

func (s *sameNameObjects) stopAll() {
	s.byName.StopAll()
	s.index.StopAll()
}

func (s *sameNameObjects) isIndexed(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.indexed.Has(name)
}

func (s *sameNameObjects) in(namespace string) []*seed.Object {
	var objects []*seed.Object
	s.byName.Each(func(f *objectCache) { objects = append(objects, f.ByIndex(namespace)...) })
	s.index.Each(func(f *indexCache) {
		for _, entry := range f.ByIndex(namespace) {
			if s.isIndexed(entry.name) {
				objects = append(objects, s.objectOf(entry))
			}
		}
	})
	return objects
}

func (s *sameNameObjects) err() (err error) {
	s.byName.Each(func(f *objectCache) { err = cmp.Or(err, f.State().Err) })
	s.index.Each(func(f *indexCache) { err = cmp.Or(err, f.State().Err) })
	return err
}
