package destination

import (
	"cmp"
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/view/feed"
)

const (
	// maxNameWatches is how many target names get a watch of their own.
	maxNameWatches = 5
	notACopy       = v1alpha1.LabelCopy + "!=true"
)

// sameNameSecrets follows the other Secrets that have a rule's target name. With them
// a conflict is known without a write, and clears the moment it is over.
//
// A watch can select only one name. So the first few names get one each, and Berth hears of no
// unrelated Secret. All further names share an index, which follows the metadata of every Secret.
type sameNameSecrets struct {
	installation string
	byName       *feed.OnDemand[string, *secretFeed]
	index        *feed.OnDemand[struct{}, *indexFeed]

	mu sync.RWMutex
	// indexed are the names that rely on the index, and stillIndexed those of them that this round has asked for.
	indexed, stillIndexed sets.Set[string]
}

type indexFeed = feed.Feed[*metav1.PartialObjectMetadata, indexEntry]

// indexEntry is small, since there is one for each Secret in the cluster.
type indexEntry struct {
	namespace, name, resourceVersion string
	// marks is set only for a copy that has lost its label, and for a Secret that is being deleted.
	marks *metav1.ObjectMeta
}

func newSameNameSecrets(d *Destination) *sameNameSecrets {
	s := &sameNameSecrets{installation: d.Installation, indexed: sets.New[string](), stillIndexed: sets.New[string]()}
	// A lagging list costs at most one refused create.
	s.byName = feed.NewOnDemand(d.group, func(name string) *secretFeed {
		return d.newSecretFeed(feed.Source{Description: "Secrets named " + name, LabelSelector: notACopy, Name: name, ListFromCache: true})
	})
	s.index = feed.NewOnDemand(d.group, func(struct{}) *indexFeed {
		return feed.New(d.Client,
			feed.Source{Description: "the names of Secrets", LabelSelector: notACopy, NewList: kube.NewSecretMetadataList, ListFromCache: true},
			feed.Handlers[*metav1.PartialObjectMetadata, indexEntry]{
				Trim:  newIndexEntry,
				Index: func(entry *indexEntry) []string { return []string{entry.namespace} },
				Changed: func(before, after *indexEntry) {
					if s.isIndexed(feed.Latest(before, after).name) {
						d.objectChanged(before.object(d.Installation), after.object(d.Installation))
					}
				},
				StateChanged: d.listener.StateChanged,
			})
	})
	return s
}

func newIndexEntry(secret *metav1.PartialObjectMetadata) *indexEntry {
	entry := &indexEntry{namespace: secret.Namespace, name: secret.Name, resourceVersion: secret.ResourceVersion}
	if seed.IsCopy(&secret.ObjectMeta) || secret.DeletionTimestamp != nil {
		entry.marks = new(identityAndMarks(&secret.ObjectMeta))
	}
	return entry
}

// object is nil for no entry.
func (e *indexEntry) object(installation string) *seed.Object {
	if e == nil {
		return nil
	}
	object := &seed.Object{Kind: rule.KindSecret, Abridged: true, Installation: installation}
	if e.marks != nil {
		object.ObjectMeta = *e.marks
	}
	object.Namespace, object.Name, object.ResourceVersion = e.namespace, e.name, e.resourceVersion
	return object
}

// follow never moves a name from one watch to another, since its rule would have to wait for a new list.
func (s *sameNameSecrets) follow(ctx context.Context, name string) feed.State {
	if s.byName.Runs(name) || s.byName.Len() < maxNameWatches && !s.isIndexed(name) {
		return s.byName.Need(ctx, name).State()
	}
	s.mu.Lock()
	s.indexed.Insert(name)
	s.stillIndexed.Insert(name)
	s.mu.Unlock()
	return s.index.Need(ctx, struct{}{}).State()
}

func (s *sameNameSecrets) stopUnneeded() {
	s.mu.Lock()
	s.indexed, s.stillIndexed = s.stillIndexed, sets.New[string]()
	s.mu.Unlock()
	s.byName.StopUnneeded()
	s.index.StopUnneeded()
}

func (s *sameNameSecrets) isIndexed(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.indexed.Has(name)
}

func (s *sameNameSecrets) in(namespace string) []*seed.Object {
	var objects []*seed.Object
	s.byName.Each(func(f *secretFeed) { objects = append(objects, f.ByIndex(namespace)...) })
	s.index.Each(func(f *indexFeed) {
		for _, entry := range f.ByIndex(namespace) {
			if s.isIndexed(entry.name) {
				objects = append(objects, entry.object(s.installation))
			}
		}
	})
	return objects
}

func (s *sameNameSecrets) err() (err error) {
	s.byName.Each(func(f *secretFeed) { err = cmp.Or(err, f.State().Err) })
	s.index.Each(func(f *indexFeed) { err = cmp.Or(err, f.State().Err) })
	return err
}
