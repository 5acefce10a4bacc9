package argocd

import (
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// IsOpened reports whether an administrator has opened a project to a source that names no target.
// A project that may deploy to the source's namespace could read it anyway, as default could.
func (config *Config) IsOpened(name, sourceNamespace string) bool {
	if config.OpenedProjects.Match(name) {
		return true
	}
	project := config.Projects[name]
	if project == nil || project.Spec.PermitOnlyProjectScopedClusters {
		return false
	}
	limits := config.limitsOf(project, nil)
	hub := config.clustersWhere(func(c Cluster) bool { return config.isLocal(c.Server) && c.Project == "" })
	return slices.ContainsFunc(append(hub, builtInCluster()), func(c Cluster) bool { return limits.permitsDestination(c, sourceNamespace) })
}

// ProjectOpenedBy is the project that a labelled set spells out, or empty. set may be nil.
// Only a set in Argo CD's own namespace counts, since only administrators write those.
func ProjectOpenedBy(set *ApplicationSet, argoNamespace string) string {
	if set == nil || set.Namespace != argoNamespace || strings.ContainsAny(set.Spec.Template.Spec.Project, `{}*?[]\`) {
		return ""
	}
	for _, labels := range []map[string]string{set.Labels, set.Spec.Template.Metadata.Labels} {
		for _, key := range []string{v1alpha1.LabelManaged, v1alpha1.LabelCleanerManaged} {
			if isManaged, err := parse.Bool(labels[key]); isManaged && err == nil {
				return set.Spec.Template.Spec.Project
			}
		}
	}
	return ""
}
