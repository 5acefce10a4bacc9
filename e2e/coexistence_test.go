package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestArgoCDNeitherPrunesNorFlagsACopyOrTheRecord(t *testing.T) {
	t.Parallel()
	const name = "coexisting"
	create(t, &argov1.AppProject{
		ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: name},
		Spec: argov1.AppProjectSpec{
			SourceRepos:              []string{"*"},
			Destinations:             []argov1.ApplicationDestination{{Server: "*", Namespace: name}, {Server: "*", Namespace: "berth-system"}},
			ClusterResourceWhitelist: []metav1.GroupKind{{Kind: "Namespace"}},
			OrphanedResources:        &argov1.OrphanedResourcesMonitorSettings{Warn: new(true)},
		},
	})
	app := newApplication(name, web)
	app.Spec.Project = name
	app.Spec.SyncPolicy.ManagedNamespaceMetadata = &argov1.ManagedNamespaceMetadata{
		Labels:      map[string]string{"team": "web"},
		Annotations: map[string]string{"example.com/owner": "web"},
	}
	create(t, app)
	preview := awaitPreview(t, name)

	// A second sync, which prunes and applies the Namespace again over the record.
	pruned, smaller := awaitObject[corev1.ConfigMap](t, name, "web"), commit(t, webDeployment)
	change(t, app, func() {
		app.Spec.Source = smaller
		app.Spec.SyncPolicy.ManagedNamespaceMetadata.Labels["team"] = "platform"
	})
	awaitGone(t, pruned)
	awaitObject(t, "", name, claimed, func(namespace *corev1.Namespace) error {
		if namespace.Labels["team"] != "platform" || namespace.Annotations["example.com/owner"] != "web" {
			return fmt.Errorf("it has labels %q and annotations %q", namespace.Labels, namespace.Annotations)
		}
		return nil
	})

	// A real orphan shows that the warnings are on, and that the copy is not counted.
	stray := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "stray"}}
	create(t, stray)
	awaitConditions(t, app, "Application has 1 orphaned resources")
	must(t, kube.Delete(t.Context(), stray))
	awaitConditions(t, app)

	preview.expectIntact(t)
	recorded := false
	for _, version := range history.Of(preview.namespace.UID) {
		err := claimed(&corev1.Namespace{ObjectMeta: version.ObjectMeta})
		if recorded && err != nil {
			t.Errorf("the namespace lost its record at revision %d: %v", version.Revision, err)
		}
		recorded = err == nil
	}

	must(t, kube.Delete(t.Context(), app))
	preview.awaitClosed(t)
}

// awaitConditions waits for the Application to be Synced with exactly these conditions.
func awaitConditions(t *testing.T, app *argov1.Application, want ...string) {
	t.Helper()
	awaitObject(t, argoNamespace, app.Name, synced, func(current *argov1.Application) error {
		var got []string
		for _, condition := range current.Status.Conditions {
			got = append(got, condition.Message)
		}
		if slices.Equal(got, want) {
			return nil
		}
		// An orphan's arrival does not make Argo CD look again.
		refresh(t, current, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
		return fmt.Errorf("it has the conditions %q, want %q", got, want)
	})
}
