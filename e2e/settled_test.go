package e2e_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/argoproj/argo-cd/v2/common"
	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/stack"
)

func TestSettledGeneratedApplicationGetsNoWrite(t *testing.T) {
	t.Parallel()
	for _, label := range labelPlaces {
		t.Run("label on the "+string(label), func(t *testing.T) {
			t.Parallel()
			name := "settled-" + string(label)
			set := newSet(name, label, name)
			create(t, set)
			app := awaitPreview(t, name).app
			finalizers := slices.Sorted(slices.Values(app.Finalizers))
			letBerthCatchUp(t)
			writes, versions := len(berthWrites(t, name)), len(history.Of(app.UID))

			for round := range 3 {
				refresh(t, set, common.AnnotationApplicationSetRefresh, "true")
				refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeHard))
				// A changed template makes the set rewrite the Application's metadata.
				mark := strconv.Itoa(round)
				change(t, set, func() { set.Spec.Template.Annotations = map[string]string{"example.com/round": mark} })
				awaitVersion(t, app, "regenerated", func(v stack.Version) bool { return v.Annotations["example.com/round"] == mark })
			}
			letBerthCatchUp(t)

			for _, write := range berthWrites(t, name)[writes:] {
				t.Errorf("Berth wrote: %s %s (%d)", write.Verb, write.URI, write.Code)
			}
			for _, version := range history.Of(app.UID)[versions:] {
				if !slices.Equal(slices.Sorted(slices.Values(version.Finalizers)), finalizers) {
					t.Errorf("at revision %d the finalizers were %q, want %q", version.Revision, version.Finalizers, finalizers)
				}
			}
		})
	}
}

// refresh sets an annotation that Argo CD removes once it has done as asked.
func refresh(t *testing.T, object client.Object, key, value string) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	must(t, kube.Patch(t.Context(), object, client.RawPatch(client.Merge.Type(), patch)))
	asked, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	must(t, err)
	awaitVersion(t, object, "refreshed", func(v stack.Version) bool {
		return v.Revision > asked && !metav1.HasAnnotation(v.ObjectMeta, key)
	})
}
