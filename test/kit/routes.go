package kit

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// routes knows which of two clusters an object is on. The hub has Argo CD's and Berth's own kinds,
// and the hub's namespaces with all that is in them. The remote cluster has everything else.
type routes struct {
	hub, remote client.WithWatch
	// hubNamespaces has the names as its keys.
	hubNamespaces sync.Map
}

func newRoutes(hub, remote client.WithWatch) *routes {
	r := &routes{hub: hub, remote: remote}
	r.addHubNamespace("argocd")
	r.addHubNamespace("berth-system")
	return r
}

func (r *routes) addHubNamespace(name string) { r.hubNamespaces.Store(name, struct{}{}) }

// at is the client for an object or a list with that key.
func (r *routes) at(object runtime.Object, key client.ObjectKey) client.WithWatch {
	// An object of no known kind gets the same error again from either client.
	kind, _ := r.hub.GroupVersionKindFor(object)
	namespace := key.Namespace
	if kind == corev1.SchemeGroupVersion.WithKind("Namespace") {
		namespace = key.Name
	}
	if _, onHub := r.hubNamespaces.Load(namespace); onHub || kind.Group == argocd.GroupVersion.Group || kind.Group == v1alpha1.GroupVersion.Group {
		return r.hub
	}
	return r.remote
}

func (r *routes) of(object client.Object) client.WithWatch {
	return r.at(object, client.ObjectKeyFromObject(object))
}

// client routes Get, List, Create, Update, Patch and Delete. Any other call goes to the remote cluster.
func (r *routes) client() client.WithWatch {
	return interceptor.NewClient(r.remote, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			return r.at(object, key).Get(ctx, key, object, options...)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			key := client.ObjectKey{Namespace: new(client.ListOptions).ApplyOptions(options).Namespace}
			return r.at(list, key).List(ctx, list, options...)
		},
		Create: func(ctx context.Context, _ client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return r.of(object).Create(ctx, object, options...)
		},
		Update: func(ctx context.Context, _ client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			return r.of(object).Update(ctx, object, options...)
		},
		Patch: func(ctx context.Context, _ client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return r.of(object).Patch(ctx, object, patch, options...)
		},
		Delete: func(ctx context.Context, _ client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return r.of(object).Delete(ctx, object, options...)
		},
	})
}
