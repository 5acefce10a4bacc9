package lifecycle

import (
	"fmt"
	"slices"
)

// otherUser describes something else that would be lost with the namespace, or is empty.
func (p *planner) otherUser(update *recordUpdate) string {
	for _, app := range p.OtherUsers() {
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
	if p.in.AppStoredHere != "" {
		return "it holds Application " + p.in.AppStoredHere
	}
	if source := p.Rules.SourceIn(p.Name); source != "" && p.Cluster.IsHub() {
		return "it holds " + source
	}
	return ""
}
