package e2e_test

import (
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A set strips annotations from its Applications, so the advice has to be about the Namespace.
func TestAdviceOnAGeneratedApplicationKeepsItsNamespace(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		advice string
		follow func(*testing.T, *corev1.Namespace)
	}{
		"advised-annotation": {"berth.dev/on-delete=keep", func(t *testing.T, namespace *corev1.Namespace) {
			change(t, namespace, func() { metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, "berth.dev/on-delete", "keep") })
		}},
		"advised-command": {"berth keep advised-command", func(t *testing.T, namespace *corev1.Namespace) {
			keep := exec.CommandContext(t.Context(), cluster.BerthBinary, "keep", namespace.Name, "--kubeconfig", cluster.Admin.Kubeconfig)
			if output, err := keep.CombinedOutput(); err != nil {
				t.Fatalf("berth keep: %v: %s", err, output)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := newSet(name, onTemplate, name)
			create(t, set)
			preview := awaitPreview(t, name)
			awaitEvent(t, preview.app, "Claimed", test.advice)

			test.follow(t, preview.namespace)

			letBerthCatchUp(t)
			preview.expectIntact(t)
			setElements(t, set)
			expectKept(t, preview.namespace, "berth.dev/on-delete")
			awaitGone(t, preview.app)
		})
	}
}
