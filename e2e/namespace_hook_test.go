package e2e_test

import (
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
		early := &corev1.Namespace{}
		must(t, client.IgnoreNotFound(kube.Get(t.Context(), client.ObjectKey{Name: app.Name}, early)))

		startSync(t, app)

		if early.UID != "" {
			awaitGone(t, early)
		}
		// Argo CD does not notice the end of a namespace that it does not track. Its
		// periodic resync would hide that, given time.
		awaitWithin(t, 30*time.Second, "Argo CD to create the namespace", func() error {
			return kube.Get(t.Context(), client.ObjectKey{Name: app.Name}, &corev1.Namespace{})
		})
		preview := awaitOpen(t, app.Name, held, succeeded)
		must(t, kube.Delete(t.Context(), app))
		preview.awaitClosed(t)
	})
}
