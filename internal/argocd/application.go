package argocd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// ResourcesFinalizer makes Argo CD delete what an Application deployed.
const ResourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

const preDeleteFinalizer = "pre-delete-finalizer.argocd.argoproj.io"

// Both lists are matched exactly, as Argo CD matches them: one of Berth's own
// finalizers shares a prefix with the hooks'.
var (
	cascadeFinalizers = []string{ResourcesFinalizer, ResourcesFinalizer + "/foreground", ResourcesFinalizer + "/background"}
	hookFinalizers    = []string{
		preDeleteFinalizer, preDeleteFinalizer + "/cleanup",
		"post-delete-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io/cleanup",
	}
)

// Cascades reports whether finalizers hold Argo CD's resources finalizer.
func Cascades(finalizers []string) bool {
	return slices.ContainsFunc(finalizers, func(f string) bool { return slices.Contains(cascadeFinalizers, f) })
}

// Finalizing reports whether Argo CD has a cascade or a delete hook still to run.
func (a *Application) Finalizing() bool {
	return Cascades(a.Finalizers) || slices.ContainsFunc(a.Finalizers, func(f string) bool { return slices.Contains(hookFinalizers, f) })
}

// DeletionStep says what a deleted Application waits for. Argo CD takes the steps in this order.
func (a *Application) DeletionStep() string {
	isPostDelete := func(f string) bool { return slices.Contains(hookFinalizers, f) && strings.HasPrefix(f, "post-delete") }
	switch {
	case a.SyncInProgress():
		return "its sync to end"
	case slices.Contains(a.Finalizers, preDeleteFinalizer):
		return "its PreDelete hooks to finish"
	case Cascades(a.Finalizers):
		return "Argo CD to delete what it deployed"
	case slices.ContainsFunc(a.Finalizers, isPostDelete):
		return "its PostDelete hooks to finish"
	}
	return "Argo CD to remove its PreDelete hooks"
}

// HasSyncDeleteFalse reports whether the Application has Delete=false for all
// that it deploys, which Argo CD honours from 3.4.
func (a *Application) HasSyncDeleteFalse() bool {
	return slices.Contains(a.Spec.SyncPolicy.SyncOptions, "Delete=false")
}

// Replaces reports whether a sync replaces objects, which drops the metadata that others gave them.
func (a *Application) Replaces() bool {
	return slices.Contains(a.Spec.SyncPolicy.SyncOptions, "Replace=true")
}

// TargetNamespace is the namespace that a resource lies in, or that it is. It is
// empty for other cluster-scoped resources.
func (r Resource) TargetNamespace() string {
	if r.Group == "" && r.Kind == "Namespace" {
		return r.Name
	}
	return r.Namespace
}

// OtherNamespaces are those that the Application deploys into beside its destination, sorted.
func (a *Application) OtherNamespaces() []string {
	var namespaces []string
	for _, resource := range a.Status.Resources {
		if namespace := resource.TargetNamespace(); namespace != "" && namespace != a.Spec.Destination.Namespace {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// MayBeCopied reports whether the resource is of a kind that Berth copies.
func (r Resource) MayBeCopied() bool {
	return r.Group == "" && (r.Kind == "Secret" || r.Kind == "ConfigMap")
}

// Project is the name of the Application's AppProject.
func (a *Application) Project() string {
	return cmp.Or(a.Spec.Project, "default")
}

// Owner is the reference to the ApplicationSet that generated the Application, or nil.
func (a *Application) Owner() *metav1.OwnerReference {
	for i, owner := range a.OwnerReferences {
		if owner.Kind == application.ApplicationSetKind && strings.HasPrefix(owner.APIVersion, application.Group+"/") {
			return &a.OwnerReferences[i]
		}
	}
	return nil
}

// ListsFinalizer reports whether the set puts a finalizer on its Applications.
func (s *ApplicationSet) ListsFinalizer(finalizer string) bool {
	return s != nil && (slices.Contains(s.Spec.Template.Metadata.Finalizers, finalizer) || strings.Contains(s.Spec.TemplatePatch, finalizer))
}

// GlobalProjectsValid reports whether globalProjects in argocd-cm can be parsed. While it
// cannot, a refusal does not show that a permission was withdrawn.
func (config *Config) GlobalProjectsValid() bool {
	return config.Settings.globalProjectsErr == nil
}

// HasRollingSync reports whether the set, which may be nil, updates an Application only once those of the earlier steps are Healthy.
func (s *ApplicationSet) HasRollingSync() bool {
	return s != nil && s.Spec.Strategy.Type == "RollingSync"
}

// IsBerths reports whether Berth writes conditions of this type.
func (c Condition) IsBerths() bool {
	return c.Type == v1alpha1.ConditionBerthAsleep || c.Type == v1alpha1.ConditionBerthWarning
}

// BerthsConditions are those in the status that Berth has written.
func (a *Application) BerthsConditions() (conditions []Condition) {
	for _, condition := range a.Status.Conditions {
		if condition.IsBerths() {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}
