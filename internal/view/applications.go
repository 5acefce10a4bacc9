package view

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Applications are indexed under these prefixes.
const (
	destinationTerm = "destination/"
	deploysTerm     = "deploys/"
	homeTerm        = "home/"
	ownerTerm       = "owner/"
)

func applicationTerms(app *argocd.Application) []string {
	terms := []string{destinationTerm + app.Spec.Destination.Namespace, homeTerm + app.Namespace}
	if owner := app.Owner(); owner != nil {
		terms = append(terms, ownerTerm+string(owner.UID))
	}
	for _, namespace := range furtherNamespaces(app) {
		terms = append(terms, deploysTerm+namespace)
	}
	return terms
}

// furtherNamespaces are those that an Application deploys into beside its destination.
func furtherNamespaces(app *argocd.Application) []string {
	var namespaces []string
	for _, resource := range app.Status.Resources {
		if namespace := resource.TargetNamespace(); namespace != "" && namespace != app.Spec.Destination.Namespace {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func (a *argo) witnessApplication(app *argocd.Application, gone bool) {
	a.history.witness(app, gone)
	a.recordDeparture(app, gone)
}

// matters reports whether a write to an Application can change a decision. A sync
// does so only for one that is being deleted, or whose namespace is missing.
func (a *argo) matters(before, after *argocd.Application) bool {
	same := *before
	same.ResourceVersion, same.Status.ResourcesTrimmed = after.ResourceVersion, after.Status.ResourcesTrimmed
	operationMatters := after.DeletionTimestamp != nil || !a.view.namespaces.Get("", after.Spec.Destination.Namespace).Live()
	if before.Operating() == after.Operating() || !operationMatters {
		same.Operation, same.Status.OperationState = after.Operation, after.Status.OperationState
	}
	return !reflect.DeepEqual(&same, after)
}

// touchChangedResources calls for a pass over each namespace in which an Application has started or stopped deploying something.
func (a *argo) touchChangedResources(before, after *argocd.Application) {
	resourcesOf := func(app *argocd.Application) sets.Set[argocd.Resource] {
		if app == nil {
			return nil
		}
		return sets.New(app.Status.Resources...)
	}
	for resource := range resourcesOf(before).SymmetricDifference(resourcesOf(after)) {
		if ns := a.view.namespaces.Get("", resource.TargetNamespace()); ns != nil && (resource.IsSecret() || ns.Record.Active()) {
			a.view.touch(ns.Name, Repair)
		}
	}
}

func (a *argo) applicationChanged(before, after *argocd.Application) {
	if before != nil && after != nil && !a.matters(before, after) {
		return
	}
	a.touchChangedResources(before, after)
	for _, app := range []*argocd.Application{before, after} {
		if app != nil {
			a.touch(app, Urgent)
		}
	}
	if before != nil && (after == nil || after.UID != before.UID) {
		a.history.prune(a.claims)
		if home := a.view.namespaces.Get("", before.Namespace); home != nil && home.Record.Active() {
			a.view.touch(home.Name, Urgent)
		}
	}
}

func (a *argo) witnessSet(set *argocd.ApplicationSet, gone bool) {
	if gone || set.DeletionTimestamp != nil {
		a.history.bereave(a.applications.Lookup(ownerTerm+string(set.UID)), set)
	}
}

func (a *argo) setChanged(set *argocd.ApplicationSet) {
	for _, app := range a.applications.Lookup(ownerTerm + string(set.UID)) {
		a.touch(app, Urgent)
	}
}

// touch calls for a pass over each namespace that an Application bears on.
func (a *argo) touch(app *argocd.Application, priority Priority) {
	a.view.touch(app.Spec.Destination.Namespace, priority)
	for _, ns := range a.view.namespaces.Lookup(string(app.UID)) {
		a.view.touch(ns.Name, priority)
	}
	for _, name := range furtherNamespaces(app) {
		if ns := a.view.namespaces.Get("", name); ns != nil && ns.Record != nil && ns.Record.Pending != nil {
			a.view.touch(name, priority)
		}
	}
}

// claimEnded wakes the namespace that an Application has moved on to, which
// releases its finalizer.
func (a *argo) claimEnded(claim record.Claim) {
	if app := a.claimant(claim); app != nil {
		a.view.touch(app.Spec.Destination.Namespace, Urgent)
	} else {
		a.history.forgetClaim(claim.UID)
		a.history.prune(a.claims)
	}
}

func (a *argo) claimant(claim record.Claim) *argocd.Application {
	if app := a.applications.Get(claim.Namespace, claim.Name); app != nil && app.UID == claim.UID {
		return app
	}
	return nil
}

func (a *argo) claims(application types.UID) bool {
	return len(a.view.namespaces.Lookup(string(application))) > 0
}

// observe fills in Argo CD's part of an Input.
func (a *argo) observe(in *plan.Input) {
	apps, deployers := a.applications.Lookup(destinationTerm+in.Name), a.applications.Lookup(deploysTerm+in.Name)
	if len(apps)+len(deployers) == 0 && (in.Namespace == nil || in.Namespace.Record == nil) {
		return
	}
	in.Argo = plan.Argo{Known: a.state().Listed, Installation: a.installation(), Homes: map[string]types.UID{}}
	for _, app := range apps {
		in.Applications = append(in.Applications, a.describe(app, in.Name))
	}
	for _, claim := range claimsOn(in.Namespace) {
		if slices.ContainsFunc(apps, func(app *argocd.Application) bool { return app.UID == claim.UID }) {
			continue
		}
		if app := a.claimant(claim); app != nil {
			in.Applications = append(in.Applications, a.describe(app, in.Name))
		} else if app := a.history.last(claim.UID); app != nil {
			described := a.describe(app, in.Name)
			described.Gone = true
			in.Applications = append(in.Applications, described)
		}
	}
	in.Deployers = slices.DeleteFunc(deployers, func(deployer *argocd.Application) bool {
		return slices.ContainsFunc(in.Applications, func(app plan.Application) bool { return app.UID == deployer.UID })
	})
	if len(apps) > 0 || in.Namespace != nil && in.Namespace.Record.Active() {
		in.Resident = a.resident(in.Name)
	}
	a.observeSets(in)
	// Applications elsewhere outlive Argo CD's namespace, but their projects do not.
	argoNamespace := a.view.namespaces.Get("", a.view.settings.ArgoNamespace)
	in.Argo.NamespaceMissing = argoNamespace == nil
	if a.projects.live() != "" && !argoNamespace.Terminating() {
		in.Argo.CRD = a.applications.live()
	}
	for _, home := range homesOf(in) {
		in.Argo.Homes[home] = liveUID(a.view.namespaces.Get("", home))
	}
}

func (a *argo) describe(app *argocd.Application, namespace string) plan.Application {
	described := plan.Application{
		Application: app, Set: a.view.SetOf(app), FinalizerFromBerth: len(app.ManagedFields) > 0,
		ClaimsElsewhere: slices.ContainsFunc(a.view.namespaces.Lookup(string(app.UID)), func(ns *plan.Namespace) bool {
			return ns.Name != namespace && ns.Live()
		}),
	}
	a.history.recall(&described)
	return described
}

func (a *argo) resident(namespace string) string {
	first := ""
	for _, app := range a.applications.Lookup(homeTerm + namespace) {
		if first == "" || app.Name < first {
			first = app.Name
		}
	}
	if first == "" {
		return ""
	}
	return namespace + "/" + first
}

// homesOf are the namespaces that an Input's Applications live in, or lived in.
func homesOf(in *plan.Input) []string {
	var homes []string
	for _, app := range in.Applications {
		homes = append(homes, app.Namespace)
	}
	if in.Namespace != nil {
		for _, claim := range in.Namespace.Record.AllClaims() {
			homes = append(homes, claim.Namespace)
		}
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// Applications are all that exist, in no order.
func (v *View) Applications() []*argocd.Application { return v.argo.applications.All() }

// Sets are all ApplicationSets, in no order.
func (v *View) Sets() []*argocd.ApplicationSet { return v.argo.sets.All() }

// SetOf is the ApplicationSet that owns an Application, or nil.
func (v *View) SetOf(app *argocd.Application) *argocd.ApplicationSet {
	if owner := app.Owner(); owner != nil {
		if set := v.argo.sets.Get(app.Namespace, owner.Name); set != nil && set.UID == owner.UID {
			return set
		}
	}
	return nil
}

// WroteApplication shows the result of a write at once.
func (v *View) WroteApplication(app *argocd.Application) {
	if app.DeletionTimestamp != nil && len(app.Finalizers) == 0 {
		v.argo.applications.Forget(app.Namespace, app.Name, app.ResourceVersion)
		return
	}
	v.argo.applications.Put(app)
}
