package e2e_test

import (
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/e2e/stack"
)

func TestPreviewReopenedWhileTerminatingGetsAFreshNamespace(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ namespace, successor string }{
		// The set has to wait for Berth to release the name.
		"under the same name": {"reopened-same", "reopened-same"},
		// The successor arrives at once, and finds the namespace Terminating.
		"under another name": {"reopened-other", "reopened-other-again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := newSet(test.namespace, onTemplate, test.namespace)
			create(t, set)
			first := awaitPreview(t, test.namespace)
			blocker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: test.namespace, Name: "blocker", Finalizers: []string{"example.com/hold"},
			}}
			create(t, blocker)
			setElements(t, set)
			awaitVersion(t, first.namespace, "Terminating", func(v stack.Version) bool { return v.DeletionTimestamp != nil })

			setElements(t, set, test.successor+":"+test.namespace)
			awaitObject[argov1.Application](t, argoNamespace, test.successor)
			letBerthCatchUp(t)
			change(t, blocker, func() { blocker.Finalizers = nil })

			first.awaitClosed(t)
			second := awaitPreview(t, test.successor)
			letBerthCatchUp(t)
			second.expectIntact(t)

			setElements(t, set)
			second.awaitClosed(t)
		})
	}
}
