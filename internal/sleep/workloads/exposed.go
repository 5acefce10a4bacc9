package workloads

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/sleep"
)

var httpRoutes = schema.GroupVersionResource{Group: "gateway.networking.k8s.io", Version: "v1", Resource: "httproutes"}

// httpRoute is the part of the Gateway API's type that names Services.
type httpRoute struct {
	Spec struct {
		Rules []struct {
			BackendRefs []struct {
				Kind      string `json:"kind"`
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"backendRefs"`
		} `json:"rules"`
	} `json:"spec"`
}

// readExposed finds the Services whose requests are to wake a namespace.
func readExposed(ctx context.Context, c client.Reader, lister *kube.ObjectLister, namespace string) (*sleep.Exposed, error) {
	routed := sets.New[string]()
	err := each(ctx, c, namespace, networkingv1.SchemeGroupVersion.WithKind("Ingress"), func(object client.Object) {
		routed.Insert(servicesOf(object.(*networkingv1.Ingress))...)
	})
	if err != nil {
		return nil, err
	}
	routes, err := kube.ListAs[httpRoute](ctx, lister, httpRoutes, namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot list each HTTPRoute in namespace %s: %w", namespace, err)
	}
	for _, route := range routes {
		for _, rule := range route.Spec.Rules {
			for _, backend := range rule.BackendRefs {
				if cmp.Or(backend.Kind, "Service") == "Service" && cmp.Or(backend.Namespace, namespace) == namespace {
					routed.Insert(backend.Name)
				}
			}
		}
	}
	exposed := &sleep.Exposed{}
	err = each(ctx, c, namespace, corev1.SchemeGroupVersion.WithKind("Service"), func(object client.Object) {
		exposed.Add(object.(*corev1.Service), routed.Has(object.GetName()))
	})
	if err != nil {
		return nil, err
	}
	return exposed, nil
}

func servicesOf(ingress *networkingv1.Ingress) (names []string) {
	add := func(backend *networkingv1.IngressBackend) {
		if backend != nil && backend.Service != nil {
			names = append(names, backend.Service.Name)
		}
	}
	add(ingress.Spec.DefaultBackend)
	for _, rule := range ingress.Spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			add(&path.Backend)
		}
	}
	return names
}
