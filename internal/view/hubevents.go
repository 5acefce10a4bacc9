package view

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// hubListener maps each change on the hub to the namespaces that it affects, as the
// event handlers of a controller-runtime controller do.
type hubListener struct {
	view *View
}

func (l hubListener) ApplicationChanged(before, after *argocd.Application) {
	v := l.view
	if before != nil && after != nil && !l.affectsDecisions(before, after) {
		if !reflect.DeepEqual(before.Status.Conditions, after.Status.Conditions) {
			v.EnqueueConditions(plan.ApplicationReference(after))
		}
		return
	}
	l.enqueueChangedResources(before, after)
	// However many previews close at once, a new one must not wait for them.
	priority := plan.Normal
	if isLive(after) {
		priority = plan.Urgent
	}
	for _, app := range []*argocd.Application{before, after} {
		if app != nil {
			v.enqueueFor(app, priority)
		}
	}
	if isLive(before) != isLive(after) {
		v.enqueueIfSetEmptiesOrFills(cache.Latest(before, after))
	}

	isGone := before != nil && (after == nil || after.UID != before.UID)
	if !isGone {
		return
	}
	v.forgetGoneApplications()
	// The namespace that the Application was stored in may have been waiting for it to go.
	if ns := v.Namespace(LocalKey(before.Namespace)); ns.DependsOnUsers() {
		v.enqueue(LocalKey(ns.Name), plan.Normal)
	}
}

// affectsDecisions reports whether a write to an Application can change a plan. A sync can only for an
// Application that is being deleted, or whose namespace is missing or may sleep, and by its end in a claimed namespace.
func (l hubListener) affectsDecisions(before, after *argocd.Application) bool {
	same := *before
	same.ResourceVersion = after.ResourceVersion
	same.Status.ResourcesTrimmed, same.Status.Conditions = after.Status.ResourcesTrimmed, after.Status.Conditions
	ns := l.view.Namespace(l.view.DestinationKey(after))
	phaseChanged := before.SyncInProgress() != after.SyncInProgress() || before.Status.OperationState.Phase != after.Status.OperationState.Phase
	hasEnded := after.SyncEndedAt().After(before.SyncEndedAt())
	syncMatters := (after.DeletionTimestamp != nil || !ns.Live()) && phaseChanged || hasEnded && len(ns.Claims()) > 0
	if !syncMatters && !ns.MaySleep() {
		same.Operation, same.Status.OperationState = after.Operation, after.Status.OperationState
		same.Spec.Source, same.Spec.Sources = after.Spec.Source, after.Spec.Sources
	}
	return !reflect.DeepEqual(&same, after)
}

// enqueueChangedResources enqueues each namespace in which an Application has started or stopped deploying something.
func (l hubListener) enqueueChangedResources(before, after *argocd.Application) {
	resourcesOf := func(app *argocd.Application) sets.Set[argocd.Resource] {
		if app == nil {
			return nil
		}
		return sets.New(app.Status.Resources...)
	}
	cluster := l.view.DestinationKey(cache.Latest(before, after)).Cluster
	for resource := range resourcesOf(before).SymmetricDifference(resourcesOf(after)) {
		key := plan.Key{Cluster: cluster, Namespace: resource.TargetNamespace()}
		if ns := l.view.Namespace(key); ns != nil && (resource.MayBeCopied() || ns.DependsOnUsers()) {
			l.view.enqueue(key, plan.Normal)
		}
	}
}

func (l hubListener) AppSetChanged(set *argocd.ApplicationSet) {
	for _, app := range l.view.Hub.ArgoCD.GeneratedBy(set) {
		l.view.enqueueFor(app, plan.Normal)
	}
	l.view.enqueueLeftBy(set)
}

func (l hubListener) ArgoCDConfigChanged() {
	l.view.Fleet.Resync()
	for _, app := range l.view.Hub.ArgoCD.Applications() {
		l.view.enqueueFor(app, plan.Normal)
	}
}

func (l hubListener) ArgoCDStateChanged() {
	l.view.Fleet.Resync()
	l.view.mayBeReady.Notify()
	l.view.enqueueAll(plan.Bulk)
}

func (l hubListener) RulesRebuilt(before, after *rule.Snapshot) {
	l.view.enqueueAffectedByRules(InCluster, before, after, after.ChangedSince(before))
	l.view.Fleet.Resync()
	l.view.mayBeReady.Notify()
}

func (l hubListener) RuleChanged(id string) {
	if handler := l.view.ruleHandler.Load(); handler != nil {
		(*handler)(id)
	}
}
