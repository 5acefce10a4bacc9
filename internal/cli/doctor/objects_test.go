package doctor

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/plan"
)

func TestKubernetesGetsTimeToSayWhyANamespaceIsTerminating(t *testing.T) {
	findingsAfter := func(waited time.Duration) []Finding {
		var state forecast.State
		state.Name, state.Now = "pr-1", time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
		state.Namespace = &plan.Namespace{Name: state.Name, Deleted: state.Now.Add(-waited)}
		var check Check
		d := doctor{forecasts: []*inspect.Forecast{{Now: &state}}}
		NewWithT(t).Expect(d.checkNamespaces(t.Context(), &check)).To(Succeed())
		return check.Findings
	}
	g := NewWithT(t)
	g.Expect(findingsAfter(17 * time.Second)).To(BeEmpty())
	g.Expect(findingsAfter(6 * time.Minute)).To(ConsistOf(HaveField("Message", ContainSubstring("kube-controller-manager"))))
}
