package parse

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Cluster identifies one of Argo CD's clusters by its registration.
type Cluster struct {
	// Project is set if the cluster belongs to an AppProject. A tenant may then have chosen its Name.
	Project, Name string
}

// ClusterNamed escapes control characters, since whoever registers a cluster chooses its name, and that goes into metrics and logs.
func ClusterNamed(project, name string) Cluster {
	return Cluster{Project: Printable(project), Name: Printable(name)}
}

// String is NAME or PROJECT/NAME.
func (c Cluster) String() string {
	if c.Project == "" {
		return c.Name
	}
	return c.Project + "/" + c.Name
}

// ClusterPatterns are names or globs of clusters, in lower case.
type ClusterPatterns []string

// ClusterGlobs reads lists of names or globs of clusters. Argo CD allows any name,
// and often has that of a kubeconfig context, with colons, slashes and underscores.
func ClusterGlobs(lists ...string) (Patterns, error) {
	entries := List(strings.Join(lists, ","))
	if len(entries) > v1alpha1.MaxPatterns {
		return nil, fmt.Errorf("%d entries are more than the limit of %d; use a glob", len(entries), v1alpha1.MaxPatterns)
	}
	var patterns Patterns
	for _, entry := range entries {
		pattern := strings.ReplaceAll(strings.ToLower(entry), "[!", "[^")
		_, err := path.Match(pattern, "")
		isListSyntax := pattern == "-" || strings.ContainsAny(pattern, `"'`) || strings.HasPrefix(pattern, "!")
		if err != nil || isListSyntax || len(entry) > maxGlobLength {
			return nil, fmt.Errorf("%s is not a cluster's name or a glob; use forms such as preview, preview-* or PROJECT/NAME, "+
				"separated by commas, spaces or new lines", Quote(entry))
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// Match reports whether any pattern matches a cluster. That of a project is matched only by PROJECT/NAME with the
// project spelt out, or by */*. Another glob before the slash may be meant for a name with a slash, such as an ARN.
func (p ClusterPatterns) Match(c Cluster) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		if c.Project == "" {
			return matchText(pattern, c.Name)
		}
		project, name, namesProject := strings.Cut(pattern, "/")
		return pattern == "*/*" || namesProject && strings.EqualFold(project, c.Project) && matchText(name, c.Name)
	})
}

// matchText ignores letter case, and lets a star match slashes too.
func matchText(pattern, text string) bool {
	const slash, standIn = "/", "\x00"
	matched, _ := path.Match(strings.ReplaceAll(pattern, slash, standIn), strings.ReplaceAll(strings.ToLower(text), slash, standIn))
	return matched
}
