package parse

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// List splits text at commas, spaces and new lines.
func List(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || isBlank(r) })
}

// Patterns are valid names or globs.
type Patterns []string

// maxGlobLength is twice the length of the longest name in Kubernetes.
const maxGlobLength = 512

var patternShape = regexp.MustCompile(`^(?:[a-z0-9*?.-]|\[\^?[a-z0-9-]+\])+$`)

// Globs reads lists of names or globs. Kubernetes names are in lower case, so
// letter case carries no meaning.
func Globs(lists ...string) (Patterns, error) {
	entries := List(strings.Join(lists, ","))
	if len(entries) > v1alpha1.MaxPatterns {
		return nil, fmt.Errorf("%d entries are more than the limit of %d; use a glob or a selector", len(entries), v1alpha1.MaxPatterns)
	}
	var patterns Patterns
	for _, entry := range entries {
		if len(entry) > maxGlobLength {
			return nil, fmt.Errorf("%s is longer than the limit of %d bytes; use a shorter name or glob", Quote(entry), maxGlobLength)
		}
		pattern := strings.ReplaceAll(strings.ToLower(entry), "[!", "[^")
		if _, err := path.Match(pattern, ""); err != nil || !patternShape.MatchString(pattern) {
			return nil, fmt.Errorf("%s is not a name or a glob; use forms such as web, team-* or pr-[0-9]?, "+
				"separated by commas, spaces or new lines", Quote(entry))
		}
		// No name starts or ends with a dash or a dot, so this is a prefix, a YAML list or a regular expression.
		if strings.Trim(pattern, "-.") != pattern || strings.Contains(pattern, "-.") {
			return nil, fmt.Errorf("%s can match no name; use plain names or globs such as team-*, "+
				"not a regular expression or a list with dashes", Quote(entry))
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// NamespaceGlobs is Globs for namespaces, whose names hold no dot. A dot there
// comes from a regular expression, and would silently match nothing.
func NamespaceGlobs(lists ...string) (Patterns, error) {
	patterns, err := Globs(lists...)
	for _, pattern := range patterns {
		if strings.Contains(pattern, ".") {
			return nil, fmt.Errorf("%s can match no namespace; use plain names or globs such as team-*, "+
				"not a regular expression", Quote(pattern))
		}
	}
	return patterns, err
}

// Match reports whether any pattern matches the whole name.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
