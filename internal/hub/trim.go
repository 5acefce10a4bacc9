package hub

import (
	"slices"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// trimMeta keeps an object's identity, its labels and the annotations that Berth reads.
func trimMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	trimmed := metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, Labels: m.Labels,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}
	for key, value := range m.Annotations {
		_, isBerths := parse.MeantKey(key)
		if isBerths || key == v1alpha1.AnnotationDeckhouseSelector || key == argocd.SkipReconcileAnnotation {
			metav1.SetMetaDataAnnotation(&trimmed, key, value)
		}
	}
	return trimmed
}

// trimApplication keeps the whole of status.resources only once the Application is
// being deleted, so that Argo CD's steady writes to the status change nothing here.
func trimApplication(app *argocd.Application) *argocd.Application {
	trimmed := &argocd.Application{ObjectMeta: trimMeta(&app.ObjectMeta), Spec: app.Spec, Operation: app.Operation, Status: app.Status}
	trimmed.ResourceVersion, trimmed.Finalizers = app.ResourceVersion, app.Finalizers
	trimmed.Status.Conditions = app.BerthsConditions()
	if owner := app.Owner(); owner != nil {
		trimmed.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	if isWrittenByBerth(app) {
		trimmed.ManagedFields = writtenByBerth
	}
	if app.DeletionTimestamp == nil {
		trimmed.Status.Resources = trimResources(app)
		trimmed.Status.ResourcesTrimmed = len(trimmed.Status.Resources) < len(app.Status.Resources)
	} else {
		trimmed.Status.Resources = withSharedStrings(app.Status.Resources)
	}
	return trimmed
}

// withSharedStrings takes less memory than the decoded list, which counts when a large set is deleted at once.
func withSharedStrings(resources []argocd.Resource) []argocd.Resource {
	shared := slices.Clone(resources)
	for i := range shared {
		for _, field := range []*string{&shared[i].Group, &shared[i].Kind, &shared[i].Namespace} {
			*field = unique.Make(*field).Value()
		}
	}
	return shared
}

func isWrittenByBerth(app *argocd.Application) bool {
	return slices.ContainsFunc(app.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == v1alpha1.ManagedByBerth })
}

// writtenByBerth stands for the managedFields of every Application that Berth has written to.
var writtenByBerth = []metav1.ManagedFieldsEntry{{Manager: v1alpha1.ManagedByBerth}}

// maxKeptConfigMaps is a limit because an Application can deploy hundreds, such as dashboards.
// Berth yields to one of the others once Argo CD has written over its copy.
const maxKeptConfigMaps = 32

// trimResources keeps the Secrets, the first ConfigMaps, and one object for each further namespace that the Application deploys into.
func trimResources(app *argocd.Application) []argocd.Resource {
	var kept []argocd.Resource
	represented := map[string]bool{"": true, app.Spec.Destination.Namespace: true}
	configMaps := 0
	for _, resource := range app.Status.Resources {
		mayBeInTheWay := resource.MayBeCopied()
		if resource.Kind == rule.KindConfigMap {
			configMaps++
			mayBeInTheWay = mayBeInTheWay && configMaps <= maxKeptConfigMaps
		}
		if namespace := resource.TargetNamespace(); mayBeInTheWay || !represented[namespace] {
			kept, represented[namespace] = append(kept, resource), true
		}
	}
	return kept
}

func trimAppSet(set *argocd.ApplicationSet) *argocd.ApplicationSet {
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

func trimTemplate(template *v1alpha1.NamespaceTemplate) *v1alpha1.NamespaceTemplate {
	trimmed := &v1alpha1.NamespaceTemplate{ObjectMeta: trimMeta(&template.ObjectMeta), Spec: template.Spec, Status: template.Status}
	trimmed.ResourceVersion, trimmed.Generation = template.ResourceVersion, template.Generation
	return trimmed
}
