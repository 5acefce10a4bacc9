package e2e_test

import "testing"

func TestGeneratedApplicationDeletedByHandComesBackInAFreshNamespace(t *testing.T) {
	t.Parallel()
	const name = "regenerated"
	set := newSet(name, onTemplate, name)
	create(t, set)
	first := awaitPreview(t, name)

	must(t, kube.Delete(t.Context(), first.app))

	first.awaitClosed(t)
	second := awaitPreview(t, name)
	letBerthCatchUp(t)
	second.expectIntact(t)

	setElements(t, set)
	second.awaitClosed(t)
}
