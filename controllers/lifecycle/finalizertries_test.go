package lifecycle

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

func TestFinalizerTriesAreForgottenSoonUnlessBerthHasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var tries finalizerTries
		add := lifecycle.Action{Write: plan.Write{Verb: lifecycle.AddFinalizer}, Application: &argocd.Application{ObjectMeta: metav1.ObjectMeta{UID: "web"}}}
		tries.count(add)
		time.Sleep(time.Hour)
		g.Expect(tries.of("web")).To(BeZero())

		for range plan.MaxFinalizerTries {
			tries.count(add)
		}
		time.Sleep(24 * time.Hour)
		g.Expect(tries.of("web")).To(Equal(plan.FinalizerTries{Adds: plan.MaxFinalizerTries}))
	})
}
