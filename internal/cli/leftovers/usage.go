package leftovers

import (
	"context"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/view"
)

// namespaceUsage has the namespaces that this cluster's Applications are stored in or deploy into.
type namespaceUsage struct {
	namespaces   map[string]bool
	applications int
	// localApplications counts those whose destination is surely this cluster.
	localApplications int
}

// namespaceUsage also reads status.resources, since an Application can deploy a Namespace, or
// into one, that is not its destination. Users delete what leftovers lists, so it has to be careful.
func (s reporter) namespaceUsage(ctx context.Context, cluster string) (namespaceUsage, error) {
	config := s.View.Hub.ArgoCD.Config().On(s.View.Fleet.Site(cluster))
	usage := namespaceUsage{namespaces: map[string]bool{}}
	err := inspect.EachApplication(ctx, s.Client, func(app *argocd.Application) {
		usage.applications++
		if cluster == view.InCluster {
			usage.namespaces[app.Namespace] = true
		}
		if !config.MayDeployHere(app) {
			return
		}
		if locality, _ := config.Locate(app.Spec.Destination); locality == argocd.Local {
			usage.localApplications++
		}
		usage.namespaces[app.Spec.Destination.Namespace] = true
		for _, resource := range app.Status.Resources {
			usage.namespaces[resource.Namespace] = true
			if resource.Group == "" && resource.Kind == "Namespace" {
				usage.namespaces[resource.Name] = true
			}
		}
	})
	return usage, err
}
