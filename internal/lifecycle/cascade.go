package lifecycle

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
)

// AfterCascade returns the contents of a namespace as they will be once Argo CD has deleted what some
// Applications deployed, and the garbage collector has deleted what those objects owned.
func (c Contents) AfterCascade(namespace string, apps []*argocd.Application) Contents {
	contents := c
	deleted := map[types.UID]bool{}
	isOrphaned := func(object Object) bool {
		return len(object.Owners) > 0 && !slices.ContainsFunc(object.Owners, func(owner types.UID) bool { return !deleted[owner] })
	}
	remove := func(goes func(Object) bool) {
		contents = slices.DeleteFunc(slices.Clone(contents), func(object Object) bool {
			deleted[object.UID] = deleted[object.UID] || goes(object)
			return goes(object)
		})
	}
	for _, app := range apps {
		deployed := deployedBy(app, namespace)
		remove(func(object Object) bool {
			_, isListed := deployed[object.ObjectID]
			// The cache holds only a part of a live Application's list.
			seemsDeployed := app.Status.ResourcesTrimmed && object.AppliedByArgoCD && (object.TrackedBy == "" || object.isTrackedBy(app.Namespace, app.Name))
			return (isListed || seemsDeployed) && !object.isMarked()
		})
	}
	for slices.ContainsFunc(contents, isOrphaned) {
		remove(isOrphaned)
	}
	return contents
}

// deployedBy has the entries of an Application's status.resources that may lie in the namespace. The Application may be nil.
func deployedBy(app *argocd.Application, namespace string) map[ObjectID]argocd.Resource {
	deployed := map[ObjectID]argocd.Resource{}
	if app == nil {
		return deployed
	}
	for _, resource := range app.Status.Resources {
		if resource.Namespace != namespace && resource.Namespace != "" {
			continue
		}
		id := ObjectID{Group: resource.Group, Kind: resource.Kind, Name: resource.Name}
		for _, workload := range workloadKinds {
			// Old manifests have these kinds in groups that Kubernetes has since moved them from.
			if id.Kind == workload.Kind && (id.Group == "" || id.Group == "extensions") {
				id.Group = workload.Group
			}
		}
		deployed[id] = resource
	}
	return deployed
}
