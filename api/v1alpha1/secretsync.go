package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretSync keeps a copy of a Secret, or of several merged sources, in every
// namespace that it targets.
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
type SecretSync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to copy and where.
	Spec SecretSyncSpec `json:"spec"`
	// status is written once every target has reported.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status SecretSyncStatus `json:"status,omitzero"`
}

// SecretSyncList is a page of SecretSyncs.
// +kubebuilder:object:root=true
type SecretSyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SecretSync `json:"items"`
}

// SecretSyncSpec says what to copy and where. The three targets add up.
//
// +kubebuilder:validation:XValidation:rule="has(self.sourceNamespace) == has(self.sourceSecretName)",message="sourceNamespace and sourceSecretName go together"
// +kubebuilder:validation:XValidation:rule="has(self.sourceSecretName) != has(self.sources)",message="set either sourceNamespace and sourceSecretName, or sources"
// +kubebuilder:validation:XValidation:rule="!has(self.sources) || has(self.targetSecretName)",message="sources needs targetSecretName"
// +kubebuilder:validation:XValidation:rule="has(self.targetApplications) || has(self.targetNamespaceSelector) || (has(self.targetNamespaces) && size(self.targetNamespaces) > 0)",message="set at least one of targetApplications, targetNamespaceSelector and targetNamespaces"
// +kubebuilder:validation:XValidation:rule="!has(self.targetKind) || self.targetKind != 'ConfigMap' || (has(self.sources) && self.sources.all(s, !has(s.secret) || has(s.secret.items)))",message="a ConfigMap is not secret, so targetKind: ConfigMap needs sources, and takes from a Secret only the keys that its items name"
// +kubebuilder:validation:XValidation:rule="!has(self.targetKind) || self.targetKind != 'ConfigMap' || !(has(self.targetType) || has(self.imagePullSecretServiceAccounts))",message="targetType and imagePullSecretServiceAccounts are only for Secrets"
type SecretSyncSpec struct {
	// sourceNamespace holds the one source Secret.
	// +optional
	SourceNamespace NamespaceName `json:"sourceNamespace,omitempty"`
	// sourceSecretName is the one source Secret.
	// +optional
	SourceSecretName ObjectName `json:"sourceSecretName,omitempty"`
	// sources are merged, in order, into one Secret.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Sources []Source `json:"sources,omitempty"`
	// onKeyConflict decides between sources that give one key, or one registry
	// of a docker config, different values.
	// +optional
	// +kubebuilder:default=Fail
	OnKeyConflict KeyConflictPolicy `json:"onKeyConflict,omitempty"`
	// onSourceMissing says whether the last good copies stay while a source is missing.
	// +optional
	// +kubebuilder:default=Keep
	OnSourceMissing SourceMissingPolicy `json:"onSourceMissing,omitempty"`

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
	// excludeNamespaces get no copy, whichever target selects them.
	// +optional
	ExcludeNamespaces Patterns `json:"excludeNamespaces,omitempty"`

	// targetClusters are names or globs of the clusters that the targets are looked for on.
	// in-cluster is the one that Berth runs in, and the default.
	// +optional
	// +kubebuilder:validation:MinItems=1
	TargetClusters Patterns `json:"targetClusters,omitempty"`

	// targetKind is the kind of the copies. The default is Secret.
	// +optional
	TargetKind TargetKind `json:"targetKind,omitempty"`

	// targetSecretName names the copies, of either kind. The default is the source's name.
	// +optional
	TargetSecretName ObjectName `json:"targetSecretName,omitempty"`
	// targetType is the type of the copies. The default is the sources' type if
	// they share one and the keys still fit it, else Opaque.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!(self in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])",message="service account tokens and bootstrap tokens are never copied"
	TargetType string `json:"targetType,omitempty"`
	// targetLabels are set on the copies.
	// +optional
	TargetLabels Metadata `json:"targetLabels,omitempty"`
	// targetAnnotations are set on the copies.
	// +optional
	TargetAnnotations Metadata `json:"targetAnnotations,omitempty"`
	// imagePullSecretServiceAccounts get the copy in their imagePullSecrets. Without it,
	// a copy of a pull secret's type goes on every ServiceAccount of a namespace that Berth owns.
	// [none] turns that off.
	// +optional
	ImagePullSecretServiceAccounts Patterns `json:"imagePullSecretServiceAccounts,omitempty"`
	// adoptExisting takes over an object of the target kind and name that Berth did not make.
	// +optional
	// +kubebuilder:default=false
	AdoptExisting bool `json:"adoptExisting,omitempty"`
	// deletionPolicy says whether the copies outlive this SecretSync.
	// +optional
	// +kubebuilder:default=Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Source is one Secret or one ConfigMap.
// +kubebuilder:validation:XValidation:rule="has(self.secret) != has(self.configMap)",message="a source is either a secret or a configMap"
type Source struct {
	// secret is read as a source.
	// +optional
	Secret *SourceReference `json:"secret,omitempty"`
	// configMap is read as a source.
	// +optional
	ConfigMap *SourceReference `json:"configMap,omitempty"`
}

// SourceReference names a source and the keys to take from it.
type SourceReference struct {
	// namespace holds the source.
	Namespace NamespaceName `json:"namespace"`
	// name is the source's name.
	Name ObjectName `json:"name"`
	// items picks and renames keys. The default is every key.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Items []Item `json:"items,omitempty"`
	// optional lets the source, or any of its items, be missing.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// Item is one key of a source.
type Item struct {
	// key is its name in the source.
	Key Key `json:"key"`
	// targetKey is its name in the copy. The default is key.
	// +optional
	TargetKey Key `json:"targetKey,omitempty"`
}

// ApplicationTarget narrows the managed Applications. Both fields must match.
//
// +kubebuilder:validation:XValidation:rule="has(self.selector) || has(self.projects) || (oldSelf.hasValue() && oldSelf.value() == self)",optionalOldSelf=true,message=`it is empty, as a blank or misspelt field leaves it; name the projects, or write projects: ["*"] for every managed Application`
type ApplicationTarget struct {
	// selector matches the Application's own labels.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.matchExpressions) || self.matchExpressions.all(e, e.operator in ['In', 'NotIn', 'Exists', 'DoesNotExist'])",message="an operator is one of In, NotIn, Exists and DoesNotExist"
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0) || (oldSelf.hasValue() && oldSelf.value() == self)",optionalOldSelf=true,message="it is empty, as a blank or misspelt field leaves it; fill it in, or remove it and name the projects"
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// projects matches the Application's AppProject. An empty list is refused,
	// since it could be read as all or as none.
	// +optional
	// +kubebuilder:validation:MinItems=1
	Projects Patterns `json:"projects,omitempty"`
}

// NamespaceName is the name of a Namespace.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type NamespaceName = string

// ObjectName is the name of a Secret or a ConfigMap.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName = string

// Key is a key of a Secret or a ConfigMap.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
type Key = string

// MaxPatterns bounds every list of names or globs.
const MaxPatterns = 1024

// Patterns are names or globs, each of which must match a whole name.
// +listType=atomic
// +kubebuilder:validation:MaxItems=1024
// +kubebuilder:validation:items:MinLength=1
// +kubebuilder:validation:items:MaxLength=253
type Patterns []string

// Metadata holds labels or annotations for the copies.
// +kubebuilder:validation:MaxProperties=64
// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('berth.dev/') && k != 'argocd.argoproj.io/secret-type')",message="berth.dev/* and argocd.argoproj.io/secret-type cannot be set on a copy"
type Metadata map[string]string

// TargetKind is the kind of a SecretSync's copies.
// +kubebuilder:validation:Enum=Secret;ConfigMap
type TargetKind string

// The values of TargetKind.
const (
	TargetSecret    TargetKind = "Secret"
	TargetConfigMap TargetKind = "ConfigMap"
)

// KeyConflictPolicy decides between sources that disagree.
// +kubebuilder:validation:Enum=Fail;LastWins
type KeyConflictPolicy string

// SourceMissingPolicy says what becomes of the copies while a source is missing.
// +kubebuilder:validation:Enum=Keep;Delete
type SourceMissingPolicy string

// DeletionPolicy says what becomes of the copies when their SecretSync or NamespaceTemplate is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

// The values of the three policies.
const (
	KeyConflictFail     KeyConflictPolicy   = "Fail"
	KeyConflictLastWins KeyConflictPolicy   = "LastWins"
	SourceMissingKeep   SourceMissingPolicy = "Keep"
	SourceMissingDelete SourceMissingPolicy = "Delete"
	DeletionDelete      DeletionPolicy      = "Delete"
	DeletionRetain      DeletionPolicy      = "Retain"
)

// MaxListed bounds each list in a status.
const MaxListed = 100

// SecretSyncStatus sums up the targets. Its lists are sorted and hold at most 100 entries.
type SecretSyncStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready and, while the rule itself is broken, Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// desired counts the namespaces that the targets select.
	// +optional
	Desired int32 `json:"desired"`
	// synced counts those that hold a current copy.
	// +optional
	Synced int32 `json:"synced"`
	// failed counts those where the copy could not be written.
	// +optional
	Failed int32 `json:"failed"`
	// syncedNamespaces hold a current copy. One on another cluster is given as CLUSTER/NAMESPACE.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	SyncedNamespaces []string `json:"syncedNamespaces,omitempty"`
	// failedNamespaces do not.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	FailedNamespaces []string `json:"failedNamespaces,omitempty"`
	// failures give the cause for each failed namespace.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Failures []Failure `json:"failures,omitempty"`
	// lastSyncTime is when a copy was last written.
	// +optional
	LastSyncTime *metav1.Time `json:"lastSyncTime,omitempty"`
}

// Failure says why one namespace lacks its copy.
type Failure struct {
	// cluster holds the namespace. It is absent for the cluster that Berth runs in.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// namespace lacks the copy.
	Namespace string `json:"namespace"`
	// reason is one such as Conflict, QuotaExceeded, Forbidden or WriteFailed.
	Reason string `json:"reason"`
	// message gives the cause and the cure.
	Message string `json:"message"`
}
