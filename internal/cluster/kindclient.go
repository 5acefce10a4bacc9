package cluster

import (
	"context"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
)

// kindClient is the client for one kind. For one that is not built in, it asks discovery until the
// cluster serves the kind. So a cache that keeps trying picks up a CRD that comes later.
type kindClient struct {
	kind    schema.GroupVersionKind
	lister  *kube.ObjectLister
	current atomic.Pointer[client.WithWatch]
	// watched says that the API server has accepted a watch, and onFirstWatch is called when it does.
	watched      atomic.Bool
	onFirstWatch func()
}

func (k *kindClient) get(ctx context.Context) (client.WithWatch, error) {
	if c := k.current.Load(); c != nil {
		return *c, nil
	}
	c, err := k.lister.ClientFor(ctx, k.kind)
	if err == nil {
		k.current.Store(&c)
	}
	return c, err
}

func (k *kindClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	c, err := k.get(ctx)
	if err == nil {
		err = c.List(ctx, list, options...)
	}
	if apierrors.IsNotFound(err) && !manifest.IsBuiltIn(k.kind) {
		k.current.Store(nil)
		return &kube.KindError{Kind: k.kind}
	}
	return err
}

func (k *kindClient) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	c, err := k.get(ctx)
	if err != nil {
		return nil, err
	}
	watcher, err := c.Watch(ctx, list, options...)
	if err == nil && !k.watched.Swap(true) {
		k.onFirstWatch()
	}
	return watcher, err
}
