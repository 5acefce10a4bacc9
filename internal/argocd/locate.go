package argocd

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-dev/berth/internal/parse"
)

// Config is what decides where an Argo CD lets Applications deploy. It is
// never changed once built, so any number of goroutines may use it.
type Config struct {
	// Namespace is the one that Argo CD runs in.
	Namespace string
	// LocalServers are further servers, as URLs or ARNs, that mean this cluster.
	LocalServers []string
	Clusters     []Cluster
	Settings     Settings
	Parameters   Parameters
	// ManageNamespacesFor matches the projects whose namespaces Berth may create
	// and delete, whether or not they permit the Namespace kind.
	ManageNamespacesFor parse.Patterns
	// OpenedProjects matches those that a flag or a set has opened to the sources that name no target.
	OpenedProjects parse.Patterns
	// Projects holds the AppProjects of Namespace by name.
	Projects map[string]*AppProject

	// listed is --clusters, and served has the registrations that Berth serves for it, by server.
	listed parse.ClusterPatterns
	served map[string]Cluster
	// site is the cluster that "local" means. The zero value is the hub.
	site Site
}

// Locality says which cluster a destination means.
type Locality int

const (
	// Local is the cluster that Berth runs in, or the one that was given to On.
	Local Locality = iota
	// Remote is surely another cluster.
	Remote
	// Unresolved may be either.
	Unresolved
)

// Locate says whether the destination is this cluster, and if not, why not, in
// a user's words. A destination is Unresolved if it is invalid or unknown, or if
// Argo CD 2.14 to 3.5 would not all resolve it to the same cluster.
func (config *Config) Locate(destination Destination) (Locality, string) {
	_, locality, reason := config.locate(destination)
	return locality, reason
}

// locate also returns the registrations of a local destination. There can be
// several for one URL, and Argo CD then uses whichever it finds first.
func (config *Config) locate(destination Destination) ([]Cluster, Locality, string) {
	server, reason := config.serverOf(destination)
	if reason != "" {
		return nil, Unresolved, reason
	}
	// The server may come from a Secret, so a message quotes only the destination.
	given := destination.Name + destination.Server
	if server == InClusterServer && config.Settings.inClusterDisabled {
		return nil, Unresolved, fmt.Sprintf("destination %q is turned off by %s in %s; turn it on, or deploy elsewhere",
			given, inClusterEnabledKey, SettingsName)
	}

	clusters := config.clustersWhere(func(c Cluster) bool { return c.Server == server })
	if len(clusters) == 0 && server == InClusterServer {
		clusters = []Cluster{builtInCluster()}
	} else if len(clusters) == 0 {
		// A URL identifies its cluster even without a Secret, which is often created after the Application or deleted before it.
		clusters = []Cluster{{Name: server, Server: server}}
	}
	switch {
	case server == "":
		return nil, Unresolved, fmt.Sprintf("Argo CD has no cluster at destination %q; register it, or use %s", given, InClusterServer)
	case slices.ContainsFunc(clusters, func(c Cluster) bool { return c.badConfig }):
		return nil, Unresolved, fmt.Sprintf("the config in Argo CD's cluster Secret for %q is not a JSON object; correct it", given)
	case slices.ContainsFunc(clusters, func(c Cluster) bool { return c.Name == "" }):
		return nil, Unresolved, fmt.Sprintf("Argo CD's cluster Secret for %q has no name, which Argo CD 2.14 refuses; give it one", given)
	case config.site.Server != "":
		return config.locateOnSite(destination, server, clusters)
	case config.isLocal(server) && config.mayMeanBuiltIn(destination, server):
		// The project must permit both clusters that the name can mean.
		return append(clusters, builtInCluster()), Local, ""
	case config.isLocal(server):
		return clusters, Local, ""
	case isKubernetesService(server):
		return nil, Unresolved, fmt.Sprintf("destination %q looks like this cluster under another URL; "+
			"if it is, add that URL to --local-servers", given)
	default:
		return nil, Remote, config.whyNotServed(destination, clusters)
	}
}

func (config *Config) serverOf(destination Destination) (server, reason string) {
	switch {
	case destination.Name != "" && destination.Server != "":
		return "", "the destination has both a name and a server; remove one"
	case destination.Name != "":
		return config.serverNamed(destination.Name)
	case destination.Server == "":
		return "", "the destination has neither a name nor a server; set one"
	case strings.HasSuffix(destination.Server, "/"):
		return "", fmt.Sprintf("destination %q ends in a slash, which only some Argo CD versions accept; remove the slash", destination.Server)
	default:
		return destination.Server, ""
	}
}

func (config *Config) serverNamed(name string) (server, reason string) {
	named := config.clustersWhere(func(c Cluster) bool { return c.Name == name })
	if name == inClusterName {
		// Argo CD 2.14 drops the built-in entry once a Secret has its URL, and 3.5
		// once a Secret has its name. They agree only on both or neither.
		urlTaken := config.hasInClusterSecret()
		nameTaken := len(named) > 0
		bothReadingsLocal := all(named, func(c Cluster) bool { return config.isLocal(c.Server) })
		switch {
		case !urlTaken && !nameTaken:
			return InClusterServer, ""
		case !nameTaken:
			return "", fmt.Sprintf("a cluster Secret renames %q, and only some Argo CD versions still accept that name; "+
				"use the new name, or the server %s",
				name, InClusterServer)
		case !urlTaken && !bothReadingsLocal:
			return "", fmt.Sprintf("a cluster Secret gives the name %q to another server, and Argo CD versions differ on which is meant; "+
				"if that server is this cluster, add it to --local-servers, and else give the destination as a server", name)
		}
	}
	switch len(named) {
	case 0:
		return "", fmt.Sprintf("Argo CD has no cluster named %q; register it, or correct the destination", name)
	case 1:
		return named[0].Server, ""
	default:
		return "", fmt.Sprintf("Argo CD has %d clusters named %q; rename all but one, or give the destination as a server", len(named), name)
	}
}

// mayMeanBuiltIn reports whether Argo CD 2.14 would take the destination's name for
// the built-in cluster, where 3.5 takes it for the Secret that has the given server.
func (config *Config) mayMeanBuiltIn(destination Destination, server string) bool {
	// Only Amazon's managed Argo CD can use an ARN, and it has no built-in cluster.
	if strings.HasPrefix(server, "arn:") {
		return false
	}
	return destination.Name == inClusterName && server != InClusterServer && !config.hasInClusterSecret()
}

// hasInClusterSecret reports whether a cluster Secret has the built-in cluster's URL.
func (config *Config) hasInClusterSecret() bool {
	return slices.ContainsFunc(config.Clusters, func(c Cluster) bool { return c.Server == InClusterServer })
}

// builtInCluster is the entry that Argo CD has without any cluster Secret.
func builtInCluster() Cluster { return Cluster{Name: inClusterName, Server: InClusterServer} }

func (config *Config) clustersWhere(wanted func(Cluster) bool) []Cluster {
	var found []Cluster
	for _, cluster := range config.Clusters {
		if wanted(cluster) {
			found = append(found, cluster)
		}
	}
	return found
}

func (config *Config) isLocal(server string) bool {
	return server == InClusterServer ||
		slices.ContainsFunc(config.LocalServers, func(local string) bool { return trimServer(local) == server })
}

// isKubernetesService spots other spellings of InClusterServer, such as one with
// a port. Argo CD takes them for other clusters, but they deploy to this one.
func isKubernetesService(server string) bool {
	parsed, err := url.Parse(server)
	if err != nil {
		return false
	}
	host := strings.ToLower(parsed.Hostname())
	return host == "kubernetes" || host == "kubernetes.default" || strings.HasPrefix(host+".", "kubernetes.default.svc.")
}
