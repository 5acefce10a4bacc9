package explain

import (
	"cmp"
	"slices"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// Copy says whether an object that a rule writes is in the namespace, and why.
type Copy struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Rule   string `json:"rule"`
	State  string `json:"state"`
	Reason string `json:"reason"`
	// unrelated says that the rule neither targets the namespace nor nearly does.
	unrelated bool
}

func (s reporter) copies(f *inspect.Forecast) []Copy {
	copies := []Copy{}
	states := s.CopyStates(f)
	for _, match := range seed.Matches(f.After.ForSeeding()) {
		for output := range match.Rule.Outputs() {
			c := Copy{Kind: output.Kind.Kind, Name: output.Name, Rule: match.Rule.ID}
			c.State, c.Reason = s.stateOf(f, match, output, states)
			c.unrelated = c.State == inspect.CopyNotTargeted && !nearlyMatches(match, f.After.Applications)
			copies = append(copies, c)
		}
	}
	copies = withLeftCopies(copies, &f.After)
	// What the namespace gets comes before what it does not.
	slices.SortFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(sortGroup(a), sortGroup(b)), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rule, b.Rule))
	})
	return copies
}

func (s reporter) stateOf(f *inspect.Forecast, match seed.Match, output rule.Output, states []inspect.CopyState) (state, reason string) {
	r, key := match.Rule, seed.KeyOf(output)
	problem := cmp.Or(r.Problem, s.ReportedReadProblem(r))
	i := slices.IndexFunc(states, func(c inspect.CopyState) bool { return c.Rule == r.ID })
	if i >= 0 && states[i].State == seed.Stalled {
		problem = cmp.Or(problem, r.OwnProblem())
	}
	write := slices.IndexFunc(f.Actions, func(a forecast.Action) bool { return a.Content != nil && a.Copy.Key() == key && a.Copy.Rule() == r.ID })
	// The other objects of a template that fails here may well be current.
	output, _ = output.In(rule.Place{Namespace: f.After.Name, Cluster: f.After.Cluster.Name})
	isCurrent := write < 0 && r.Template != nil && output.Content != nil && slices.ContainsFunc(f.After.Objects, func(o *seed.Object) bool {
		return o.Key() == key && o.IsCopy() && o.Rule() == r.ID && (o.MetadataOnly || output.CreateOnly || o.Holds(output.Content))
	})
	switch {
	// A rule whose targets cannot be parsed may be meant for any namespace.
	case problem != nil && (match.Targets || r.Targets == nil):
		return inspect.CopyHeld, problem.Message
	case i < 0:
		return inspect.CopyNotTargeted, match.Why
	case isCurrent:
		return inspect.CopySynced, match.Why
	case states[i].State == seed.Failed:
		return inspect.CopyFailed, states[i].Message
	case write >= 0:
		return inspect.CopyPending, f.Actions[write].Reason
	case states[i].PendingWrite != nil:
		return inspect.CopyPending, states[i].PendingWrite.Reason
	}
	return inspect.CopySynced, match.Why
}

// nearlyMatches says that a rule selects the namespace or one of its Applications, and that something else stands in the way.
func nearlyMatches(match seed.Match, applications []plan.Application) bool {
	return !match.Unselected || slices.ContainsFunc(applications, func(app plan.Application) bool {
		return match.Rule.Targets.SelectsApplication(app.Project(), app.Labels)
	})
}

func sortGroup(c Copy) int {
	if c.State == inspect.CopyNotTargeted {
		return 1
	}
	return 0
}

// withLeftCopies adds the copies that stay although no rule writes them.
func withLeftCopies(copies []Copy, in *forecast.State) []Copy {
	for _, object := range in.Objects {
		i := slices.IndexFunc(copies, func(c Copy) bool {
			return c.Kind == object.Kind.Kind && c.Name == object.Name && c.Rule == object.Rule()
		})
		isTargeted := i >= 0 && copies[i].State != inspect.CopyNotTargeted
		if !object.IsCopy() || isTargeted {
			continue
		}
		left := Copy{Kind: object.Kind.Kind, Name: object.Name, Rule: object.Rule(), State: inspect.CopyLeft}
		left.Reason = "no rule writes this copy any more, and it stays as it is"
		if r := in.Namespace.Record; r != nil && slices.Contains(r.Frozen, seed.FrozenName(object.Key())) {
			left.Reason = "it stays as it is, for what a deleted Application left behind"
		}
		if i >= 0 {
			copies[i] = left
		} else {
			copies = append(copies, left)
		}
	}
	return copies
}
