package e2e_test

import (
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"

	"github.com/berth-dev/berth/e2e/stack"
)

func TestWishToKeepOutlastsASyncThatReplacesTheNamespace(t *testing.T) {
	t.Parallel()
	const name = "replaced"
	last := newApplication(name, web)
	last.Spec.SyncPolicy.SyncOptions = argov1.SyncOptions{"CreateNamespace=true", "Replace=true"}
	last.Spec.SyncPolicy.ManagedNamespaceMetadata = &argov1.ManagedNamespaceMetadata{Labels: map[string]string{"team": "web"}}
	create(t, last)
	preview := awaitPreview(t, name)

	first := newApplication("keeper-of-"+name, commit(t, manifest{kind: configMapKind, namespace: name, name: "keeper"}.yaml()))
	first.Annotations = map[string]string{"berth.dev/on-delete": "keep"}
	first.Spec.Destination.Namespace = name
	create(t, first)
	awaitObject(t, argoNamespace, first.Name, synced, held)
	must(t, kube.Delete(t.Context(), first))
	left := awaitGone(t, first)

	syncByHand(t, last)
	awaitVersion(t, preview.namespace, "without its record", func(v stack.Version) bool {
		return v.Revision > left && v.Annotations["berth.dev/record"] == ""
	})
	must(t, kube.Delete(t.Context(), last))

	expectKept(t, preview.namespace, first.Name)
	awaitGone(t, last)
}
