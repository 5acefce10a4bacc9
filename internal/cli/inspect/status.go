package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Status is the current state of the rules and the claimed namespaces.
type Status struct {
	Settings installed.Source `json:"settings"`
	// Healthy says that every rule is ready and every cluster connected, with no warning and no write outstanding.
	Healthy       bool               `json:"healthy"`
	Clusters      []Cluster          `json:"clusters"`
	Rules         []Rule             `json:"rules"`
	Namespaces    []ClaimedNamespace `json:"namespaces"`
	Warnings      []Warning          `json:"warnings"`
	PendingWrites int                `json:"pendingWrites"`
	// Kept are the namespaces that have stayed after their last claim ended.
	Kept []KeptNamespace `json:"kept"`
	// Freed is the sum over the namespaces that are asleep.
	Freed    Freed    `json:"freed"`
	Expiries []Expiry `json:"expiries"`
}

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

// ClaimedNamespace has a claim, or a deletion ahead.
type ClaimedNamespace struct {
	// Cluster is absent for the hub.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	// State is Claimed, Scheduled, Blocked or Terminating.
	State        string   `json:"state"`
	Owned        bool     `json:"owned"`
	Applications []string `json:"applications"`
	// Deadline is when a Scheduled namespace is deleted, or a Blocked one kept for good.
	Deadline time.Time `json:"deadline,omitzero"`
	Sleep    *Sleep    `json:"sleep,omitempty"`
	// Status is the sentence of its berth.dev/status.
	Status  string `json:"status"`
	Waiting []Wait `json:"waiting"`
	// Blockers are what keeps a Terminating namespace from going.
	Blockers []string `json:"blockers,omitempty"`
}

// KeptNamespace has no claim any more, and no deletion ahead.
type KeptNamespace struct {
	// Cluster is absent for the hub.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	Owned   bool   `json:"owned"`
	// Status is the sentence of its berth.dev/status.
	Status string `json:"status"`
}

// The states of a ClaimedNamespace, beside PhaseTerminating.
const (
	StateClaimed   = "Claimed"
	StateScheduled = "Scheduled"
	StateBlocked   = "Blocked"
)

// Status counts an outstanding write as unhealthy. A working controller makes each write within
// moments, and a write that keeps failing usually leaves no other trace in the cluster.
func (s *Snapshot) Status(ctx context.Context) (*Status, error) {
	forecasts, err := s.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	report := &Status{
		Settings:   s.Controller.Source,
		Clusters:   s.Clusters,
		Rules:      s.Rules(forecasts),
		Namespaces: []ClaimedNamespace{},
		Kept:       []KeptNamespace{},
		Warnings:   append(warningsOf(forecasts...), slices.Concat(s.ruleWarnings(), s.APIWarnings())...),
		Expiries:   expiriesOf(forecasts),
	}
	for _, f := range forecasts {
		report.PendingWrites += len(f.Actions)
		if ns := f.Now.Namespace; ns.IsKept() {
			report.Kept = append(report.Kept, KeptNamespace{Cluster: f.Now.Key().OtherCluster(), Name: ns.Name, Owned: ns.Owned(), Status: ns.Status})
		}
		if ns := f.Now.Namespace; ns != nil && ns.Record.Active() {
			entry := claimedNamespace(ns)
			entry.Cluster, entry.Sleep, entry.Waiting = f.Now.Key().OtherCluster(), sleepOf(f), waitsOf(f)
			if entry.Sleep != nil {
				report.Freed = Freed(record.Requests(report.Freed).Add(record.Requests(entry.Sleep.Freed)))
			}
			report.Namespaces = append(report.Namespaces, entry)
		}
	}
	if s.View.Hub.Rules.PendingSourceHistory() != nil {
		report.PendingWrites++
	}
	allRulesReady := !slices.ContainsFunc(report.Rules, func(r Rule) bool { return !r.Ready })
	hasFault := slices.ContainsFunc(report.Warnings, func(w Warning) bool { return !w.Advisory })
	report.Healthy = allRulesReady && report.PendingWrites == 0 && !hasFault && len(s.clusterWarnings()) == 0
	return report, nil
}

// Rules sums up each rule, by name.
func (s *Snapshot) Rules(forecasts []*Forecast) []Rule {
	all := s.View.Rules().All()
	tallies, pending := map[string]*results.Tally{}, map[string]int{}
	for _, r := range all {
		tallies[r.ID] = &results.Tally{Outages: s.outagesOf(r)}
	}
	for _, f := range forecasts {
		for _, c := range s.copyStates(f) {
			if c.pendingWrite != nil {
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

func claimedNamespace(ns *plan.Namespace) ClaimedNamespace {
	entry := ClaimedNamespace{Name: ns.Name, State: StateClaimed, Owned: ns.Owned(), Applications: []string{}, Status: ns.Status, Blockers: ns.Blockers}
	for _, claim := range ns.Record.Claims {
		entry.Applications = append(entry.Applications, claim.Application())
	}
	slices.Sort(entry.Applications)
	switch pending := ns.Record.Pending; {
	case ns.Terminating():
		entry.State = PhaseTerminating
	case pending != nil && !pending.BlockedUntil.IsZero():
		entry.State, entry.Deadline = StateBlocked, pending.BlockedUntil
	case pending != nil:
		entry.State, entry.Deadline = StateScheduled, ns.Record.DeleteAt()
	}
	return entry
}
