// Package audience says whom a rule reaches in a small fixed world, so that tests can compare two rules.
package audience

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// TenantCluster belongs to a project.
var TenantCluster = parse.Cluster{Project: "tenant", Name: "own"}

// openedProject is the one that a source without targets serves.
const openedProject = "default"

// Of describes each namespace that a rule writes in. A rule that cannot be read writes in none.
func Of(r *rule.Rule) sets.Set[string] {
	reached := sets.New[string]()
	for _, cluster := range []parse.Cluster{rule.Hub, {Name: "east"}, TenantCluster} {
		for _, namespace := range []string{"team-a", "team-b", "kube-system"} {
			if r.Targets == nil || !r.Targets.SelectsCluster(cluster) || r.Targets.Exclude.Match(namespace) {
				continue
			}
			for _, set := range []labels.Set{nil, {"team": "web"}} {
				for _, project := range []string{"", openedProject, "shop", "tenant"} {
					if r.Targets.SelectsNamespace(namespace, set) || project != "" && servesProject(r.Targets, project, set) {
						reached.Insert(fmt.Sprintf("%s/%s with labels %q in project %q", cluster, namespace, set, project))
					}
				}
			}
		}
	}
	return reached
}

func servesProject(targets *rule.Targets, project string, set labels.Set) bool {
	return targets.SelectsApplication(project, set) && (!targets.Applications.OpenedOnly || project == openedProject)
}
