package manifest

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds that Berth has types for, and that its shipped role lets it write.
var (
	Secret         = corev1.SchemeGroupVersion.WithKind("Secret")
	ConfigMap      = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	ResourceQuota  = corev1.SchemeGroupVersion.WithKind("ResourceQuota")
	LimitRange     = corev1.SchemeGroupVersion.WithKind("LimitRange")
	ServiceAccount = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	NetworkPolicy  = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	RoleBinding    = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
)

// newTyped is nil for a kind that is not built in.
func newTyped(kind schema.GroupVersionKind) Object {
	switch kind {
	case Secret:
		return &corev1.Secret{}
	case ConfigMap:
		return &corev1.ConfigMap{}
	case ResourceQuota:
		return &corev1.ResourceQuota{}
	case LimitRange:
		return &corev1.LimitRange{}
	case ServiceAccount:
		return &corev1.ServiceAccount{}
	case NetworkPolicy:
		return &networkingv1.NetworkPolicy{}
	case RoleBinding:
		return &rbacv1.RoleBinding{}
	}
	return nil
}

// IsBuiltIn reports whether Berth has a type for a kind, and so needs no discovery for it.
func IsBuiltIn(kind schema.GroupVersionKind) bool { return newTyped(kind) != nil }

// IsOwnedWhole reports whether anything added to an object of a kind counts as an edit, as one more rule in a
// NetworkPolicy must. To the other kinds the API server and controllers add fields that Berth cannot foresee.
func IsOwnedWhole(kind schema.GroupVersionKind) bool {
	return IsBuiltIn(kind) && kind != ServiceAccount
}

// New is an empty object of a kind.
func New(kind schema.GroupVersionKind) Object {
	if typed := newTyped(kind); typed != nil {
		return typed
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}
