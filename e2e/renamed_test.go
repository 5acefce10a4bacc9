package e2e_test

import "testing"

func TestRenamedApplicationKeepsItsNamespace(t *testing.T) {
	t.Parallel()
	set := newSet("renamed", onTemplate, "renamed-old:renamed")
	create(t, set)
	before := awaitPreview(t, "renamed-old")

	setElements(t, set, "renamed-new:renamed")

	awaitGone(t, before.app)
	after := awaitPreview(t, "renamed-new")
	letBerthCatchUp(t)
	expectIntact(t, before.namespace, before.copy)

	// The last one out deletes.
	setElements(t, set)
	after.awaitClosed(t)
}
