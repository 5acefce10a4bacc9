package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/manifest"
)

// KindError says that a cluster does not serve a kind, or not in namespaces.
type KindError struct {
	Kind          schema.GroupVersionKind
	ClusterScoped bool
}

func (e *KindError) Error() string {
	if e.ClusterScoped {
		return fmt.Sprintf("%s is cluster-scoped, and a template holds only namespaced objects; remove it", e.Kind.Kind)
	}
	return fmt.Sprintf("the cluster has no kind %s in %s; correct it or install its CRD, which Berth notices by itself", e.Kind.Kind, e.Kind.GroupVersion())
}

// ClientFor makes a client for a namespaced kind that Mapper need not know. It asks discovery each time.
func (l *ObjectLister) ClientFor(ctx context.Context, kind schema.GroupVersionKind) (client.WithWatch, error) {
	served, err := l.ResourceOf(ctx, kind)
	if err != nil {
		return nil, err
	}
	if served == nil || !slices.Contains(served.Verbs, "watch") {
		return nil, &KindError{Kind: kind}
	}
	if !served.Namespaced {
		return nil, &KindError{Kind: kind, ClusterScoped: true}
	}

	resource := kind.GroupVersion().WithResource(served.Name)
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.AddSpecific(kind, resource, resource, meta.RESTScopeNamespace)
	// Without strict validation, the API server would drop a misspelt field and say nothing.
	return client.NewWithWatch(l.config, client.Options{
		Scheme: Scheme(), Mapper: mapper, FieldOwner: v1alpha1.ManagedByBerth, FieldValidation: metav1.FieldValidationStrict,
	})
}

// ListAs decodes the objects of a resource in one namespace into a type that has only some of their fields.
// A resource that the cluster does not serve has none.
func ListAs[T any](ctx context.Context, l *ObjectLister, resource schema.GroupVersionResource, namespace string) ([]T, error) {
	body, err := l.discovery.RESTClient().Get().AbsPath("/apis", resource.GroupVersion().String(), "namespaces", namespace, resource.Resource).
		SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var list struct {
		Items []T `json:"items"`
	}
	err = json.Unmarshal(body, &list)
	return list.Items, err
}

// NewList is an empty list of what manifest.New gives for a kind.
func NewList(kind schema.GroupVersionKind) client.ObjectList {
	listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
	if manifest.IsBuiltIn(kind) {
		typed, _ := Scheme().New(listKind) // Every built-in kind is in the Scheme.
		list, _ := typed.(client.ObjectList)
		return list
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(listKind)
	return list
}

// ReadObject is nil if there is no such object. It lists by name, since Berth may not get every kind.
func ReadObject(ctx context.Context, c client.Reader, kind schema.GroupVersionKind, namespace, name string) (client.Object, error) {
	list := NewList(kind)
	if err := c.List(ctx, list, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name}); err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	object, _ := items[0].(client.Object)
	return object, nil
}

// MetaOf is the metadata of a typed or an unstructured object.
func MetaOf(object client.Object) *metav1.ObjectMeta {
	if typed, ok := object.(metav1.ObjectMetaAccessor); ok {
		objectMeta, _ := typed.GetObjectMeta().(*metav1.ObjectMeta)
		return objectMeta
	}
	return &meta.AsPartialObjectMetadata(object).ObjectMeta
}

// SetMeta gives an object the parts of some metadata that a client may write.
func SetMeta(object client.Object, objectMeta *metav1.ObjectMeta) {
	objectMeta = objectMeta.DeepCopy()
	object.SetNamespace(objectMeta.Namespace)
	object.SetName(objectMeta.Name)
	object.SetLabels(objectMeta.Labels)
	object.SetAnnotations(objectMeta.Annotations)
	object.SetOwnerReferences(objectMeta.OwnerReferences)
}

// DataKeys are the keys of a Secret or a ConfigMap. Any other object has none.
func DataKeys(object client.Object) sets.Set[string] {
	switch object := object.(type) {
	case *corev1.Secret:
		return sets.KeySet(object.Data)
	case *corev1.ConfigMap:
		return sets.KeySet(object.Data).Union(sets.KeySet(object.BinaryData))
	}
	return nil
}
