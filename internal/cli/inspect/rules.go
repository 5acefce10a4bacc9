package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Rule is one SecretSync, NamespaceTemplate, or labelled Secret or ConfigMap.
type Rule struct {
	Name string `json:"name"`
	// Secret is the name of its copies, if those are Secrets.
	Secret string `json:"secret"`
	// Objects are all that it writes in a namespace, each as KIND/NAME.
	Objects []string `json:"objects"`
	Ready   bool     `json:"ready"`
	Reason  string   `json:"reason"`
	Message string   `json:"message"`
	// NeedsArgoCD says that it is for Applications, while Berth runs with --argocd=false.
	NeedsArgoCD bool `json:"needsArgoCD"`
	// The four counts after Desired add up to it.
	Desired  int                `json:"desired"`
	Synced   int                `json:"synced"`
	Pending  int                `json:"pending"`
	Failed   int                `json:"failed"`
	Held     int                `json:"held"`
	Failures []v1alpha1.Failure `json:"failures"`
}

// Rules sums up each rule, by name.
func (s *Snapshot) Rules(forecasts []*Forecast) []Rule {
	all := s.View.Rules().All()
	tallies, pending := map[string]*results.Tally{}, map[string]int{}
	for _, r := range all {
		tallies[r.ID] = &results.Tally{Outages: s.OutagesOf(r)}
	}
	for _, f := range forecasts {
		for _, c := range s.CopyStates(f) {
			if c.PendingWrite != nil {
				pending[c.Rule]++
			} else {
				tallies[c.Rule].Add(f.Now.Key(), c.CopyStatus)
			}
		}
	}
	rules := make([]Rule, 0, len(all))
	for _, r := range all {
		rules = append(rules, s.ruleOf(*r, tallies[r.ID], pending[r.ID]))
	}
	rules = append(rules, goneRules(forecasts)...)
	slices.SortFunc(rules, func(a, b Rule) int { return cmp.Compare(a.Name, b.Name) })
	return rules
}

// goneRules are the rules that no longer exist and still have copies to remove.
func goneRules(forecasts []*Forecast) []Rule {
	byID := map[string]Rule{}
	for _, f := range forecasts {
		// A namespace counts once, however many of a template's objects it has.
		counted := map[string]bool{}
		for _, action := range f.Actions {
			if action.Verb != seed.DeleteCopy || f.Now.Rules.Get(action.Copy.Rule()) != nil {
				continue
			}
			id := action.Copy.Rule()
			object, valid := rule.ObjectOf(id)
			if !valid {
				continue
			}
			gone, listed := byID[id]
			if !listed {
				gone = Rule{Name: id, Reason: CopyPending, Failures: []v1alpha1.Failure{}}
				if action.Copy.Kind == manifest.Secret {
					gone.Secret = action.Copy.Name
				}
				gone.Message = fmt.Sprintf("The rule is gone, and its copy in namespace %s is not removed yet; "+
					"if that lasts, see the Events of %s", f.Now.Key(), ObjectOf(object))
			}
			if name := action.Object.Kind + "/" + action.Object.Name; !slices.Contains(gone.Objects, name) {
				gone.Objects = append(gone.Objects, name)
			}
			if !counted[id] {
				counted[id] = true
				gone.Desired++
				gone.Pending++
			}
			byID[id] = gone
		}
	}
	return slices.Collect(maps.Values(byID))
}

func (s *Snapshot) ruleOf(r rule.Rule, tally *results.Tally, pending int) Rule {
	r.Problem = cmp.Or(r.Problem, s.ReportedReadProblem(&r))
	summary := results.Summarize(&r, tally)
	if summary.Ready && pending > 0 {
		summary.Ready, summary.Reason = false, CopyPending
		summary.Message = fmt.Sprintf("Not written yet; if that lasts, see doctor and the Events of %s", ObjectOf(r.Object))
	}
	secret, objects := r.Name, []string{}
	if r.ToConfigMap {
		secret = ""
	}
	for output := range r.Outputs() {
		objects = append(objects, output.Kind.Kind+"/"+output.Name)
	}
	return Rule{
		Name:        r.ID,
		Secret:      secret,
		Objects:     objects,
		Ready:       summary.Ready,
		Reason:      summary.Reason,
		Message:     summary.Message,
		NeedsArgoCD: r.ServesApplications() && !s.Controller.Settings.ArgoCD,
		Desired:     summary.Desired + pending,
		Synced:      summary.Synced,
		Pending:     pending,
		Failed:      summary.Failed,
		Held:        summary.Held,
		Failures:    append([]v1alpha1.Failure{}, summary.Failures...),
	}
}
