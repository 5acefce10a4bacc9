package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
)

func TestChildOfASelfHealingParentIsClosedWithIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		child      string
		finalizers []string
		patches    int
	}{
		"child lists no finalizer":    {"child-bare", nil, 1},
		"child lists Berth's as well": {"child-listed", []string{argov1.ResourcesFinalizerName, berthFinalizer}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			parent := createParent(t, test.child, test.finalizers...)
			child := awaitPreview(t, test.child)

			expectPeace(t, parent, test.child, test.patches)

			must(t, kube.Delete(t.Context(), parent))
			child.awaitClosed(t)
			awaitGone(t, parent)
		})
	}
}

func TestBerthYieldsToAParentThatStripsItsFinalizerAndReliesOnTheRecord(t *testing.T) {
	t.Parallel()
	const name = "child-stripped"
	parent := createParent(t, name, argov1.ResourcesFinalizerName)
	child := awaitOpen(t, name)

	awaitWarning(t, child.app, "FinalizerStripped", berthFinalizer)
	awaitObject(t, argoNamespace, name, func(app *argov1.Application) error {
		if held(app) == nil {
			return errors.New("it still has Berth's finalizer")
		}
		return nil
	})
	expectPeace(t, parent, name, 3)
	child.expectIntact(t)

	must(t, kube.Delete(t.Context(), parent))
	awaitGone(t, parent)
	awaitGone(t, child.namespace)
}

// createParent makes an unmanaged Application whose one manifest is a managed one.
func createParent(t *testing.T, child string, finalizers ...string) *argov1.Application {
	t.Helper()
	var listed string
	if len(finalizers) > 0 {
		listed = "finalizers: [" + strings.Join(finalizers, ", ") + "]"
	}
	parent := newApplication("parent-of-"+child, commit(t, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %[1]s
  labels: {berth.dev/managed: "true"}
  %[2]s
spec:
  project: default
  source: {repoURL: %[3]q, targetRevision: %[4]q, path: .}
  destination: {name: in-cluster, namespace: %[1]s}
  syncPolicy: {automated: {}, syncOptions: [CreateNamespace=true]}`, child, listed, web.RepoURL, web.TargetRevision)))
	parent.Labels = nil
	parent.Spec.Destination.Namespace = argoNamespace
	create(t, parent)
	return parent
}

// expectPeace wants the parent Synced, and Berth to have patched the child's finalizers that often in all.
func expectPeace(t *testing.T, parent *argov1.Application, child string, want int) {
	t.Helper()
	refresh(t, parent, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
	awaitObject(t, argoNamespace, parent.Name, synced)
	letBerthCatchUp(t)
	got := 0
	for _, write := range berthWrites(t, child) {
		if write.Resource == "applications" && write.Code == http.StatusOK && !write.WritesConditions() {
			got++
		}
	}
	if got != want {
		t.Errorf("Berth patched the child %d times, want %d", got, want)
	}
}
