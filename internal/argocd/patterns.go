package argocd

import (
	"errors"
	"path"
	"slices"
	"strings"
)

// permitsDestination needs one entry that allows the destination and none that
// denies it. Argo CD 3.5 denies all that 2.14 or 3.6 does and more, so these are its rules.
func (s *AppProjectSpec) permitsDestination(cluster Cluster, namespace string) bool {
	allowed := false
	for _, entry := range s.Destinations {
		byName := matchDestinationField(entry.Name, cluster.Name)
		byServer := matchDestinationField(entry.Server, cluster.Server)
		byNamespace := matchDestinationField(entry.Namespace, namespace)

		// A denied name counts whatever the entry's namespace is; a denied server does not.
		serverDenied := byServer == fieldDenies && byNamespace.mayAllow()
		namespaceDenied := byNamespace == fieldDenies && (byName.mayAllow() || byServer.mayAllow())
		if byName == fieldDenies || serverDenied || namespaceDenied {
			return false
		}
		onCluster := byName == fieldAllows || byServer == fieldAllows
		allowed = allowed || (onCluster && byNamespace == fieldAllows)
	}
	return allowed
}

func (s *AppProjectSpec) deniesName(cluster Cluster) bool {
	return slices.ContainsFunc(s.Destinations, func(entry Destination) bool { return matchDestinationField(entry.Name, cluster.Name) == fieldDenies })
}

// fieldMatch is what one field of a project's destination says about a value.
type fieldMatch int

const (
	fieldNoMatch fieldMatch = iota
	fieldAllows
	fieldDenies
	// fieldBad is for a bad pattern that Argo CD may take as allowing. It grants
	// nothing, but a denial in another field of its entry still counts.
	fieldBad
)

func (m fieldMatch) mayAllow() bool { return m == fieldAllows || m == fieldBad }

// matchDestinationField reads "!pattern" as denying what the pattern matches and allowing all else.
func matchDestinationField(pattern, value string) fieldMatch {
	pattern, negated := strings.CutPrefix(pattern, "!")
	switch matched, err := matchGlob(pattern, value); {
	case errors.Is(err, errMalformed) && negated:
		return fieldBad
	case errors.Is(err, errMalformed):
		return fieldNoMatch
	case err != nil && negated:
		// Argo CD's answer is unknown, and it may be a denial.
		return fieldDenies
	case err != nil:
		return fieldBad
	case matched != negated:
		return fieldAllows
	case negated:
		return fieldDenies
	default:
		return fieldNoMatch
	}
}

func (s *AppProjectSpec) admitsApplicationsIn(namespace string) bool {
	matched, _ := matchNamespacePatterns(s.SourceNamespaces, namespace)
	return matched
}

// permitsNamespace honours names in both lists. A CRD from before that field
// drops it, so a name that reaches Berth is one that Argo CD honours too.
func (s *AppProjectSpec) permitsNamespace(name string) bool {
	covers := func(p ResourcePattern) bool {
		return p.coversCoreKind("Namespace") && (p.Name == "" || matchPath(p.Name, name))
	}
	return slices.ContainsFunc(s.ClusterResourceWhitelist, covers) && !slices.ContainsFunc(s.ClusterResourceBlacklist, covers)
}

func (s *AppProjectSpec) permitsNamespacedKind(kind string) bool {
	covers := func(p ResourcePattern) bool { return p.coversCoreKind(kind) }
	listed := s.NamespaceResourceWhitelist == nil || slices.ContainsFunc(s.NamespaceResourceWhitelist, covers)
	return listed && !slices.ContainsFunc(s.NamespaceResourceBlacklist, covers)
}

func (p ResourcePattern) coversCoreKind(kind string) bool {
	return matchPath(p.Group, "") && matchPath(p.Kind, kind)
}

// describeBadPattern names the first pattern that is malformed, too large or too slow for an Application, or is empty.
func (s *AppProjectSpec) describeBadPattern(app *Application, clusters []Cluster, argoNamespace string) string {
	if app.Namespace != argoNamespace {
		if _, problem := matchNamespacePatterns(s.SourceNamespaces, app.Namespace); problem != "" {
			return "in sourceNamespaces, " + problem
		}
	}
	for _, entry := range s.Destinations {
		for _, cluster := range clusters {
			for _, field := range [][2]string{{entry.Name, cluster.Name}, {entry.Server, cluster.Server}, {entry.Namespace, app.Spec.Destination.Namespace}} {
				if _, err := matchGlob(strings.TrimPrefix(field[0], "!"), field[1]); err != nil {
					return "in destinations, " + describePattern(field[0], err)
				}
			}
		}
	}
	for _, p := range slices.Concat(s.ClusterResourceWhitelist, s.ClusterResourceBlacklist, s.NamespaceResourceWhitelist, s.NamespaceResourceBlacklist) {
		for _, pattern := range []string{p.Group, p.Kind, p.Name} {
			if _, err := path.Match(pattern, ""); err != nil {
				return "in its lists of resources, " + describePattern(pattern, errMalformed)
			}
		}
	}
	return ""
}
