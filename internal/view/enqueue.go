package view

import (
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

// Urgency says what kind of change makes a namespace due for a reconcile. The controller turns it into a priority.
type Urgency int

// The kinds of change, from the least to the most urgent.
const (
	// Bulk is a change that affects many namespaces at once, such as a rotation.
	Bulk Urgency = iota
	// Repair is drift in one namespace.
	Repair
	// Urgent is something that a person waits for: a new preview or a teardown.
	Urgent
)

// OnNamespace registers the one handler for namespaces that are due, and calls it for all of them.
func (v *View) OnNamespace(handler func(plan.Key, Urgency)) {
	v.namespaceHandler.Store(&handler)
	for _, app := range v.Hub.ArgoCD.Applications() {
		if app.DeletionTimestamp != nil {
			v.enqueueFor(app, Urgent)
		}
	}
	v.enqueueAll(Bulk)
}

// OnRule registers the one handler for rules that have changed, and calls it for all of them.
func (v *View) OnRule(handler func(id string)) {
	v.ruleHandler.Store(&handler)
	for _, r := range v.Rules().All() {
		handler(r.ID)
	}
}

func (v *View) enqueue(key plan.Key, urgency Urgency) {
	if handler := v.namespaceHandler.Load(); handler != nil {
		(*handler)(key, urgency)
	}
}

func (v *View) enqueueAll(urgency Urgency) {
	if v.namespaceHandler.Load() == nil {
		return
	}
	for _, key := range v.Keys() {
		v.enqueue(key, urgency)
	}
}

// EnqueueCluster enqueues the namespaces that the Applications of a cluster target.
func (v *View) EnqueueCluster(cluster string) {
	for _, app := range v.Hub.ArgoCD.Applications() {
		if key := v.DestinationKey(app); key.Cluster == cluster {
			v.enqueue(key, Repair)
		}
	}
}

// enqueueFor enqueues each namespace that an Application targets, claims, or keeps from sleeping or from being deleted.
func (v *View) enqueueFor(app *argocd.Application, urgency Urgency) {
	v.enqueue(v.DestinationKey(app), urgency)
	for key := range v.claimedBy(app.UID) {
		v.enqueue(key, urgency)
	}
	// Any cluster may be the Application's under another registration.
	names := append(app.OtherNamespaces(), app.Spec.Destination.Namespace)
	for _, cluster := range v.clusters() {
		for _, name := range names {
			key := plan.Key{Cluster: cluster, Namespace: name}
			if ns := v.Namespace(key); ns.MaySleep() || ns.DependsOnUsers() && len(ns.Claims()) == 0 {
				v.enqueue(key, urgency)
			}
		}
	}
}
