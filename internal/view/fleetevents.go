package view

import (
	"reflect"

	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/plan"
)

// fleetListener maps each change of another cluster's state to the namespaces and rules that it affects.
type fleetListener struct {
	view *View
}

func (l fleetListener) ClusterChanged(before, after *fleet.Cluster) {
	v, name := l.view, after.ID().String()
	if before != nil && before.ServedUID != after.ServedUID {
		v.lastClaims.forgetCluster(name)
	}
	// The namespaces of the last connection are included, so that what is known of them is dropped.
	for _, c := range []*fleet.Cluster{before, after} {
		if c == nil || c.Connection == nil {
			continue
		}
		for _, ns := range c.Connection.Namespaces.All() {
			v.enqueue(plan.Key{Cluster: name, Namespace: ns.Name}, plan.Bulk)
		}
	}
	// Its namespaces count under the caps of those on other clusters.
	v.EnqueueAwake()
	for _, app := range v.Hub.ArgoCD.Applications() {
		if app.DeletionTimestamp != nil || v.clusterOf(app) == name {
			v.enqueueFor(app, plan.Normal)
		}
	}
	for _, r := range v.Rules().Rules {
		if r.Targets != nil && r.Targets.SelectsCluster(after.ID()) {
			hubListener(l).RuleChanged(r.ID)
		}
	}
}

func (l fleetListener) ClusterRulesChanged(cluster string, before, after *fleet.Rules) {
	changed := after.ChangedSince(before.Snapshot)
	for _, r := range after.Rules {
		if !reflect.DeepEqual(before.Unwritable[r.ID], after.Unwritable[r.ID]) {
			changed.Insert(r.ID)
		}
	}
	l.view.enqueueAffectedByRules(cluster, before.Snapshot, after.Snapshot, changed)
}

func (l fleetListener) FleetLoaded() {
	l.view.mayBeReady.Notify()
	l.view.enqueueAll(plan.Bulk)
}

func (l fleetListener) ClusterListener(name string) cluster.Listener {
	return clusterListener{view: l.view, cluster: name}
}
