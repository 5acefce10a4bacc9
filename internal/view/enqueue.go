package view

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Change says that a namespace is due for a reconcile by the jobs that depend on a Topic.
type Change struct {
	plan.Key
	Topic    Topic
	Priority plan.Priority
}

// Topic is what has changed.
type Topic int

// The topics.
const (
	// Claims is anything in a plan.Input but the rules: the Namespace, its Applications, Argo CD or the cluster.
	Claims Topic = iota
	// Notes are the Namespace's status, and what its record says of an inspection or of sleep.
	Notes
	// Copies are the rules, what they write, and the ServiceAccounts.
	Copies
	// Pods are those that fail to pull.
	Pods
	// Sleep is the ResourceQuota berth-sleep, the EndpointSlices, the traffic, and the other namespaces under a cap.
	Sleep
	// Teardown is a confirmation that has come.
	Teardown
	// Conditions are Berth's in the status of an Application, and the Warnings that they show.
	Conditions
)

// OnNamespace registers the one handler for namespaces that are due, and calls it for all of them.
func (v *View) OnNamespace(handler func(Change)) {
	v.namespaceHandler.Store(&handler)
	for _, app := range v.Hub.ArgoCD.Applications() {
		if app.DeletionTimestamp != nil {
			v.enqueueFor(app, plan.Normal)
		}
	}
	v.enqueueAll(plan.Bulk)
}

// OnRule registers the one handler for rules that have changed, and calls it for all of them.
func (v *View) OnRule(handler func(id string)) {
	v.ruleHandler.Store(&handler)
	for _, r := range v.Rules().All() {
		handler(r.ID)
	}
}

// Enqueue passes a Change to the handler, if there is one yet.
func (v *View) Enqueue(change Change) {
	if handler := v.namespaceHandler.Load(); handler != nil {
		(*handler)(change)
	}
}

func (v *View) enqueue(key plan.Key, priority plan.Priority) {
	v.Enqueue(Change{Key: key, Topic: Claims, Priority: priority})
}

func (v *View) enqueueAll(priority plan.Priority) {
	if v.namespaceHandler.Load() == nil {
		return
	}
	for _, key := range v.Keys() {
		v.enqueue(key, priority)
	}
}

// EnqueueCluster enqueues the namespaces that the Applications of a cluster target.
func (v *View) EnqueueCluster(cluster string) {
	for _, app := range v.Hub.ArgoCD.Applications() {
		if key := v.DestinationKey(app); key.Cluster == cluster {
			v.enqueue(key, plan.Normal)
		}
	}
}

// EnqueueConditions is for an Application whose conditions may be out of date.
func (v *View) EnqueueConditions(application corev1.ObjectReference) {
	if app := v.Hub.ArgoCD.Claimant(record.Claim{Namespace: application.Namespace, Name: application.Name, UID: application.UID}); app != nil {
		v.Enqueue(Change{Key: v.DestinationKey(app), Topic: Conditions, Priority: plan.Normal})
	}
}

// enqueueFor enqueues each namespace that an Application targets, claims, or keeps from sleeping or from being deleted.
func (v *View) enqueueFor(app *argocd.Application, priority plan.Priority) {
	v.enqueue(v.DestinationKey(app), priority)
	for key := range v.claimedBy(app.UID) {
		v.enqueue(key, priority)
	}
	// Any cluster may be the Application's under another registration.
	names := append(app.OtherNamespaces(), app.Spec.Destination.Namespace)
	for _, cluster := range v.clusters() {
		for _, name := range names {
			key := plan.Key{Cluster: cluster, Namespace: name}
			if ns := v.Namespace(key); ns.MaySleep() || ns.DependsOnUsers() && len(ns.Claims()) == 0 {
				v.enqueue(key, priority)
			}
		}
	}
}
