package view

import (
	"iter"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// addAppSets adds the live sets of the claims that are ending or have ended.
func (v *View) addAppSets(in *lifecycle.Input) {
	if !in.Namespace.Live() {
		return
	}
	for _, claim := range in.Namespace.Record.AllClaims() {
		if claim.AppSet == nil {
			continue
		}
		set := v.Hub.ArgoCD.AppSet(claim.Namespace, claim.AppSet.Name)
		if set == nil || set.DeletionTimestamp != nil {
			continue
		}
		if in.AppSets == nil {
			in.AppSets = map[string]*lifecycle.AppSetState{}
		}
		in.AppSets[claim.ApplicationSet()] = &lifecycle.AppSetState{AppSet: set, IsEmptied: in.Namespace.Record.IsBraked(in.Now) && v.isEmptied(set)}
	}
}

// EmptiedAppSets counts the sets that have the Warning MassDeletion.
func (v *View) EmptiedAppSets() (count int) {
	for _, set := range v.Hub.ArgoCD.AppSets() {
		if set.DeletionTimestamp == nil && v.isEmptied(set) {
			count++
		}
	}
	return count
}

// isEmptied is lifecycle.AppSetState.IsEmptied.
func (v *View) isEmptied(set *argocd.ApplicationSet) bool {
	if slices.ContainsFunc(v.Hub.ArgoCD.GeneratedBy(set), isLive) {
		return false
	}
	braked := 0
	for _, ns := range v.namespacesOf(set) {
		if ns.Live() && ns.Record.IsBraked(time.Now()) {
			braked++
		}
	}
	return braked >= lifecycle.MassDeletionSize
}

func isLive(app *argocd.Application) bool { return app != nil && app.DeletionTimestamp == nil }

// namespacesOf are those that a set's Applications claim, or were the last to claim.
func (v *View) namespacesOf(set *argocd.ApplicationSet) iter.Seq2[plan.Key, *plan.Namespace] {
	return v.selectNamespaces(v.clusters(), func(n *cluster.Namespaces) []*plan.Namespace { return n.OfAppSet(set.Namespace + "/" + set.Name) })
}

// enqueueLeftBy enqueues the namespaces that a set's Applications have left, and that are kept or wait for their deletion.
func (v *View) enqueueLeftBy(set *argocd.ApplicationSet) {
	for key, ns := range v.namespacesOf(set) {
		if len(ns.Claims()) == 0 {
			v.enqueue(key, plan.Normal)
		}
	}
}

// enqueueIfSetEmptiesOrFills is for an Application that has come or gone. A set's first or last one decides whether it IsEmptied.
func (v *View) enqueueIfSetEmptiesOrFills(app *argocd.Application) {
	owner := app.Owner()
	if owner == nil || v.namespaceHandler.Load() == nil {
		return
	}
	set := v.Hub.ArgoCD.AppSet(app.Namespace, owner.Name)
	isLiveSibling := func(other *argocd.Application) bool { return other.UID != app.UID && isLive(other) }
	if set != nil && !slices.ContainsFunc(v.Hub.ArgoCD.GeneratedBy(set), isLiveSibling) {
		v.enqueueLeftBy(set)
	}
}
