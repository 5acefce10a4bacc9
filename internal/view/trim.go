package view

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// trimMeta keeps an object's identity, its labels and Berth's annotations.
func trimMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, Labels: m.Labels,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}
	for key, value := range m.Annotations {
		if strings.HasPrefix(strings.ToLower(key), v1alpha1.Prefix) || key == v1alpha1.AnnotationDeckhouseSelector || key == argocd.SkipReconcileAnnotation {
			if trimmed.Annotations == nil {
				trimmed.Annotations = map[string]string{}
			}
			trimmed.Annotations[key] = value
		}
	}
	return trimmed
}

// trimApplication keeps the whole of status.resources only once the Application is
// being deleted, so that Argo CD's steady writes to the status change nothing here.
func trimApplication(app *argocd.Application) *argocd.Application {
	trimmed := &argocd.Application{ObjectMeta: trimMeta(&app.ObjectMeta), Spec: app.Spec, Operation: app.Operation, Status: app.Status}
	trimmed.ResourceVersion, trimmed.Finalizers = app.ResourceVersion, app.Finalizers
	if owner := app.Owner(); owner != nil {
		trimmed.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	if slices.ContainsFunc(app.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == v1alpha1.ManagedByBerth }) {
		trimmed.ManagedFields = writtenByBerth
	}
	if app.DeletionTimestamp == nil {
		trimmed.Status.Resources = trimResources(app)
		trimmed.Status.ResourcesTrimmed = len(trimmed.Status.Resources) < len(app.Status.Resources)
	}
	return trimmed
}

// writtenByBerth stands for the managedFields of every Application that Berth has written to.
var writtenByBerth = []metav1.ManagedFieldsEntry{{Manager: v1alpha1.ManagedByBerth}}

// trimResources keeps the Secrets, and one object for each further namespace that the Application deploys into.
func trimResources(app *argocd.Application) []argocd.Resource {
	var kept []argocd.Resource
	represented := map[string]bool{"": true, app.Spec.Destination.Namespace: true}
	for _, resource := range app.Status.Resources {
		if namespace := resource.TargetNamespace(); resource.IsSecret() || !represented[namespace] {
			kept, represented[namespace] = append(kept, resource), true
		}
	}
	return kept
}

func trimSet(set *argocd.ApplicationSet) *argocd.ApplicationSet {
	return &argocd.ApplicationSet{ObjectMeta: trimMeta(&set.ObjectMeta), Spec: set.Spec}
}

func trimProject(project *argocd.AppProject) *argocd.AppProject {
	return &argocd.AppProject{ObjectMeta: trimMeta(&project.ObjectMeta), Spec: project.Spec}
}

func trimSecretSync(sync *v1alpha1.SecretSync) *v1alpha1.SecretSync {
	trimmed := &v1alpha1.SecretSync{ObjectMeta: trimMeta(&sync.ObjectMeta), Spec: sync.Spec, Status: sync.Status}
	trimmed.ResourceVersion, trimmed.Generation = sync.ResourceVersion, sync.Generation
	return trimmed
}

// trimSecret swaps the data for a digest. It keeps the rest of the metadata,
// which an update has to send back, but for kubectl's annotation: that holds the data too.
func trimSecret(secret *corev1.Secret) *plan.Secret {
	trimmed := &plan.Secret{
		ObjectMeta: secret.ObjectMeta, Type: secret.Type,
		Immutable: secret.Immutable != nil && *secret.Immutable, Digest: rule.DigestOf(secret.Data),
		AppliedByArgoCD: argocd.HasApplied(&secret.ObjectMeta),
	}
	trimmed.ManagedFields = nil
	if _, applied := secret.Annotations[corev1.LastAppliedConfigAnnotation]; applied {
		trimmed.Annotations = maps.Clone(secret.Annotations)
		delete(trimmed.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return trimmed
}

func trimAccount(account *corev1.ServiceAccount) *plan.Account {
	trimmed := &plan.Account{Namespace: account.Namespace, Name: account.Name, UID: account.UID, ResourceVersion: account.ResourceVersion}
	for _, entry := range account.ImagePullSecrets {
		trimmed.PullSecrets = append(trimmed.PullSecrets, entry.Name)
	}
	trimmed.Added = slices.Compact(slices.Sorted(slices.Values(parse.List(account.Annotations[v1alpha1.MarkPullSecrets]))))
	return trimmed
}

func secretMaterial(secret *corev1.Secret) *rule.Material {
	marks := plan.Secret{ObjectMeta: secret.ObjectMeta}
	return &rule.Material{Type: secret.Type, Data: secret.Data, IsCopy: marks.IsCopy()}
}

func configMapMaterial(configMap *corev1.ConfigMap) *rule.Material {
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return &rule.Material{Data: data}
}
