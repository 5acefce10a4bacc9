package e2e_test

import "testing"

func TestNamespaceIsKeptWhileAnotherApplicationDeploysIntoIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ namespace, destination string }{
		"it has another destination namespace": {"used-from-elsewhere", "elsewhere"},
		"it has no destination namespace":      {"used-from-nowhere", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			create(t, newApplication(test.namespace, web))
			preview := awaitPreview(t, test.namespace)
			data := manifest{kind: volumeKind, namespace: test.namespace, name: "data"}
			other := newApplication("storage-for-"+test.namespace, commit(t, data.yaml()))
			other.Labels = nil
			other.Spec.Destination.Namespace = test.destination
			create(t, other)
			awaitObject(t, argoNamespace, other.Name, synced)
			volume := data.live(t)

			must(t, kube.Delete(t.Context(), preview.app))

			expectKept(t, preview.namespace, other.Name)
			awaitGone(t, preview.app)
			expectIntact(t, preview.namespace, volume)
		})
	}
}
