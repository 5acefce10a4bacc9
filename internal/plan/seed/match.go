package seed

import (
	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// Match says whether a rule targets a namespace.
type Match struct {
	Rule    *rule.Rule
	Targets bool
	// Why is fixed text, since it is set for every rule at every reconcile.
	Why string
	// MayAttach says that the copy may be added to ServiceAccounts too.
	MayAttach bool
	// Unselected says that none of the rule's targets fits, and that nothing else stands in the way.
	Unselected bool
	// LacksCluster says that the rule would target the namespace if it named the cluster.
	LacksCluster bool
	// LacksKind says that it would if an AppProject permitted the kind of its copies.
	LacksKind bool
}

// Match says whether a rule targets the namespace, and why.
func (in *Input) Match(r *rule.Rule) Match {
	m := in.matchOnAnyCluster(r)
	if m.Targets && !r.Targets.SelectsCluster(in.Namespace.Cluster) {
		return Match{Rule: r, LacksCluster: true, Why: "the rule does not name this cluster in " + v1alpha1.AnnotationClusters + " or targetClusters"}
	}
	return m
}

func (in *Input) matchOnAnyCluster(r *rule.Rule) Match {
	ns, targets := &in.Namespace, r.Targets
	switch {
	case ns.Isolated:
		return Match{Rule: r, Why: "the namespace is marked " + v1alpha1.SwitchIsolated}
	case ns.Protected && r.Template != nil:
		return Match{Rule: r, Why: "the namespace is protected"}
	case targets == nil:
		return Match{Rule: r, Why: "the rule cannot be read"}
	case targets.Exclude.Match(ns.Name):
		return Match{Rule: r, Why: "the rule excludes the namespace"}
	case in.isSourceOf(r, Key{Kind: r.TargetKind().Kind, Name: r.Name}):
		return Match{Rule: r, Why: "the source itself is here"}
	case targets.SelectsNamespace(ns.Name, ns.Labels):
		return Match{Rule: r, Targets: true, MayAttach: true, Why: "the rule selects the namespace"}
	}

	m := Match{Rule: r, Unselected: true, Why: "the rule does not select the namespace"}
	if targets.Applications != nil {
		m.Why = "no Application that the rule selects claims the namespace"
	}
	for _, app := range in.Applications {
		switch {
		case !targets.SelectsApplication(app.Project, app.Labels):
		case app.mayGet(r):
			m.Targets, m.LacksKind, m.Unselected = true, false, false
			m.MayAttach = m.MayAttach || app.MayAttach
			m.Why = "the rule selects an Application that claims the namespace"
		case !m.Targets:
			m.LacksKind, m.Unselected, m.Why = true, false, "the Application's AppProject does not permit the kind"
		}
	}
	return m
}

// mayGet is always true of a template. A project forbids quotas and policies so that its tenants cannot change them.
func (app Application) mayGet(r *rule.Rule) bool {
	switch {
	case r.Template != nil:
		return true
	case r.ToConfigMap:
		return app.MayConfigMaps
	}
	return app.MaySecrets
}

// matchInDoubt reports whether it is unknown if a rule targets the namespace.
func (in *Input) matchInDoubt(r *rule.Rule) bool {
	if in.Namespace.Isolated {
		return false
	}
	if r.Targets == nil {
		return true
	}
	mayReach := r.Targets.SelectsCluster(in.Namespace.Cluster) && !r.Targets.Exclude.Match(in.Namespace.Name)
	return in.ClaimsInDoubt && r.ServesApplications() && mayReach
}

// UntargetedCopies are the copies whose rule is gone, or does not target the namespace.
func (in *Input) UntargetedCopies() []Key {
	var keys []Key
	for _, object := range in.Objects {
		r := in.Rules.Get(object.Rule())
		if object.IsCopy() && !object.IsFromTemplate() && (r == nil || !in.Match(r).Targets) {
			keys = append(keys, object.Key())
		}
	}
	return keys
}

// CopyForApplications is a copy that the namespace can only have got on behalf of an Application, or nil.
func (in *Input) CopyForApplications() *Object {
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
