package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/plan"
)

func (e *checker) rules(_ context.Context, c *Check) error {
	for _, r := range e.View.Rules().All() {
		if problem := cmp.Or(r.Problem, r.ArgoProblem, r.Unusable); problem != nil {
			c.find(inspect.ObjectOf(r.Object), "%s", problem.Message)
		}
	}
	return nil
}

// namespaces looks at all of them: one that Berth never claimed can hold up a claim too.
func (e *checker) namespaces(_ context.Context, c *Check) error {
	for _, f := range e.forecasts {
		ns := f.Now.Namespace
		if !ns.Terminating() || f.Now.Now.Sub(ns.Deleted) < plan.StuckAfter {
			continue
		}
		cause := "It names no cause; check that kube-controller-manager runs"
		if len(ns.Blockers) > 0 {
			cause = strings.Join(ns.Blockers, ". ") + "; have their owners finish, or remove what is named"
		}
		c.find(inspect.Object{Kind: "Namespace", Name: ns.Name}, "It has been Terminating for %s. %s", duration.HumanDuration(f.Now.Now.Sub(ns.Deleted)), cause)
	}
	e.relay(c, "Namespace", v1alpha1.ReasonInvalidValue, v1alpha1.ReasonRecordIgnored)
	return nil
}

// relay passes on the planner's warnings about one kind.
func (e *checker) relay(c *Check, kind string, reasons ...string) {
	for _, f := range e.forecasts {
		for _, warning := range f.Warnings {
			if warning.Regarding.Kind == kind && slices.Contains(reasons, warning.Reason) {
				c.find(inspect.ObjectOf(warning.Regarding), "%s", warning.Note)
			}
		}
	}
}
