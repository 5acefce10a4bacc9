package stack

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// Version is an object's metadata as one write left it.
type Version struct {
	metav1.ObjectMeta
	// Revision orders the versions of all objects, since one etcd stores them.
	Revision uint64
	// Gone marks the write that removed the object.
	Gone bool
}

// History remembers every version of every object of some resources, so that a
// test can check an order, or that something never happened, without a race.
type History struct {
	mu       sync.Mutex
	versions map[types.UID][]Version
}

// Record keeps a History until ctx ends.
func (s *Stack) Record(ctx context.Context, resources ...schema.GroupVersionResource) (*History, error) {
	client, err := metadata.NewForConfig(s.Admin.Config)
	if err != nil {
		return nil, err
	}
	h := &History{versions: map[types.UID][]Version{}}
	factory := metadatainformer.NewSharedInformerFactory(client, 0)
	for _, resource := range resources {
		_, err := factory.ForResource(resource).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { h.add(object, false) },
			UpdateFunc: func(_, object any) { h.add(object, false) },
			DeleteFunc: func(object any) { h.add(object, true) },
		})
		if err != nil {
			return nil, err
		}
	}
	factory.Start(ctx.Done())
	for _, synced := range factory.WaitForCacheSync(ctx.Done()) {
		if !synced {
			return nil, errors.New("stopped before the history began")
		}
	}
	return h, nil
}

// Of returns the versions seen so far of the object with that UID, oldest first.
func (h *History) Of(uid types.UID) []Version {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.versions[uid])
}

// add drops what has no revision to order it by, so a test that needs it fails.
func (h *History) add(object any, gone bool) {
	partial, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return
	}
	revision, err := strconv.ParseUint(partial.ResourceVersion, 10, 64)
	if err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.versions[partial.UID] = append(h.versions[partial.UID], Version{ObjectMeta: partial.ObjectMeta, Revision: revision, Gone: gone})
}
