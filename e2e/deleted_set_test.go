package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestDeletingASetClosesItsPreviews(t *testing.T) {
	t.Parallel()
	for _, cascade := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		for _, label := range labelPlaces {
			t.Run(fmt.Sprintf("%s, label on the %s", cascade, label), func(t *testing.T) {
				t.Parallel()
				name := strings.ToLower(string(cascade)) + "-" + string(label)
				set := newSet(name, label, name)
				create(t, set)
				preview := awaitPreview(t, name)

				must(t, kube.Delete(t.Context(), set, client.PropagationPolicy(cascade)))

				preview.awaitClosed(t)
				awaitGone(t, set)
			})
		}
	}
}

func TestOrphanedApplicationKeepsItsPreviewUntilItIsDeleted(t *testing.T) {
	t.Parallel()
	preview := orphan(t, "orphan-template", onTemplate)
	preview.expectIntact(t)

	must(t, kube.Delete(t.Context(), preview.app))
	preview.awaitClosed(t)
}

func TestOrphanedApplicationWhoseLabelWasOnTheSetKeepsRunningAndIsNotStuck(t *testing.T) {
	t.Parallel()
	preview := orphan(t, "orphan-set", onSet)
	// A missing set is no opt-out, so the running Pods keep their Secret.
	preview.expectIntact(t)

	must(t, kube.Delete(t.Context(), preview.app))
	awaitGone(t, preview.app)
}

// orphan opens a preview and deletes its set as --cascade=orphan does.
func orphan(t *testing.T, name string, label labelPlace) preview {
	t.Helper()
	set := newSet(name, label, name)
	create(t, set)
	preview := awaitPreview(t, name)

	must(t, kube.Delete(t.Context(), set, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	awaitGone(t, set)
	awaitObject(t, argoNamespace, name, func(app *argov1.Application) error {
		if len(app.OwnerReferences) > 0 {
			return fmt.Errorf("it still has the owners %v", app.OwnerReferences)
		}
		return nil
	})
	letBerthCatchUp(t)
	expectIntact(t, preview.app)
	return preview
}
