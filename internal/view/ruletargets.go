package view

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// MayTarget is false only if the planner would give a namespace no copy of a rule. It is far cheaper than planning.
func (v *View) MayTarget(r *rule.Rule, ns *plan.Namespace) bool {
	if r.Targets == nil || r.Targets.Exclude.Match(ns.Name) {
		return false
	}
	if r.Targets.SelectsNamespace(ns.Name, ns.Labels) {
		return true
	}
	return r.ServesApplications() && slices.ContainsFunc(ns.Claims(), func(claim record.Claim) bool {
		app := v.Hub.ArgoCD.Claimant(claim)
		return app == nil || r.Targets.SelectsApplication(app.Project(), app.Labels)
	})
}

// enqueueAffectedByRules enqueues the namespaces that some rules target, or did, and those that hold
// their copies, or have gained or lost a source. A namespace that changes meanwhile is enqueued by that change.
func (v *View) enqueueAffectedByRules(before, after *rule.Snapshot, changed sets.Set[string]) {
	var rules []*rule.Rule
	affected := sets.New[plan.Key]()
	for _, r := range slices.Concat(before.Rules, after.Rules) {
		if !changed.Has(r.ID) {
			continue
		}
		rules = append(rules, r)
		was, is := before.Get(r.ID), after.Get(r.ID)
		if was != nil && is != nil && reflect.DeepEqual(was.Sources, is.Sources) {
			continue
		}
		// A namespace that holds a source is not deleted, and the source is never written over.
		for _, source := range r.Sources {
			affected.Insert(LocalKey(source.Namespace))
		}
	}
	for cluster, d := range v.destinations {
		for _, object := range d.Copies() {
			if changed.Has(object.Rule()) {
				affected.Insert(plan.Key{Cluster: cluster, Namespace: object.Namespace})
			}
		}
	}
	for key, ns := range v.Namespaces() {
		if affected.Has(key) || slices.ContainsFunc(rules, func(r *rule.Rule) bool { return v.MayTarget(r, ns) }) {
			v.enqueue(key, Bulk)
		}
	}
}
