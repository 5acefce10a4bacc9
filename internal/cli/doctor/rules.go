package doctor

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
)

// secondLookAfter is enough for a controller that works to have written some of the copies that it owes.
const secondLookAfter = 3 * time.Second

func (d *doctor) checkRules(ctx context.Context, check *Check) error {
	all := d.View.Rules().All()
	if len(all) == 0 {
		where := cmp.Or(strings.Join(d.Controller.Settings.Sources(), " or "), "a namespace that you add to --source-namespaces")
		check.skip("Nothing is shared yet; label a Secret in " + where + " with " + v1alpha1.LabelShare + "=true")
		return nil
	}
	summaries := byName(d.Rules(d.forecasts))
	var pending []*rule.Rule
	for _, r := range all {
		object, summary := inspect.ObjectOf(r.Object), summaries[r.ID]
		switch problem := cmp.Or(r.OwnProblem(), d.ReportedReadProblem(r), r.PullSecretProblem); {
		case problem != nil:
			check.addFinding(object, "%s", problem.Message)
		case summary.Failed > 0:
			first := summary.Failures[0]
			check.addFinding(object, "%d of its %d copies are failing. In namespace %s, %s", summary.Failed, summary.Desired, results.Where(first), first.Message)
		case summary.Pending > 0:
			pending = append(pending, r)
		}
	}
	return d.checkPending(ctx, check, pending, summaries)
}

// checkPending tells a copy that is about to be written from one that the API server refuses. A labelled source has no status that would say.
func (d *doctor) checkPending(ctx context.Context, check *Check, pending []*rule.Rule, before map[string]inspect.Rule) error {
	if len(pending) == 0 || !cache.Sleep(ctx, secondLookAfter) {
		return ctx.Err()
	}
	snapshot, err := d.reopen()
	if err != nil {
		return err
	}
	forecasts, err := snapshot.Forecasts(ctx)
	if err != nil {
		return err
	}
	after := byName(snapshot.Rules(forecasts))
	for _, r := range pending {
		if now := after[r.ID]; now.Pending+now.Failed > 0 && now.Synced <= before[r.ID].Synced {
			check.addFinding(inspect.ObjectOf(r.Object), "%d of its %d copies are missing or out of date, and none is being written; "+
				"if the controller runs, kubectl events -n %s --for %s/%s has the cause",
				now.Pending+now.Failed, now.Desired, cmp.Or(r.Object.Namespace, "default"), strings.ToLower(r.Object.Kind), r.Object.Name)
		}
	}
	return nil
}

func byName(rules []inspect.Rule) map[string]inspect.Rule {
	named := map[string]inspect.Rule{}
	for _, r := range rules {
		named[r.Name] = r
	}
	return named
}
