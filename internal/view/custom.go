package view

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/connection"
	"github.com/berth-dev/berth/internal/feed"
)

// definition is what matters of a CRD.
type definition struct {
	uid         types.UID
	terminating bool
}

// custom is a feed of custom resources. It runs while their CRD exists, and
// starts afresh when that is replaced.
type custom[O client.Object, T any] struct {
	*feed.Feed[O, T]
	name    string
	crd     *feed.Feed[*metav1.PartialObjectMetadata, definition]
	wake    signal
	changed func()

	mu sync.Mutex
	// serving is the UID of the CRD that the feed runs for.
	serving types.UID
}

// newCustom calls handlers.StateChanged for changes to the CRD too.
func newCustom[O client.Object, T any](c client.WithWatch, crd string, source feed.Source, handlers feed.Handlers[O, T]) *custom[O, T] {
	g := &custom[O, T]{Feed: feed.New(c, source, handlers), name: crd, wake: newSignal(), changed: handlers.StateChanged}
	g.crd = feed.New(c,
		feed.Source{What: "CustomResourceDefinition " + crd, Name: crd, NewList: func() client.ObjectList { return metadataList(connection.CRD) }},
		feed.Handlers[*metav1.PartialObjectMetadata, definition]{
			Trim: func(o *metav1.PartialObjectMetadata) *definition {
				return &definition{uid: o.UID, terminating: o.DeletionTimestamp != nil}
			},
			Changed:      func(_, _ *definition) { g.wake.raise() },
			StateChanged: g.wake.raise,
		})
	return g
}

func metadataList(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

func (g *custom[O, T]) start(ctx context.Context, v *View) {
	v.follow(ctx, g.crd)
	v.running.Go(func() {
		stop := func() {}
		for g.wake.wait(ctx) {
			if uid := g.definition().uid; uid != g.served() {
				stop()
				g.Reset()
				g.mu.Lock()
				g.serving = uid
				g.mu.Unlock()
				if stop = func() {}; uid != "" {
					stop = v.borrow(ctx, g.Feed)
				}
			}
			g.changed()
		}
	})
}

func (g *custom[O, T]) definition() definition {
	if d := g.crd.Get("", g.name); d != nil {
		return *d
	}
	return definition{}
}

func (g *custom[O, T]) served() types.UID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.serving
}

// live is the UID of the CRD, or empty if that is absent or terminating.
func (g *custom[O, T]) live() types.UID {
	if d := g.definition(); !d.terminating {
		return d.uid
	}
	return ""
}

// state counts a missing CRD as a complete, empty list.
func (g *custom[O, T]) state() feed.State {
	state, uid := g.crd.State(), g.definition().uid
	switch {
	case uid != g.served():
		return feed.State{Err: state.Err}
	case uid == "":
		return state
	}
	return joint(state, g.State())
}

// refresh reads the objects afresh, if there is a CRD for them.
func (g *custom[O, T]) refresh(ctx context.Context) error {
	if g.definition().uid == "" {
		return nil
	}
	err := g.Refresh(ctx)
	if err != nil {
		// The CRD may be gone, with its watch behind too. The next try will know.
		_ = g.crd.Refresh(ctx)
	}
	return err
}
