package view

import (
	"reflect"
	"slices"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// clusterListener maps each change on one cluster to the namespaces that it affects.
type clusterListener struct {
	view    *View
	cluster string
}

func (l clusterListener) key(namespace string) plan.Key {
	return plan.Key{Cluster: l.cluster, Namespace: namespace}
}

// enqueue passes over the first list of another cluster. All of its namespaces are enqueued once it is connected.
func (l clusterListener) enqueue(namespace string, topic Topic, priority plan.Priority) {
	if l.view.IsConnected(l.cluster) {
		l.view.Enqueue(Change{Key: l.key(namespace), Topic: topic, Priority: priority})
	}
}

func (l clusterListener) NamespaceSeen(ns *plan.Namespace) {
	l.view.lastClaims.record(l.key(ns.Name), ns)
}

func (l clusterListener) NamespaceChanged(before, after *plan.Namespace) {
	switch name := cache.Latest(before, after).Name; {
	case differOnlyInNotes(before, after):
		l.enqueue(name, Notes, plan.Normal)
	case after.Live() && (before == nil || len(after.Claims()) > 0):
		l.enqueue(name, Claims, plan.Urgent)
	default:
		l.enqueue(name, Claims, plan.Normal)
	}
	if l.view.namespaceHandler.Load() != nil && l.view.IsConnected(l.cluster) {
		l.view.enqueueCompetitors(before, after)
	}
	if l.cluster == InCluster {
		l.hubNamespaceChanged(before, after)
	}
	for _, claim := range before.Claims() {
		if !after.Live() || after.Record.Claim(claim.UID) == nil {
			l.claimEnded(claim)
		}
	}
}

// differOnlyInNotes holds for Berth's own status, and its notes of an inspection or of a step in falling asleep or waking.
func differOnlyInNotes(before, after *plan.Namespace) bool {
	if before == nil || after == nil {
		return false
	}
	same := *before
	same.ResourceVersion, same.Status = after.ResourceVersion, after.Status
	if before.Record != nil && after.Record != nil {
		same.Record = new(*before.Record)
		same.Record.Sleep, same.Record.Inspection = after.Record.Sleep, after.Record.Inspection
	}
	return reflect.DeepEqual(&same, after)
}

// hubNamespaceChanged is for the namespaces that hold Argo CD, its Applications or the rules.
func (l clusterListener) hubNamespaceChanged(before, after *plan.Namespace) {
	v, name := l.view, cache.Latest(before, after).Name
	lifeChanged := before.LiveUID() != after.LiveUID()
	if name == v.settings.ArgoNamespace && (lifeChanged || before == nil || after == nil) {
		v.enqueueAll(plan.Normal)
	}
	if !lifeChanged {
		return
	}
	for _, app := range v.Hub.ArgoCD.StoredIn(name) {
		v.enqueueFor(app, plan.Normal)
	}
	if v.Hub.Rules.IsSourceNamespace(name) {
		v.Hub.Rules.Rebuild()
	}
}

// claimEnded enqueues the Application's destination, whose plan releases the finalizer.
// That is another namespace if the Application has moved.
func (l clusterListener) claimEnded(claim record.Claim) {
	if l.cluster != InCluster {
		l.view.Fleet.ClaimEnded()
	}
	if app := l.view.Hub.ArgoCD.Claimant(claim); app != nil {
		l.view.enqueue(l.view.DestinationKey(app), plan.Normal)
		return
	}
	l.view.lastClaims.forget(claim.UID)
	l.view.forgetGoneApplications()
}

// ObjectChanged passes over a stranger that is in no rule's way, such as a source that has its copies' name.
func (l clusterListener) ObjectChanged(namespace string, key seed.Key, isCopy bool) {
	ns := l.view.Namespace(l.key(namespace))
	wantsItsPlace := func(r *rule.Rule) bool {
		_, writesThere := seed.OutputAt(r, key)
		return writesThere && l.view.MayTarget(r, l.cluster, ns)
	}
	if isCopy || ns != nil && slices.ContainsFunc(l.view.Rules().Rules, wantsItsPlace) {
		l.enqueue(namespace, Copies, plan.Normal)
	}
}

func (l clusterListener) AccountChanged(namespace string, created bool) {
	// A Pod takes its ServiceAccount's pull secrets once, when it is created, so a new
	// account cannot wait. While a rule is loading, a list shows every account as new.
	if created && !l.view.Rules().Loading() {
		l.enqueue(namespace, Copies, plan.Urgent)
	} else {
		l.enqueue(namespace, Copies, plan.Bulk)
	}
}

func (l clusterListener) EarlyPodsChanged(namespace string) { l.enqueue(namespace, Pods, plan.Normal) }

func (l clusterListener) SleepChanged(namespace string) {
	l.enqueue(namespace, Sleep, plan.Normal)
}

func (l clusterListener) StateChanged() {
	l.view.Hub.Rules.Rebuild()
	l.view.Fleet.Resync()
	l.view.mayBeReady.Notify()
}
