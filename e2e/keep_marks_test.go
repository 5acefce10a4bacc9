package e2e_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCustomResourceThatArgoCDSparesKeepsItsNamespaceAndItsVolume(t *testing.T) {
	t.Parallel()
	const name = "spared-database"
	orders := manifest{kind: databaseKind, namespace: name, name: "orders", mark: deleteFalse}
	create(t, newApplication(name, commit(t, webDeployment, orders.yaml())))
	preview := awaitPreview(t, name)
	database := orders.live(t)
	volume := createVolume(t, name, metav1.OwnerReference{
		APIVersion: databaseKind.apiVersion, Kind: databaseKind.name, Name: database.Name, UID: database.UID, Controller: new(true),
	})

	must(t, kube.Delete(t.Context(), preview.app))

	expectKept(t, preview.namespace, "Database", "orders")
	awaitGone(t, preview.app)
	awaitGone(t, preview.deployment)
	expectIntact(t, preview.namespace, database, volume)
}

func TestNamespaceThatArgoCDSparesIsKept(t *testing.T) {
	t.Parallel()
	for key, test := range map[string]struct {
		name string
		mark annotation
	}{
		"Delete=false":            {"spared-by-option", deleteFalse},
		"helm.sh/resource-policy": {"spared-by-policy", helmKeep},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			namespace := manifest{kind: namespaceKind, name: test.name, mark: test.mark}
			create(t, newApplication(test.name, commit(t, namespace.yaml(), webDeployment)))
			preview := awaitPreview(t, test.name)
			volume := createVolume(t, test.name)

			must(t, kube.Delete(t.Context(), preview.app))

			expectKept(t, preview.namespace, key)
			awaitGone(t, preview.app)
			expectIntact(t, preview.namespace, volume)
		})
	}
}
