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

// On returns the Installation as seen from a site, which then is the Local cluster.
func (i *Installation) On(site Site) *Installation {
	if site.Server == "" && len(site.Aliases) == 0 {
		return i
	}
	seen := *i
	seen.site = site
	return &seen
}

// Serve chooses the registrations that Berth serves: those listed, but only the oldest
// for each server and for each name. It is the last step in building an Installation.
func (i *Installation) Serve(listed parse.ClusterPatterns) {
	slices.SortFunc(i.Clusters, Cluster.CompareAge)
	i.listed, i.served = listed, map[string]Cluster{}
	takenNames := map[string]bool{inClusterName: true}
	for _, c := range i.Clusters {
		name := strings.ToLower(c.ID().String())
		_, serverIsTaken := i.served[c.Server]
		isHub := i.isLocal(c.Server) || isKubernetesService(c.Server)
		if c.Name != "" && c.Server != "" && listed.Match(c.ID()) && !isHub && !serverIsTaken && !takenNames[name] {
			i.served[c.Server], takenNames[name] = c, true
		}
	}
}

// CompareAge orders registrations, the oldest first.
func (c Cluster) CompareAge(other Cluster) int {
	return cmp.Or(c.Created.Compare(other.Created), cmp.Compare(c.SecretName, other.SecretName))
}

// ServedAt is the registration that Berth serves for a server, if there is one.
func (i *Installation) ServedAt(server string) (Cluster, bool) {
	c, served := i.served[server]
	return c, served
}

// ServerOf is the server that a destination means, or empty if that is not known.
func (i *Installation) ServerOf(destination Destination) string {
	server, _ := i.serverOf(destination)
	return server
}

// IsHub reports whether a server means the cluster that Berth runs in.
func (i *Installation) IsHub(server string) bool { return i.isLocal(server) }

// locateOnSite is the end of locate on another cluster than the hub. clusters are the registrations of server.
func (i *Installation) locateOnSite(destination Destination, server string, clusters []Cluster) ([]Cluster, Locality, string) {
	listed := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return !i.listed.Match(c.ID()) })
	isNamed := func(c Cluster) bool { return destination.Name == "" || c.Name == destination.Name }
	if server != i.site.Server || !slices.ContainsFunc(listed, isNamed) {
		return nil, Remote, i.whyNotServed(destination, clusters)
	}
	return listed, Local, ""
}

// whyNotServed is the refusal for a destination on another cluster. clusters are the registrations of its server.
func (i *Installation) whyNotServed(destination Destination, clusters []Cluster) string {
	c := clusters[max(0, slices.IndexFunc(clusters, func(c Cluster) bool { return c.Name == destination.Name }))]
	_, served := i.served[c.Server]
	cure := fmt.Sprintf("to serve it, add %s to --clusters", parse.Quote(c.ID().String()))
	switch {
	case c.SecretName == "":
		cure = "to serve it, register it with Argo CD and add its name to --clusters"
	case i.listed.Match(c.ID()) && !served:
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
