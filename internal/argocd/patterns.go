package argocd

import (
	"path"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/util/glob"
	"github.com/dlclark/regexp2"
)

// permitsDestination needs one entry that allows the destination and none that
// denies it. Argo CD 3.5 denies all that 2.14 does and more, so these are its rules.
func (s *AppProjectSpec) permitsDestination(cluster Cluster, namespace string) bool {
	allowed := false
	for _, entry := range s.Destinations {
		byName := matchDestinationField(entry.Name, cluster.Name)
		byServer := matchDestinationField(entry.Server, cluster.Server)
		byNamespace := matchDestinationField(entry.Namespace, namespace)
		onCluster := byName == fieldAllows || byServer == fieldAllows

		// A denied name counts whatever the entry's namespace is; a denied server does not.
		serverDenied := byServer == fieldDenies && byNamespace == fieldAllows
		namespaceDenied := byNamespace == fieldDenies && onCluster
		if byName == fieldDenies || serverDenied || namespaceDenied {
			return false
		}
		allowed = allowed || (onCluster && byNamespace == fieldAllows)
	}
	return allowed
}

// fieldMatch is what one field of a project's destination says about a value.
type fieldMatch int

const (
	fieldNoMatch fieldMatch = iota
	fieldAllows
	fieldDenies
)

// matchDestinationField reads "!pattern" as denying what the pattern matches and allowing all else.
func matchDestinationField(pattern, value string) fieldMatch {
	pattern, negated := strings.CutPrefix(pattern, "!")
	switch matched := matchGlob(pattern, value); {
	case matched != negated:
		return fieldAllows
	case negated:
		return fieldDenies
	default:
		return fieldNoMatch
	}
}

func (s *AppProjectSpec) admitsApplicationsIn(namespace string) bool {
	return matchesAnyNamespacePattern(s.SourceNamespaces, namespace)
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

// Argo CD uses three pattern languages. In each, a malformed pattern matches nothing.

func matchGlob(pattern, value string) bool {
	// Most patterns are a star or plain text, and need no compiling.
	if pattern == "*" {
		return true
	}
	if !strings.ContainsAny(pattern, `*?[]{}\`) {
		return pattern == value
	}
	matched, err := glob.MatchWithError(pattern, value)
	return err == nil && matched
}

func matchPath(pattern, value string) bool {
	matched, err := path.Match(pattern, value)
	return err == nil && matched
}

// matchRegexp reads "/expression/" in Argo CD's dialect, which has look-ahead.
func matchRegexp(pattern, value string) bool {
	last := len(pattern) - 1
	if last < 2 || pattern[0] != '/' || pattern[last] != '/' {
		return false
	}
	expression, err := regexp2.Compile(pattern[1:last], regexp2.None)
	if err != nil {
		return false
	}
	matched, err := expression.MatchString(value)
	return err == nil && matched
}
