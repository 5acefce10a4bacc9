package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/argocd"
)

// otherUser describes something else that would be lost with the namespace, or is empty.
func (p *planner) otherUser(update *recordUpdate) string {
	for _, app := range p.otherUsers() {
		if slices.Contains(update.Ended, app.UID) {
			continue
		}
		name := app.Namespace + "/" + app.Name
		if app.Spec.Destination.Namespace == p.Name {
			return "Application " + name + " targets it"
		}
		for _, resource := range app.Status.Resources {
			if resource.TargetNamespace() == p.Name {
				return fmt.Sprintf("Application %s deploys %s %s", name, resource.Kind, resource.Name)
			}
		}
	}
	if p.AppStoredHere != "" {
		return "it holds Application " + p.AppStoredHere
	}
	if source := p.Rules.SourceIn(p.Name); source != "" && p.Remote == nil {
		return "it holds " + source
	}
	return ""
}

// otherUsers are the Applications that target the namespace or deploy into it, unless they are surely on another cluster.
func (p *planner) otherUsers() []*argocd.Application {
	if !p.Argo.Readable {
		return nil
	}
	apps := slices.Clone(p.OtherDeployingApps)
	for _, app := range p.Applications {
		if !app.Gone {
			apps = append(apps, app.Application)
		}
	}
	apps = slices.DeleteFunc(apps, func(app *argocd.Application) bool { return !p.Argo.Config.MayDeployHere(app) })
	slices.SortFunc(apps, func(a, b *argocd.Application) int { return cmp.Compare(a.UID, b.UID) })
	return apps
}
