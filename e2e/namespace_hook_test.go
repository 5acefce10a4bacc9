package e2e_test

import (
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
)

// Argo CD deletes a hook that exists, waits until it is gone, and only then creates it.
func TestApplicationWhoseNamespaceIsAPreSyncHookSyncs(t *testing.T) {
	t.Parallel()
	newHooked := func(t *testing.T, name string) *argov1.Application {
		t.Cleanup(func() { logBerthOnFailure(t, name) })
		app := newApplication(name, commit(t, manifest{kind: namespaceKind, name: name, hook: preSyncHook}.yaml(), webDeployment))
		app.Spec.SyncPolicy.SyncOptions = nil
		return app
	}

	t.Run("automatically, and then again", func(t *testing.T) {
		t.Parallel()
		app := newHooked(t, "hooked-automated")
		create(t, app)
		first := awaitOpen(t, app.Name, held, succeeded)

		syncByHand(t, app)

		awaitGone(t, first.namespace)
		second := awaitPreview(t, app.Name)
		must(t, kube.Delete(t.Context(), app))
		second.awaitClosed(t)
	})
	t.Run("by hand, after Berth has seen it", func(t *testing.T) {
		t.Parallel()
		app := newHooked(t, "hooked-manual")
		app.Spec.SyncPolicy.Automated = nil
		create(t, app)
		awaitObject(t, argoNamespace, app.Name, held)
		letBerthCatchUp(t)

		syncByHand(t, app)

		preview := awaitPreview(t, app.Name)
		must(t, kube.Delete(t.Context(), app))
		preview.awaitClosed(t)
	})
}
