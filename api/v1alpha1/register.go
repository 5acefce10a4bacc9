// Package v1alpha1 holds the SecretSync type and the labels, annotations,
// finalizers and Event reasons that make up Berth's public contract.
//
// +kubebuilder:object:generate=true
// +groupName=berth.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// SecretSyncKind is the kind of a SecretSync.
	SecretSyncKind = "SecretSync"
	// SecretSyncCRD is the name of its CustomResourceDefinition.
	SecretSyncCRD = "secretsyncs.berth.dev"
)

// GroupVersion is the API of a SecretSync.
var GroupVersion = schema.GroupVersion{Group: "berth.dev", Version: "v1alpha1"}

// AddToScheme registers SecretSync and its list.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SecretSync{}, &SecretSyncList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
