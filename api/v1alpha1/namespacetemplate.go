package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NamespaceTemplate keeps some objects, and passwords of its own, in every namespace that it targets.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=berth
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.desired`
// +kubebuilder:printcolumn:name="Synced",type=integer,JSONPath=`.status.synced`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.failed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NamespaceTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to write and where.
	Spec NamespaceTemplateSpec `json:"spec"`

	// status is written once every target has reported. A namespace counts as synced when it has all of the objects.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status SecretSyncStatus `json:"status,omitzero"`
}

// NamespaceTemplateList is a page of NamespaceTemplates.
// +kubebuilder:object:root=true
type NamespaceTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NamespaceTemplate `json:"items"`
}

// NamespaceTemplateSpec says what to write and where. The three targets add up.
//
// +kubebuilder:validation:XValidation:rule="has(self.targetApplications) || has(self.targetNamespaceSelector) || (has(self.targetNamespaces) && size(self.targetNamespaces) > 0)",message="set at least one of targetApplications, targetNamespaceSelector and targetNamespaces"
type NamespaceTemplateSpec struct {
	// objects are namespaced objects, without a namespace. Secrets do not go here.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XEmbeddedResource
	// +kubebuilder:validation:items:XValidation:rule="!(self.kind == 'Secret' && self.apiVersion == 'v1')",message="whoever may read a template could read a Secret in it; share it with a SecretSync, or use generatedSecrets"
	Objects []runtime.RawExtension `json:"objects,omitempty"`

	// substitute replaces ${NAMESPACE} and ${CLUSTER} in the string values of the objects, and $${ with ${.
	// No variable may be in an object's apiVersion, kind, name, labels, field names, roleRef or a Role's rules.
	// +optional
	Substitute bool `json:"substitute,omitempty"`

	// generatedSecrets hold random letters and digits, different in each namespace.
	// A value is made once, and Berth never changes or removes it.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	GeneratedSecrets []GeneratedSecret `json:"generatedSecrets,omitempty"`

	// targetApplications selects the namespaces of managed Applications; projects: ["*"] is all of them.
	// +optional
	TargetApplications *ApplicationTarget `json:"targetApplications,omitempty"`
	// targetNamespaceSelector selects namespaces by label. It cannot be empty.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in ['In', 'NotIn', 'Exists', 'DoesNotExist'])",message="an operator is one of In, NotIn, Exists and DoesNotExist"
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0) || (oldSelf.hasValue() && oldSelf.value() == self)",optionalOldSelf=true,message=`it is empty, as a blank or misspelt field leaves it; fill it in, or write targetNamespaces: ["*"] for every namespace`
	TargetNamespaceSelector *metav1.LabelSelector `json:"targetNamespaceSelector,omitempty"`
	// targetNamespaces selects namespaces by name; ["*"] is every namespace.
	// +optional
	TargetNamespaces Patterns `json:"targetNamespaces,omitempty"`
	// excludeNamespaces get nothing, whichever target selects them.
	// +optional
	ExcludeNamespaces Patterns `json:"excludeNamespaces,omitempty"`

	// targetClusters are names or globs of the clusters that the targets are looked for on.
	// in-cluster is the one that Berth runs in, and the default.
	// +optional
	// +kubebuilder:validation:MinItems=1
	TargetClusters Patterns `json:"targetClusters,omitempty"`

	// adoptExisting takes over an object of the same kind and name that Berth did not make.
	// A Secret that is taken over keeps its values.
	// +optional
	// +kubebuilder:default=false
	AdoptExisting bool `json:"adoptExisting,omitempty"`

	// deletionPolicy says whether the objects outlive this NamespaceTemplate. Generated Secrets always do.
	// +optional
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// DefaultGeneratedLength is the length of a generated value unless its GeneratedSecret says otherwise.
const DefaultGeneratedLength = 32

// GeneratedSecret is a Secret of random values.
type GeneratedSecret struct {
	// name is the Secret's name.
	Name ObjectName `json:"name"`

	// keys each get a value of their own.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Keys []Key `json:"keys"`

	// length is that of a new value.
	// +optional
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=8
	// +kubebuilder:validation:Maximum=4096
	Length int32 `json:"length,omitempty"`

	// type is the Secret's type, and Opaque by default. That of an existing Secret cannot change.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Type string `json:"type,omitempty"`

	// stringData are further keys, which follow the template. Their values can have ${NAMESPACE},
	// ${CLUSTER}, and ${KEY} for each of the keys. Write $${ for ${.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	StringData map[string]string `json:"stringData,omitempty"`
}
