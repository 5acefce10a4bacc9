package cache

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
)

// crd is what matters of a CustomResourceDefinition. The zero value stands for none.
type crd struct {
	uid         types.UID
	terminating bool
}

// CustomResources is a Cache that runs only while its CRD exists, and starts afresh when that is replaced.
type CustomResources[O client.Object, T any] struct {
	*Cache[O, T]
	crdName    string
	crdCache   *Cache[*metav1.PartialObjectMetadata, crd]
	crdChanged Signal

	mu sync.Mutex
	// runningFor is the UID of the CRD that the Cache runs for, or empty.
	runningFor types.UID
}

// NewCustomResources makes an empty cache. handlers.StateChanged is required, and is called for changes to the CRD too.
func NewCustomResources[O client.Object, T any](c Client, crdName string, source Source, handlers Handlers[O, T]) *CustomResources[O, T] {
	r := &CustomResources[O, T]{Cache: New(c, source, handlers), crdName: crdName, crdChanged: NewSignal()}
	r.crdCache = New(c,
		Source{
			Description: "CustomResourceDefinition " + crdName, Name: crdName,
			NewList: func() client.ObjectList { return kube.NewMetadataList(kube.CRD) },
		},
		Handlers[*metav1.PartialObjectMetadata, crd]{
			Trim: func(object *metav1.PartialObjectMetadata) *crd {
				return &crd{uid: object.UID, terminating: object.DeletionTimestamp != nil}
			},
			Changed:      func(_, _ *crd) { r.crdChanged.Notify() },
			StateChanged: r.crdChanged.Notify,
		})
	return r
}

// Start follows the CRD, and the objects while there is one, until ctx ends.
func (r *CustomResources[O, T]) Start(ctx context.Context, group *Group) {
	group.Run(ctx, r.crdCache)
	group.Go(func() {
		stop := func() {}
		for r.crdChanged.Wait(ctx) {
			if uid := r.crd().uid; uid != r.CRD() {
				stop()
				stop = r.restartFor(ctx, group, uid)
			}
			r.handlers.StateChanged()
		}
	})
}

func (r *CustomResources[O, T]) restartFor(ctx context.Context, group *Group, uid types.UID) (stop func()) {
	r.Reset()
	r.mu.Lock()
	r.runningFor = uid
	r.mu.Unlock()
	if uid == "" {
		return func() {}
	}
	return group.RunUntilStopped(ctx, r.Cache)
}

func (r *CustomResources[O, T]) crd() crd {
	if current := r.crdCache.Get("", r.crdName); current != nil {
		return *current
	}
	return crd{}
}

// CRD is the UID of the CRD that the objects belong to, or empty if there is none.
func (r *CustomResources[O, T]) CRD() types.UID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runningFor
}

// ListedCRD is CRD once the objects have been listed, and empty before.
func (r *CustomResources[O, T]) ListedCRD() types.UID {
	if uid := r.CRD(); r.State().Listed {
		return uid
	}
	return ""
}

// LiveCRD is the UID of the CRD as last seen, or empty if that is absent or terminating.
func (r *CustomResources[O, T]) LiveCRD() types.UID {
	if current := r.crd(); !current.terminating {
		return current.uid
	}
	return ""
}

// State counts a missing CRD as a complete, empty list.
func (r *CustomResources[O, T]) State() State {
	crdState, uid := r.crdCache.State(), r.crd().uid
	switch {
	case uid != r.CRD():
		return State{Err: crdState.Err}
	case uid == "":
		return crdState
	}
	return CombineStates(crdState, r.Cache.State())
}

// Refresh lists the objects again, if there is a CRD for them.
func (r *CustomResources[O, T]) Refresh(ctx context.Context) error {
	if r.crd().uid == "" {
		return nil
	}
	err := r.Cache.Refresh(ctx)
	if err != nil {
		// The CRD may be gone, and its watch may lag too. With this, the next try will know.
		_ = r.RefreshCRD(ctx)
	}
	return err
}

// RefreshCRD reads the CRD again.
func (r *CustomResources[O, T]) RefreshCRD(ctx context.Context) error { return r.crdCache.Refresh(ctx) }
