// Package v1alpha1 holds SecretSync, NamespaceTemplate and the labels, annotations,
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
	// NamespaceTemplateKind is the kind of a NamespaceTemplate.
	NamespaceTemplateKind = "NamespaceTemplate"
	// NamespaceTemplateCRD is the name of its CustomResourceDefinition.
	NamespaceTemplateCRD = "namespacetemplates.berth.dev"
)

// GroupVersion is the API of both kinds.
var GroupVersion = schema.GroupVersion{Group: "berth.dev", Version: "v1alpha1"}

// AddToScheme registers both kinds and their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &SecretSync{}, &SecretSyncList{}, &NamespaceTemplate{}, &NamespaceTemplateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
