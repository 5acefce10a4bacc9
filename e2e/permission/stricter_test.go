package permission_test

import (
	"slices"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/glob"
	corev1 "k8s.io/api/core/v1"
)

// admitted is an Application that Argo CD 2.14 would deploy. Its project lacks what the project's own clusters add.
type admitted struct {
	*oracle
	app     *argov1.Application
	project *argov1.AppProject
	cluster *argov1.Cluster
}

// stricter lists every case in which Berth must refuse what Argo CD 2.14 admits.
var stricter = map[string]func(admitted) bool{
	"another cluster": func(a admitted) bool { return !isLocal(a.cluster) },

	"needs the project's own registration of the hub": func(a admitted) bool {
		return a.project.Spec.PermitOnlyProjectScopedClusters ||
			slices.ContainsFunc(a.project.Spec.Destinations, func(entry argov1.ApplicationDestination) bool { return denies(entry.Name, a.cluster.Name) }) ||
			!slices.ContainsFunc(a.project.Spec.Destinations, func(entry argov1.ApplicationDestination) bool {
				return allows(entry.Namespace, a.app.Spec.Destination.Namespace) && (allows(entry.Name, a.cluster.Name) || allows(entry.Server, a.cluster.Server))
			})
	},

	"unreadable global projects": func(a admitted) bool {
		return slices.Contains(unreadableGlobalProjects, a.configMap.Data["globalProjects"])
	},

	"only the negation of a malformed pattern allows it": func(a admitted) bool {
		grants := func(pattern, value string) bool { return allows(pattern, value) && !negatesMalformed(pattern) }
		return !slices.ContainsFunc(a.project.Spec.Destinations, func(entry argov1.ApplicationDestination) bool {
			return grants(entry.Namespace, a.app.Spec.Destination.Namespace) &&
				(grants(entry.Name, a.cluster.Name) || grants(entry.Server, a.cluster.Server))
		})
	},

	"Argo CD 3 turns in-cluster off": func(a admitted) bool {
		return a.cluster.Server == here && a.configMap.Data["cluster.inClusterEnabled"] == "false"
	},

	"Argo CD 3 prefers a Secret named in-cluster": func(a admitted) bool {
		return a.app.Spec.Destination.Name == "in-cluster" && a.secretsFor(here) == 0 &&
			slices.ContainsFunc(a.secrets, func(s *corev1.Secret) bool { return string(s.Data["name"]) == "in-cluster" })
	},

	"Argo CD 3 has no empty expression": func(a admitted) bool {
		project := a.project.DeepCopy()
		project.Spec.SourceNamespaces = slices.DeleteFunc(project.Spec.SourceNamespaces, func(p string) bool { return p == "//" })
		return !project.IsAppNamespacePermitted(a.app, argoNamespace)
	},

	"Argo CD 3 denies a cluster that the entry's other field allows": func(a admitted) bool {
		return slices.ContainsFunc(a.project.Spec.Destinations, func(entry argov1.ApplicationDestination) bool {
			return allows(entry.Namespace, a.app.Spec.Destination.Namespace) &&
				(denies(entry.Name, a.cluster.Name) || denies(entry.Server, a.cluster.Server))
		})
	},

	"Argo CD 3 denies a namespace on a cluster given by name": func(a admitted) bool {
		return slices.ContainsFunc(a.project.Spec.Destinations, func(entry argov1.ApplicationDestination) bool {
			return denies(entry.Namespace, a.app.Spec.Destination.Namespace) && allows(entry.Name, a.cluster.Name)
		})
	},
}

func isLocal(cluster *argov1.Cluster) bool {
	return cluster.Server == here || cluster.Server == external
}

func (o *oracle) secretsFor(server string) int {
	count := 0
	for _, secret := range o.secrets {
		if strings.TrimRight(string(secret.Data["server"]), "/") == server {
			count++
		}
	}
	return count
}

func denies(pattern, value string) bool {
	return strings.HasPrefix(pattern, "!") && glob.Match(pattern[1:], value)
}

func allows(pattern, value string) bool {
	if strings.HasPrefix(pattern, "!") {
		return !denies(pattern, value)
	}
	return glob.Match(pattern, value)
}

func negatesMalformed(pattern string) bool {
	negated, isNegation := strings.CutPrefix(pattern, "!")
	_, err := glob.MatchWithError(negated, "")
	return isNegation && err != nil
}
