package view

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// MayTarget is false only if the planner would give a namespace no copy of a rule. It is far cheaper than planning.
func (v *View) MayTarget(r *rule.Rule, cluster string, ns *plan.Namespace) bool {
	if r.Targets == nil || !r.Targets.SelectsCluster(v.clusterID(cluster)) || r.Targets.Exclude.Match(ns.Name) {
		return false
	}
	// A template's selector passes over the labels that a claiming Application has written.
	mayIgnoreLabels := r.Template != nil && r.Targets.Selector != nil && len(ns.Claims()) > 0
	if mayIgnoreLabels || r.Targets.SelectsNamespace(ns.Name, ns.Labels) {
		return true
	}
	return r.ServesApplications() && slices.ContainsFunc(ns.Claims(), func(claim record.Claim) bool {
		app := v.Hub.ArgoCD.Claimant(claim)
		return app == nil || r.Targets.SelectsApplication(app.Project(), app.Labels)
	})
}

// enqueueAffectedByRules enqueues one cluster's namespaces that the changed rules target, or did, and those that hold
// their copies, or have gained or lost a source. A namespace that changes meanwhile is enqueued by that change.
func (v *View) enqueueAffectedByRules(cluster string, before, after *rule.Snapshot, changed sets.Set[string]) {
	connection := v.lastSeen(cluster)
	affectsAll := !slices.Equal(before.Origins, after.Origins)
	if connection == nil || len(changed) == 0 && !affectsAll {
		return
	}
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
			if key := LocalKey(source.Namespace); key.Cluster == cluster && v.Namespace(key) != nil {
				v.enqueue(key, plan.Bulk)
			}
		}
	}
	for _, object := range connection.Copies() {
		if changed.Has(object.Rule()) {
			affected.Insert(plan.Key{Cluster: cluster, Namespace: object.Namespace})
		}
	}
	for _, ns := range connection.Namespaces.All() {
		key := plan.Key{Cluster: cluster, Namespace: ns.Name}
		if affectsAll || affected.Has(key) || slices.ContainsFunc(rules, func(r *rule.Rule) bool { return v.MayTarget(r, cluster, ns) }) {
			v.Enqueue(Change{Key: key, Topic: Copies, Priority: plan.Bulk})
		}
	}
}

func (v *View) clusterID(cluster string) parse.Cluster {
	if c := v.Fleet.Get(cluster); c != nil {
		return c.ID()
	}
	return parse.Cluster{Name: cluster}
}

// UnavailableClusters describes each cluster that a rule targets and Berth cannot work on.
// connecting says that some other is about to answer, so that it is too early to sum the rule up.
func (v *View) UnavailableClusters(r *rule.Rule) (outages []string, connecting bool) {
	for _, c := range v.Fleet.Sorted() {
		switch {
		case c.IsConnected() || !v.NeedsCluster(r, c):
		case c.State == fleet.Connected || c.State == fleet.Connecting:
			connecting = true
		default:
			outages = append(outages, fmt.Sprintf("Cluster %s is not served: %s", c.ID(), c.Message))
		}
	}
	return outages, connecting
}

// NeedsCluster reports whether a rule targets a registration, and does not reach that cluster through another.
func (v *View) NeedsCluster(r *rule.Rule, c *fleet.Cluster) bool {
	if r.Targets == nil || c.State == fleet.Gone || !r.Targets.SelectsCluster(c.ID()) {
		return false
	}
	return c.DuplicateOf == "" || !r.Targets.SelectsCluster(v.clusterID(c.DuplicateOf))
}
