package argocd

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-dev/berth/internal/parse"
)

// Site is one cluster, seen as the place where Applications may deploy.
type Site struct {
	// Server is that of the registration which Berth serves it through. It is empty for the hub.
	Server string
	// Aliases are the servers of other registrations that lead there too, or may.
	Aliases []string
}

// On returns the Config as seen from a site, which then is the Local cluster.
func (config *Config) On(site Site) *Config {
	if site.Server == "" && len(site.Aliases) == 0 {
		return config
	}
	seen := *config
	seen.site = site
	return &seen
}

// Serve chooses the registrations that Berth serves: those listed, but only the oldest
// for each server and for each name. It is the last step in building an Config.
func (config *Config) Serve(listed parse.ClusterPatterns) {
	slices.SortFunc(config.Clusters, Cluster.CompareAge)
	config.listed, config.served = listed, map[string]Cluster{}
	takenNames := map[string]bool{inClusterName: true}
	for _, c := range config.Clusters {
		name := strings.ToLower(c.ID().String())
		_, serverIsTaken := config.served[c.Server]
		isHub := config.isLocal(c.Server) || isKubernetesService(c.Server)
		if c.Name != "" && c.Server != "" && listed.Match(c.ID()) && !isHub && !serverIsTaken && !takenNames[name] {
			config.served[c.Server], takenNames[name] = c, true
		}
	}
}

// CompareAge orders registrations, the oldest first.
func (c Cluster) CompareAge(other Cluster) int {
	return cmp.Or(c.Created.Compare(other.Created), cmp.Compare(c.SecretName, other.SecretName))
}

// ServedAt is the registration that Berth serves for a server, if there is one.
func (config *Config) ServedAt(server string) (Cluster, bool) {
	c, served := config.served[server]
	return c, served
}

// ServerOf is the server that a destination means, or empty if that is not known.
func (config *Config) ServerOf(destination Destination) string {
	server, _ := config.serverOf(destination)
	return server
}

// IsHub reports whether a server means the cluster that Berth runs in.
func (config *Config) IsHub(server string) bool { return config.isLocal(server) }

// locateOnSite is the end of locate on another cluster than the hub. clusters are the registrations of server.
func (config *Config) locateOnSite(destination Destination, server string, clusters []Cluster) ([]Cluster, Locality, string) {
	listed := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return !config.listed.Match(c.ID()) })
	isNamed := func(c Cluster) bool { return destination.Name == "" || c.Name == destination.Name }
	if server != config.site.Server || !slices.ContainsFunc(listed, isNamed) {
		return nil, Remote, config.whyNotServed(destination, clusters)
	}
	return listed, Local, ""
}

// whyNotServed is the refusal for a destination on another cluster. clusters are the registrations of its server.
func (config *Config) whyNotServed(destination Destination, clusters []Cluster) string {
	c := clusters[max(0, slices.IndexFunc(clusters, func(c Cluster) bool { return c.Name == destination.Name }))]
	_, served := config.served[c.Server]
	cure := fmt.Sprintf("to serve it, add %s to --clusters", parse.Quote(c.ID().String()))
	switch {
	case c.SecretName == "":
		cure = "to serve it, register it with Argo CD and add its name to --clusters"
	case config.listed.Match(c.ID()) && !served:
		cure = "the hub or an older registration has its name, so rename it"
	}
	return fmt.Sprintf("destination %q is another cluster, which Berth does not serve; %s; if it is this one, add its server to --local-servers",
		destination.Name+destination.Server, cure)
}

// mayBeReachedAt reports whether a server is known to lead to the site, or is another spelling of one that is.
func (s Site) mayBeReachedAt(server string) bool {
	isSame := func(other string) bool { return other != "" && plainServer(other) == plainServer(server) }
	return isSame(s.Server) || slices.ContainsFunc(s.Aliases, isSame)
}

// plainServer drops what Kubernetes clients ignore in a URL. People add a query to register one cluster twice.
func plainServer(server string) string {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" {
		return server
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Host), ":443") + trimServer(parsed.Path)
}
