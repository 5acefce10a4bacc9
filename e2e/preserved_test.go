package e2e_test

import (
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

func TestPreserveResourcesOnDeletionLeavesWorkloadsAndTheirSecrets(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*testing.T, *argov1.ApplicationSet){
		"element": func(t *testing.T, set *argov1.ApplicationSet) { setElements(t, set) },
		// The set goes first, so only the record can tell what it asked for.
		"set": func(t *testing.T, set *argov1.ApplicationSet) { must(t, kube.Delete(t.Context(), set)) },
	} {
		t.Run("the "+name+" is removed", func(t *testing.T) {
			t.Parallel()
			set := newSet("preserved-"+name, onTemplate, "preserved-"+name)
			set.Spec.SyncPolicy = &argov1.ApplicationSetSyncPolicy{PreserveResourcesOnDeletion: true}
			create(t, set)
			preview := awaitPreview(t, set.Name)

			remove(t, set)

			preview.expectLeftRunning(t)
		})
	}
}

func TestNonCascadingDeleteLeavesWorkloadsAndTheirSecrets(t *testing.T) {
	t.Parallel()
	app := newApplication("uncascaded", web)
	create(t, app)
	preview := awaitPreview(t, app.Name)

	// The two requests of `argocd app delete --cascade=false`.
	change(t, app, func() { controllerutil.RemoveFinalizer(app, argov1.ResourcesFinalizerName) })
	must(t, kube.Delete(t.Context(), app))

	preview.expectLeftRunning(t)
}

func (p preview) expectLeftRunning(t *testing.T) {
	t.Helper()
	awaitGone(t, p.app)
	letBerthCatchUp(t)
	p.expectIntact(t)
}
