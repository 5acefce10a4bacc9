package hub

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Applications are indexed under these prefixes.
const (
	destinationIndex = "destination/"
	deploysIntoIndex = "deploys/"
	storedInIndex    = "stored/"
	ownerIndex       = "owner/"
)

func applicationIndexKeys(app *argocd.Application) []string {
	keys := []string{destinationIndex + app.Spec.Destination.Namespace, storedInIndex + app.Namespace}
	if owner := app.Owner(); owner != nil {
		keys = append(keys, ownerIndex+string(owner.UID))
	}
	for _, namespace := range app.OtherNamespaces() {
		keys = append(keys, deploysIntoIndex+namespace)
	}
	return keys
}

func (a *ArgoCD) appSetSeen(set *argocd.ApplicationSet, gone bool) {
	if gone || set.DeletionTimestamp != nil {
		a.history.recordDeletedOwner(a.GeneratedBy(set), set)
	}
}

// Applications are all that exist, in no order.
func (a *ArgoCD) Applications() []*argocd.Application { return a.applications.All() }

// Targeting are the Applications whose destination has a namespace's name, on whichever cluster.
func (a *ArgoCD) Targeting(namespace string) []*argocd.Application {
	return a.applications.ByIndex(destinationIndex + namespace)
}

// DeployingInto are the Applications that deploy into a namespace which is not their destination.
func (a *ArgoCD) DeployingInto(namespace string) []*argocd.Application {
	return a.applications.ByIndex(deploysIntoIndex + namespace)
}

// StoredIn are the Applications that are objects in a namespace of the hub.
func (a *ArgoCD) StoredIn(namespace string) []*argocd.Application {
	return a.applications.ByIndex(storedInIndex + namespace)
}

// GeneratedBy are the Applications that a set owns.
func (a *ArgoCD) GeneratedBy(set *argocd.ApplicationSet) []*argocd.Application {
	return a.applications.ByIndex(ownerIndex + string(set.UID))
}

// Claimant is the Application that made a claim, or nil if it no longer exists.
func (a *ArgoCD) Claimant(claim record.Claim) *argocd.Application {
	if app := a.applications.Get(claim.Namespace, claim.Name); app != nil && app.UID == claim.UID {
		return app
	}
	return nil
}

// LastState is the last that was seen of an Application which no longer exists, or nil.
func (a *ArgoCD) LastState(application types.UID) *argocd.Application {
	return a.history.lastState(application)
}

// ForgetGone drops the history of each Application that is gone and no longer needed, and returns their UIDs.
func (a *ArgoCD) ForgetGone(isNeeded func(last *argocd.Application) bool) []types.UID {
	return a.history.prune(isNeeded)
}

// Describe adds to an Application its set, and what was seen of it over time.
func (a *ArgoCD) Describe(app *argocd.Application) plan.Application {
	described := plan.Application{Application: app, AppSet: a.ownerOf(app), FinalizerFromBerth: isWrittenByBerth(app)}
	a.history.annotate(&described)
	return described
}

func (a *ArgoCD) ownerOf(app *argocd.Application) *argocd.ApplicationSet {
	owner := app.Owner()
	if owner == nil {
		return nil
	}
	if set := a.AppSet(app.Namespace, owner.Name); set != nil && set.UID == owner.UID {
		return set
	}
	return nil
}

// AppSet returns one ApplicationSet, or nil.
func (a *ArgoCD) AppSet(namespace, name string) *argocd.ApplicationSet {
	return a.appSets.Get(namespace, name)
}

// AppSets are all ApplicationSets, in no order.
func (a *ArgoCD) AppSets() []*argocd.ApplicationSet { return a.appSets.All() }

// PutApplication shows the result of a write at once.
func (a *ArgoCD) PutApplication(app *argocd.Application) {
	// The API server removes a deleted object with its last finalizer.
	if app.DeletionTimestamp != nil && len(app.Finalizers) == 0 {
		a.applications.Forget(app.Namespace, app.Name, app.ResourceVersion)
		return
	}
	a.applications.Put(app)
}
