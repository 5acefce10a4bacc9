package cluster_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/rule"
)

func TestAKindThatIsListedButNotWatchedIsNeverWritable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		f.StopUnneeded()
		template := &rule.Rule{Template: &rule.Template{Outputs: []rule.Output{{Kind: manifest.LimitRange, Name: "main"}}}}
		follow := func() (loading bool, problem *rule.Problem) {
			f.FollowTemplate(t.Context(), template)
			synctest.Wait()
			return f.FollowTemplate(t.Context(), template)
		}

		f.server.FailWatches(errors.New("no answer yet"))
		loading, problem := follow()
		f.Expect(loading).To(BeTrue())
		f.Expect(problem).To(BeNil())

		f.server.FailWatches(apierrors.NewForbidden(schema.GroupResource{Resource: "limitranges"}, "", errors.New("no right")))
		f.Eventually(func() *rule.Problem { _, problem := follow(); return problem }, "1m", "1s").Should(HaveValue(HaveField("Reason", v1alpha1.ReasonForbidden)))

		f.server.FailWatches(nil)
		f.Eventually(func() bool { loading, problem := follow(); return !loading && problem == nil }, "1m", "1s").Should(BeTrue())
	})
}

func TestAnAbridgedObjectKeepsItsKeepMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t)
		large := secret("large", map[string]string{v1alpha1.LabelCopy: "true"})
		large.Annotations["argocd.argoproj.io/sync-options"] = strings.Repeat("Prune=false,", 1000) + "Delete=false"
		f.server.Store(large)
		cached := f.objects()[0]
		f.Expect(cached.Size()).To(BeNumerically("<", 200))
		f.Expect(argocd.KeepMark(&cached.ObjectMeta)).To(HaveSuffix("Delete=false"))
	})
}
