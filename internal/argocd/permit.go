package argocd

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Permission is what an Application's AppProject would let Argo CD do for it.
type Permission struct {
	// Refusal is empty when the destination is local and permitted. Otherwise it
	// says what is wrong and how to fix it, and nothing is permitted.
	Refusal string
	// Uncertain says that the Refusal may come from a missing AppProject or cluster
	// Secret, and not from a deliberate change.
	Uncertain bool
	// Registered says that a cluster Secret describes the destination.
	Registered bool
	// Each of these says that the project permits that kind at the destination.
	Namespace, Secrets, ConfigMaps, ServiceAccounts, Pods bool
	// NamespaceByFlag says that Namespace is true only through ManageNamespacesFor.
	NamespaceByFlag bool
	// Impersonation is not Enabled for a project in ManageNamespacesFor, where Berth goes by the project alone.
	Impersonation Impersonation
	// BadPattern describes a pattern in the project that is malformed, too large or too slow, or is empty.
	BadPattern string
}

// Permit repeats Argo CD's checks of a destination. Where Argo CD 2.14 and 3.5
// differ, it takes the stricter answer.
func (config *Config) Permit(app *Application) Permission {
	clusters, locality, reason := config.locate(app.Spec.Destination)
	if locality != Local {
		return Permission{Refusal: reason, Uncertain: locality == Unresolved}
	}
	project := config.Projects[app.Project()]
	if project == nil {
		permission := refuse("AppProject %q does not exist in namespace %q; create it, or correct spec.project or --argocd-namespace",
			app.Project(), config.Namespace)
		permission.Uncertain = true
		return permission
	}
	scoped := config.clustersWhere(func(c Cluster) bool { return c.Project == app.Project() })
	limits := config.limitsOf(project, config.granting(scoped))
	permission := config.permitInProject(app, limits, clusters, scoped)
	if problem := limits.describeBadPattern(app, clusters, config.Namespace); problem != "" {
		permission.BadPattern = fmt.Sprintf("AppProject %q has a bad pattern: %s; correct it", app.Project(), problem)
	}
	permission.Uncertain = permission.Refusal != "" && config.lacksGlobalProject(project)
	permission.Registered = slices.ContainsFunc(config.Clusters, func(c Cluster) bool { return c.Server == clusters[0].Server })
	return permission
}

func (config *Config) permitInProject(app *Application, limits *AppProjectSpec, clusters, scoped []Cluster) Permission {
	name := app.Project()
	if app.Namespace != config.Namespace && !limits.admitsApplicationsIn(app.Namespace) {
		return refuse("AppProject %q does not admit Applications in namespace %q; add it to the project's sourceNamespaces. "+
			"If the Application belongs to another Argo CD than the one in %q, take Berth's label off it instead", name, app.Namespace, config.Namespace)
	}
	if err := config.Settings.globalProjectsErr; err != nil {
		return refuse("%s in %s cannot be read (%q), so the limits of AppProject %q are unknown; correct it",
			globalProjectsKey, SettingsName, err.Error(), name)
	}
	if slices.ContainsFunc(scoped, func(c Cluster) bool { return c.badConfig }) {
		return refuse("the config in a cluster Secret of AppProject %q is not a JSON object, so Argo CD 2.14 refuses the whole project; correct it",
			name)
	}

	namespace := app.Spec.Destination.Namespace
	given := app.Spec.Destination.Name + app.Spec.Destination.Server
	isOwnHub := func(c Cluster) bool { return c.Project == name && config.isLocal(c.Server) }
	permits := func(c Cluster) bool {
		// The project has chosen the name of its own registration, so the hub's usual name has to pass too.
		return limits.permitsDestination(c, namespace) && (!isOwnHub(c) || limits.permitsDestination(Cluster{Name: inClusterName, Server: c.Server}, namespace))
	}
	switch {
	case slices.ContainsFunc(clusters, isOwnHub) && (limits.PermitOnlyProjectScopedClusters || !all(clusters, permits)):
		return refuse("AppProject %q has its own registration of Berth's cluster, which grants nothing; "+
			"list namespace %q on server %q in its destinations, and do not set permitOnlyProjectScopedClusters", name, namespace, clusters[0].Server)
	case !all(clusters, permits) && slices.ContainsFunc(clusters, limits.deniesName):
		return refuse("AppProject %q does not permit namespace %q on %q, since one of its destinations denies that cluster's name. "+
			"Berth takes that for every namespace, as Argo CD does before 3.6; deny the cluster by its server instead", name, namespace, given)
	case !all(clusters, permits):
		return refuse("AppProject %q does not permit namespace %q on %q; change the project's destinations, or the Application's",
			name, namespace, given)
	case limits.PermitOnlyProjectScopedClusters && !all(clusters, func(c Cluster) bool { return isAmong(scoped, c) }):
		return refuse("AppProject %q permits only its own clusters, and %q is not one; set project in that cluster's Secret", name, given)
	case !all(clusters, func(c Cluster) bool { return c.manages(namespace) }):
		return refuse("Argo CD does not manage namespace %q on %q; add it to namespaces in that cluster's Secret", namespace, given)
	}
	byProject := limits.permitsNamespace(namespace)
	byFlag := !byProject && config.ManageNamespacesFor.Match(name)
	permission := Permission{
		Namespace:       (byProject || byFlag) && all(clusters, Cluster.managesClusterResources),
		NamespaceByFlag: byFlag,
		Secrets:         limits.permitsNamespacedKind("Secret"),
		ConfigMaps:      limits.permitsNamespacedKind("ConfigMap"),
		ServiceAccounts: limits.permitsNamespacedKind("ServiceAccount"),
		Pods:            limits.permitsNamespacedKind("Pod"),
	}
	if !config.ManageNamespacesFor.Match(name) {
		permission.Impersonation = config.impersonationOf(limits, clusters[0].Server, namespace)
	}
	return permission
}

// granting are those of a project's own clusters that add to its destinations here. A tenant can register any
// URL or glob, so only the registration that Berth serves counts, and none does on the hub.
func (config *Config) granting(scoped []Cluster) []Cluster {
	return slices.DeleteFunc(slices.Clone(scoped), func(c Cluster) bool {
		return config.site.Server == "" || c.Server != config.site.Server || !config.listed.Match(c.ID())
	})
}

// limitsOf adds to a project's own limits what its clusters and its global projects bring.
func (config *Config) limitsOf(project *AppProject, scoped []Cluster) *AppProjectSpec {
	limits := project.Spec
	for _, cluster := range scoped {
		namespaces := cluster.Namespaces
		if len(namespaces) == 0 {
			namespaces = []string{"*"}
		}
		granted := make([]Destination, len(namespaces))
		for n, namespace := range namespaces {
			granted[n] = Destination{Server: cluster.Server, Namespace: namespace}
		}
		extend(&limits.Destinations, granted)
	}
	for _, entry := range config.Settings.globalProjects {
		if !entry.appliesTo(project) {
			continue
		}
		global := config.Projects[entry.name]
		if global == nil {
			// Argo CD ignores the later entries too, so they must grant nothing here.
			break
		}
		extend(&limits.Destinations, global.Spec.Destinations)
		extend(&limits.ClusterResourceWhitelist, global.Spec.ClusterResourceWhitelist)
		extend(&limits.ClusterResourceBlacklist, global.Spec.ClusterResourceBlacklist)
		extend(&limits.NamespaceResourceWhitelist, global.Spec.NamespaceResourceWhitelist)
		extend(&limits.NamespaceResourceBlacklist, global.Spec.NamespaceResourceBlacklist)
		extend(&limits.DestinationServiceAccounts, global.Spec.DestinationServiceAccounts)
	}
	return &limits
}

func (config *Config) lacksGlobalProject(project *AppProject) bool {
	return slices.ContainsFunc(config.Settings.globalProjects, func(entry globalProject) bool {
		return entry.appliesTo(project) && config.Projects[entry.name] == nil
	})
}

func (g globalProject) appliesTo(project *AppProject) bool {
	return g.name != project.Name && g.selector.Matches(labels.Set(project.Labels))
}

// extend never writes to the array behind a list, which other goroutines read.
// Unlike slices.Concat it keeps an empty list apart from a nil one.
func extend[T Destination | ResourcePattern | DestinationServiceAccount](list *[]T, more []T) {
	*list = append(slices.Clip(*list), more...)
}

// isAmong goes by the server alone. Argo CD also takes an equal name, but a project may call its own cluster anything.
func isAmong(clusters []Cluster, cluster Cluster) bool {
	return slices.ContainsFunc(clusters, func(c Cluster) bool { return c.Server == cluster.Server })
}

func all(clusters []Cluster, test func(Cluster) bool) bool {
	return !slices.ContainsFunc(clusters, func(c Cluster) bool { return !test(c) })
}

func refuse(format string, args ...any) Permission {
	return Permission{Refusal: fmt.Sprintf(format, args...)}
}
