// Package argocd holds the few Argo CD fields that Berth reads, and repeats
// Argo CD's checks of a destination against its AppProject.
//
// Argo CD's own types would pin Kubernetes 1.31 and lack what Argo CD 3 added.
// These are partial, so they must never be sent in an Update.
//
// +kubebuilder:object:generate=false
// +kubebuilder:skip
package argocd

import (
	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API that Argo CD 2 and 3 both serve.
var GroupVersion = schema.GroupVersion{Group: application.Group, Version: "v1alpha1"}

// AddToScheme registers the partial types under Argo CD's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Application{}, &ApplicationList{},
		&ApplicationSet{}, &ApplicationSetList{},
		&AppProject{}, &AppProjectList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Application is the part of an Argo CD Application that Berth reads.
// +kubebuilder:object:root=true
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ApplicationSpec `json:"spec"`
	// Operation is set while a sync is requested or running.
	Operation *Operation        `json:"operation,omitempty"`
	Status    ApplicationStatus `json:"status,omitzero"`
}

// ApplicationSpec says where an Application deploys, and under which project.
// +kubebuilder:object:generate=true
type ApplicationSpec struct {
	Project     string      `json:"project"`
	Destination Destination `json:"destination"`
	SyncPolicy  SyncPolicy  `json:"syncPolicy,omitzero"`
	// These tell when what it deploys has changed, as a pull request's generator makes it at each push.
	Source  Fingerprint `json:"source,omitempty"`
	Sources Fingerprint `json:"sources,omitempty"`
}

// SyncPolicy holds the options that apply to all of an Application's resources.
// +kubebuilder:object:generate=true
type SyncPolicy struct {
	SyncOptions              []string          `json:"syncOptions,omitempty"`
	ManagedNamespaceMetadata NamespaceMetadata `json:"managedNamespaceMetadata,omitzero"`
}

// NamespaceMetadata is what Argo CD sets on the destination namespace.
// +kubebuilder:object:generate=true
type NamespaceMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Destination names a cluster, by URL or by name, and a namespace in it. In an
// AppProject each field is a pattern.
// +kubebuilder:object:generate=true
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Operation is a sync, and who started it.
// +kubebuilder:object:generate=true
type Operation struct {
	InitiatedBy Initiator `json:"initiatedBy,omitzero"`
	Sync        Revisions `json:"sync,omitzero"`
}

// Initiator is who started an Operation.
// +kubebuilder:object:generate=true
type Initiator struct {
	Username  string `json:"username,omitempty"`
	Automated bool   `json:"automated,omitempty"`
}

// Revisions are those of an Application's one source, or of several.
// +kubebuilder:object:generate=true
type Revisions struct {
	Revision  Fingerprint `json:"revision,omitempty"`
	Revisions Fingerprint `json:"revisions,omitempty"`
}

// ApplicationStatus lists what Argo CD deployed. Whoever can write the
// Application can write this too, so it is only ever a reason to keep.
// +kubebuilder:object:generate=true
type ApplicationStatus struct {
	Resources      []Resource     `json:"resources,omitempty"`
	OperationState OperationState `json:"operationState,omitzero"`
	Conditions     []Condition    `json:"conditions,omitempty"`
	// ResourcesTrimmed is set by Berth's cache if it has left entries out of Resources.
	ResourcesTrimmed bool `json:"-"`
	// ControllerNamespace is that of the Argo CD which last compared the Application.
	ControllerNamespace string `json:"controllerNamespace,omitempty"`
}

// OperationState is how far the last sync has come.
// +kubebuilder:object:generate=true
type OperationState struct {
	Phase      string       `json:"phase,omitempty"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	Operation  *Operation   `json:"operation,omitempty"`
	SyncResult Revisions    `json:"syncResult,omitzero"`
}

// Condition is whole, since Berth has to write back those of Argo CD beside its own.
// +kubebuilder:object:generate=true
type Condition struct {
	Type               string       `json:"type"`
	Message            string       `json:"message"`
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}

// Resource identifies one deployed object.
// +kubebuilder:object:generate=true
type Resource struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Hook      bool   `json:"hook,omitempty"`
}

// ApplicationList is a page of Applications.
// +kubebuilder:object:root=true
type ApplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Application `json:"items"`
}

// ApplicationSet is the part of an Argo CD ApplicationSet that Berth reads.
// +kubebuilder:object:root=true
type ApplicationSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ApplicationSetSpec `json:"spec"`
}

// ApplicationSetSpec holds what decides the finalizers and the settings of generated Applications.
// +kubebuilder:object:generate=true
type ApplicationSetSpec struct {
	Template      Template      `json:"template"`
	TemplatePatch string        `json:"templatePatch,omitempty"`
	SyncPolicy    SetSyncPolicy `json:"syncPolicy,omitzero"`
	Strategy      Strategy      `json:"strategy,omitzero"`
}

// Strategy says in which order a set updates its Applications.
// +kubebuilder:object:generate=true
type Strategy struct {
	Type string `json:"type,omitempty"`
}

// Template is the Application that a set generates.
// +kubebuilder:object:generate=true
type Template struct {
	Metadata TemplateMetadata `json:"metadata"`
	Spec     TemplateSpec     `json:"spec,omitzero"`
}

// TemplateSpec has the project of a set's Applications, which may hold parameters.
// +kubebuilder:object:generate=true
type TemplateSpec struct {
	Project string `json:"project"`
}

// TemplateMetadata is the metadata that a set enforces on its Applications.
// +kubebuilder:object:generate=true
type TemplateMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

// SetSyncPolicy says what becomes of a generated Application's resources.
// +kubebuilder:object:generate=true
type SetSyncPolicy struct {
	PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion,omitempty"`
}

// ApplicationSetList is a page of ApplicationSets.
// +kubebuilder:object:root=true
type ApplicationSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ApplicationSet `json:"items"`
}

// AppProject is the part of an Argo CD AppProject that Berth reads.
// +kubebuilder:object:root=true
type AppProject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppProjectSpec `json:"spec"`
}

// AppProjectSpec holds a project's limits. A nil list and an empty one differ
// for NamespaceResourceWhitelist, as they do in Argo CD.
// +kubebuilder:object:generate=true
type AppProjectSpec struct {
	Destinations                    []Destination     `json:"destinations,omitempty"`
	SourceNamespaces                []string          `json:"sourceNamespaces,omitempty"`
	ClusterResourceWhitelist        []ResourcePattern `json:"clusterResourceWhitelist,omitempty"`
	ClusterResourceBlacklist        []ResourcePattern `json:"clusterResourceBlacklist,omitempty"`
	NamespaceResourceWhitelist      []ResourcePattern `json:"namespaceResourceWhitelist,omitempty"`
	NamespaceResourceBlacklist      []ResourcePattern `json:"namespaceResourceBlacklist,omitempty"`
	PermitOnlyProjectScopedClusters bool              `json:"permitOnlyProjectScopedClusters,omitempty"`
	// DestinationServiceAccounts count only if argocd-cm turns impersonation on.
	DestinationServiceAccounts []DestinationServiceAccount `json:"destinationServiceAccounts,omitempty"`
}

// DestinationServiceAccount is the account, as NAME or NAMESPACE:NAME, that Argo CD deploys to some destinations with.
// +kubebuilder:object:generate=true
type DestinationServiceAccount struct {
	Server                string `json:"server"`
	Namespace             string `json:"namespace,omitempty"`
	DefaultServiceAccount string `json:"defaultServiceAccount"`
}

// ResourcePattern matches kinds. Argo CD 3 added Name, for cluster resources.
// +kubebuilder:object:generate=true
type ResourcePattern struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
}

// AppProjectList is a page of AppProjects.
// +kubebuilder:object:root=true
type AppProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppProject `json:"items"`
}
