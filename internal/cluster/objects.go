package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

func (conn *Connection) newObjectCache(k *kindCaches, source cache.Source) *objectCache {
	source.NewList = func() client.ObjectList { return kube.NewList(k.kind) }
	return cache.New(k.client, source, cache.Handlers[client.Object, seed.Object]{
		Trim:            func(object client.Object) *seed.Object { return trimIfLarge(conn.Trim(k.kind, object)) },
		Index:           func(object *seed.Object) []string { return []string{object.Namespace} },
		Changed:         conn.objectChanged,
		IgnoreOwnWrites: true,
		StateChanged:    conn.listener.StateChanged,
	})
}

func (conn *Connection) objectChanged(before, after *seed.Object) {
	latest := cache.Latest(before, after)
	conn.listener.ObjectChanged(latest.Namespace, latest.Key(), latest.IsCopy() || before != nil && before.IsCopy())
}

// Trim keeps a digest in place of an object's data, but for a generated Secret's. It keeps the rest of the metadata,
// which an update has to send back, but not kubectl's annotation: that holds the data too.
func (conn *Connection) Trim(kind schema.GroupVersionKind, object client.Object) *seed.Object {
	objectMeta := kube.MetaOf(object)
	trimmed := &seed.Object{ObjectMeta: *objectMeta, Kind: kind, Installation: conn.Installation, AppliedByArgoCD: argocd.HasApplied(objectMeta)}
	trimmed.ManagedFields = nil
	if _, applied := objectMeta.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		trimmed.Annotations = maps.Clone(objectMeta.Annotations)
		delete(trimmed.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	switch object := object.(type) {
	case *corev1.Secret:
		trimmed.Type, trimmed.Immutable = object.Type, ptr.Deref(object.Immutable, false)
		if trimmed.IsGenerated() {
			trimmed.Data = object.Data
		} else {
			trimmed.Digest = rule.DigestOf(object.Data)
		}
	case *corev1.ConfigMap:
		trimmed.Immutable, trimmed.Digest = ptr.Deref(object.Immutable, false), rule.ConfigMapData(object).Digest()
	default:
		trimmed.Body = manifest.BodyOf(object)
		if manifest.IsOwnedWhole(kind) {
			trimmed.Digest, trimmed.Body = rule.DigestOfBody(trimmed.Body), ""
		}
	}
	return trimmed
}

// Copies are those of every kind and namespace, in no order.
func (conn *Connection) Copies() (copies []*seed.Object) {
	conn.eachKind(func(k *kindCaches) { copies = append(copies, k.copies.All()...) })
	return copies
}

// ObjectsIn are the copies in a namespace, and any other object under a rule's target kind and name.
func (conn *Connection) ObjectsIn(namespace string) (objects []*seed.Object) {
	conn.eachKind(func(k *kindCaches) {
		ofKind := append(k.copies.ByIndex(namespace), k.sameName.in(namespace)...)
		objects = append(objects, newestOfEach(ofKind, func(object *seed.Object) (string, string) { return object.Name, object.ResourceVersion })...)
	})
	return objects
}

// newestOfEach keeps one value for each name. For a moment after a label has changed, two caches can hold the same object.
func newestOfEach[T any](values []*T, identify func(*T) (name, resourceVersion string)) []*T {
	slices.SortFunc(values, func(a, b *T) int {
		nameA, versionA := identify(a)
		nameB, versionB := identify(b)
		return cmp.Or(cmp.Compare(nameA, nameB), cache.CompareVersions(versionB, versionA))
	})
	return slices.CompactFunc(values, func(a, b *T) bool {
		nameA, _ := identify(a)
		nameB, _ := identify(b)
		return nameA == nameB
	})
}

// PutCopy shows the result of a write at once. If admission has taken the label off,
// the watch on the copies would never report that object again, so it is left to the
// watch on its name.
func (conn *Connection) PutCopy(kind schema.GroupVersionKind, object client.Object) {
	if k := conn.cachesOf(kind); k != nil && object.GetLabels()[v1alpha1.LabelCopy] == "true" {
		k.copies.Put(object)
		conn.revisitEarlyPods(object.GetNamespace())
	}
}

// ForgetCopy shows at once that a copy was deleted, or is no longer one.
func (conn *Connection) ForgetCopy(object *seed.Object) {
	if k := conn.cachesOf(object.Kind); k != nil {
		k.copies.Forget(object.Namespace, object.Name, object.ResourceVersion)
	}
}
