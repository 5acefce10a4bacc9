package e2e_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	synccommon "github.com/argoproj/gitops-engine/pkg/sync/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// trial is a scenario in a namespace of its own, with or without the label.
type trial struct {
	scenario
	name     string
	labelled bool

	set               *argov1.ApplicationSet
	app, neighbourApp *argov1.Application
	namespace         *corev1.Namespace
	// objects is in the same order in both trials of a scenario.
	objects []deployedObject
}

type deployedObject struct {
	manifest
	live        *metav1.PartialObjectMetadata
	ofNeighbour bool
}

func (tr *trial) labels() map[string]string {
	if tr.labelled {
		return managed()
	}
	return nil
}

func (tr *trial) allManifests() []manifest {
	manifests := slices.Clone(tr.manifests)
	for i := range manifests {
		manifests[i].namespace = tr.name
	}
	namespace := manifest{kind: namespaceKind, name: tr.name, mark: tr.namespaceMark}
	switch tr.namespaceSource {
	case namespaceHook:
		namespace.hook = preSyncHook
		return append(manifests, namespace)
	case namespaceManifest:
		return append(manifests, namespace)
	default:
		return manifests
	}
}

func (tr *trial) spec(t *testing.T) argov1.ApplicationSpec {
	var documents []string
	for _, m := range tr.allManifests() {
		documents = append(documents, m.yaml())
	}
	spec := deploying(commit(t, documents...), tr.name)
	if !slices.Contains(untrackedNamespaces, tr.namespaceSource) {
		spec.SyncPolicy.SyncOptions = nil
	}
	if tr.namespaceSource == managedMetadata {
		spec.SyncPolicy.ManagedNamespaceMetadata = &argov1.ManagedNamespaceMetadata{Labels: map[string]string{"team": "web"}}
	}
	spec.SyncPolicy.SyncOptions = append(spec.SyncPolicy.SyncOptions, skipValidation)
	if tr.syncOption != "" {
		spec.SyncPolicy.SyncOptions = append(spec.SyncPolicy.SyncOptions, tr.syncOption)
	}
	return spec
}

func (tr *trial) create(t *testing.T) {
	if slices.Contains([]deletion{elementDropped, setDeleted, preserved}, tr.deletion) {
		tr.set = newSet(tr.name, onTemplate, tr.name)
		tr.set.Spec.Template.Labels, tr.set.Spec.Template.Spec = tr.labels(), tr.spec(t)
		tr.set.Spec.SyncPolicy = &argov1.ApplicationSetSyncPolicy{PreserveResourcesOnDeletion: tr.deletion == preserved}
		create(t, tr.set)
		return
	}
	app := newApplication(tr.name, nil)
	app.Labels, app.Spec = tr.labels(), tr.spec(t)
	if tr.deletion == backgroundCascade {
		app.Finalizers = []string{argov1.BackgroundPropagationPolicyFinalizer}
	}
	if tr.deletion == withoutFinalizer {
		app.Finalizers = nil
	}
	create(t, app)
}

func (tr *trial) awaitSynced(t *testing.T) {
	tr.app = awaitObject(t, argoNamespace, tr.name, synced, succeeded, tr.hasFinalizers)
	tr.namespace = awaitObject[corev1.Namespace](t, "", tr.name)
	if tr.labelled {
		awaitObject(t, "", tr.name, claimed)
		awaitObject(t, tr.name, pullSecret, equalsSource)
	}
	for _, m := range tr.allManifests() {
		if m.hook != postDeleteHook {
			tr.objects = append(tr.objects, deployedObject{manifest: m, live: m.live(t)})
		}
	}
}

func (tr *trial) hasFinalizers(app *argov1.Application) error {
	needed := slices.ContainsFunc(tr.manifests, func(m manifest) bool { return m.hook == postDeleteHook })
	if needed && !slices.Contains(app.Finalizers, argov1.PostDeleteFinalizerName) {
		return fmt.Errorf("the hook's finalizer is not among %q", app.Finalizers)
	}
	if tr.labelled {
		return held(app)
	}
	return nil
}

func (tr *trial) neighbourManifest() manifest {
	return manifest{kind: tr.neighbourKind, namespace: tr.name, name: "neighbour"}
}

func (tr *trial) createNeighbour(t *testing.T) {
	app := newApplication(tr.name+"-neighbour", commit(t, tr.neighbourManifest().yaml()))
	app.Labels, app.Spec.SyncPolicy.SyncOptions = nil, argov1.SyncOptions{skipValidation}
	switch tr.neighbour {
	case managedNeighbour:
		app.Labels, app.Spec.Destination.Namespace = tr.labels(), tr.name
	case sameDestination:
		app.Spec.Destination.Namespace = tr.name
	case otherDestination:
		app.Spec.Destination.Namespace = "default"
	case noDestination:
		app.Spec.Destination.Namespace = ""
	}
	create(t, app)
	tr.neighbourApp = app
}

func (tr *trial) awaitNeighbourSynced(t *testing.T) {
	awaitObject(t, argoNamespace, tr.neighbourApp.Name, synced, succeeded)
	if tr.labelled && tr.neighbour == managedNeighbour {
		awaitObject(t, argoNamespace, tr.neighbourApp.Name, held)
	}
	m := tr.neighbourManifest()
	tr.objects = append(tr.objects, deployedObject{manifest: m, live: m.live(t), ofNeighbour: true})
}

func (tr *trial) delete(t *testing.T) {
	switch tr.deletion {
	case elementDropped, preserved:
		setElements(t, tr.set)
	case setDeleted:
		must(t, kube.Delete(t.Context(), tr.set))
	case cascadeFalse:
		change(t, tr.app, func() { controllerutil.RemoveFinalizer(tr.app, argov1.ResourcesFinalizerName) })
		must(t, kube.Delete(t.Context(), tr.app))
	default:
		must(t, kube.Delete(t.Context(), tr.app))
	}
	if slices.ContainsFunc(tr.manifests, func(m manifest) bool { return m.mark == deleteConfirm }) {
		tr.confirmDeletion(t)
	}
}

// confirmDeletion does what `argocd app confirm-deletion` does.
func (tr *trial) confirmDeletion(t *testing.T) {
	awaitVersion(t, tr.app, "deleted", deleted)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, synccommon.AnnotationDeletionApproved, time.Now().Format(time.RFC3339))
	must(t, client.IgnoreNotFound(kube.Patch(t.Context(), tr.app.DeepCopy(), client.RawPatch(client.Merge.Type(), patch))))
}

func (o deployedObject) survives(t *testing.T) bool {
	current := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: o.kind.apiVersion, Kind: o.kind.name}}
	err := kube.Get(t.Context(), client.ObjectKeyFromObject(o.live), current)
	must(t, client.IgnoreNotFound(err))
	return err == nil && current.UID == o.live.UID && current.DeletionTimestamp == nil
}
