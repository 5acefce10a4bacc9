package seed

import (
	"maps"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/rule"
)

// Match says whether a rule targets a namespace.
type Match struct {
	Rule    *rule.Rule
	Targets bool
	// Why is fixed text unless the rule is Withheld, since it is set for every rule at every reconcile.
	Why string
	// MayAttach says that the copy may be added to ServiceAccounts too.
	MayAttach bool
	// Unselected says that none of the rule's targets fits, and that nothing else stands in the way.
	Unselected bool
	// LacksCluster says that the rule would target the namespace if it named the cluster.
	LacksCluster bool
	// LacksKind says that it would if an AppProject permitted the kind of its copies.
	LacksKind bool
	// Withheld says that it selects an Application that may not have it. What it wrote earlier stays as it is, but for RoleBindings.
	Withheld bool
}

// match says whether a rule targets the namespace, and why.
func (p *planner) match(r *rule.Rule) Match {
	switch {
	case r.Template != nil && p.whyNoTemplates != "":
		return Match{Rule: r, Why: p.whyNoTemplates}
	case r.Template == nil && p.Namespace.Isolated:
		return Match{Rule: r, Why: "the namespace is marked " + v1alpha1.SwitchIsolated}
	}
	return p.matchTargets(r)
}

// matchTargets is Match for a namespace that is neither isolated nor protected.
func (p *planner) matchTargets(r *rule.Rule) Match {
	m := p.matchOnAnyCluster(r)
	if (m.Targets || m.Withheld) && !r.Targets.SelectsCluster(p.Cluster.ID) {
		return Match{Rule: r, LacksCluster: true, Why: "the rule does not name this cluster in " + v1alpha1.AnnotationClusters + " or targetClusters"}
	}
	return m
}

func (p *planner) matchOnAnyCluster(r *rule.Rule) Match {
	targets := r.Targets
	switch {
	case targets == nil:
		return Match{Rule: r, Why: "the rule cannot be read"}
	case targets.Exclude.Match(p.Name):
		return Match{Rule: r, Why: "the rule excludes the namespace"}
	case p.isSourceOf(r, Key{Kind: r.TargetKind().Kind, Name: r.Name}):
		return Match{Rule: r, Why: "the source itself is here"}
	}
	selection := p.selection(r)
	if selection == selected {
		return Match{Rule: r, Targets: true, MayAttach: true, Why: "the rule selects the namespace"}
	}

	m := Match{Rule: r, Unselected: true, Why: "the rule does not select the namespace"}
	if targets.Applications != nil {
		m.Why = "no Application that the rule selects claims the namespace"
	}
	for _, app := range p.seededFor {
		if selection == selectedByClaim || targets.SelectsApplication(app.Project(), app.Labels) {
			m = p.withApplication(m, app)
		}
	}
	return m
}

// withApplication adds to a Match an Application that the rule selects. One that gets the rule outweighs any that does not.
func (p *planner) withApplication(m Match, app *claimant.App) Match {
	r := m.Rule
	switch {
	case p.ProtectionReason() != "" && r.Template == nil:
		return m
	case !mayGet(app, r) && (m.Targets || m.Withheld):
		return m
	case !mayGet(app, r):
		return Match{Rule: r, LacksKind: true, Why: "the Application's AppProject does not permit the kind"}
	}
	switch why := p.whyWithheld(app, r); {
	case why == "":
		mayAttach := app.Claim.MayAttach && !app.Denial.PatchServiceAccounts
		return Match{Rule: r, Targets: true, MayAttach: m.MayAttach || mayAttach, Why: "the rule selects an Application that claims the namespace"}
	case !m.Targets:
		return Match{Rule: r, Withheld: true, Why: why}
	}
	return m
}

// selection is how a rule's names and its selector pick a namespace.
type selection int

const (
	unselected selection = iota
	// selectedByClaim says that a template's selector matches only by the label that a claim brings.
	selectedByClaim
	selected
)

// selection gives a template the namespace also if only a label of its Applications stands in the way.
func (p *planner) selection(r *rule.Rule) selection {
	ns := p.Namespace
	selectsWithout := func(keys ...string) bool {
		labels := ns.Labels
		if len(keys) > 0 && r.Targets.Selector != nil {
			labels = maps.Clone(labels)
			maps.DeleteFunc(labels, func(key, _ string) bool { return slices.Contains(keys, key) })
		}
		return r.Targets.SelectsNamespace(ns.Name, labels)
	}
	var ignored []string
	if !selectsWithout() {
		if ignored = p.keysOfApplications; r.Template == nil || !selectsWithout(ignored...) {
			return unselected
		}
	}
	if r.Template != nil && !selectsWithout(append(slices.Clip(ignored), v1alpha1.LabelClaimed)...) {
		return selectedByClaim
	}
	return selected
}

// mayGet is always true of a template. A project forbids quotas and policies so that its tenants cannot change them.
func mayGet(app *claimant.App, r *rule.Rule) bool {
	switch {
	case r.Template != nil:
		return true
	case r.ToConfigMap:
		return app.MayConfigMaps
	}
	return app.Claim.MaySeed
}

// matchInDoubt reports whether it is unknown if a rule targets the namespace.
func (p *planner) matchInDoubt(r *rule.Rule) bool {
	if p.Namespace.Isolated && r.Template == nil {
		return false
	}
	if r.Targets == nil {
		return true
	}
	mayReach := r.Targets.SelectsCluster(p.Cluster.ID) && !r.Targets.Exclude.Match(p.Name)
	return p.claimsInDoubt && mayReach && (r.ServesApplications() || p.selection(r) == selectedByClaim)
}

// UntargetedCopies are the copies whose rule is gone, or does not target the namespace.
func UntargetedCopies(in *Input) []Key {
	p := newPlanner(claimant.Evaluate(&in.Input), in)
	var keys []Key
	for _, object := range p.in.Objects {
		r := p.Rules.Get(object.Rule())
		if object.IsCopy() && !object.IsFromTemplate() && (r == nil || !p.match(r).Targets) {
			keys = append(keys, object.Key())
		}
	}
	return keys
}

// CopyForApplications is a copy that the namespace can only have got on behalf of an Application, or nil.
func CopyForApplications(in *Input) *Object {
	for _, object := range sortedByKey(in.Objects) {
		r := in.Rules.Get(object.Rule())
		if !object.IsCopy() || r == nil || !r.ServesApplications() {
			continue
		}
		if !r.Targets.SelectsNamespace(in.Namespace.Name, in.Namespace.Labels) {
			return object
		}
	}
	return nil
}
