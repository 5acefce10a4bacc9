package parse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// userKeys are the labels and annotations that people set, on any kind of object.
var userKeys = []string{
	v1alpha1.LabelManaged, v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationGracePeriod, v1alpha1.AnnotationSleepAfter,
	v1alpha1.AnnotationAwakeHours, v1alpha1.AnnotationMaxAwake, v1alpha1.AnnotationWakeOnRequest,
	v1alpha1.SwitchProtected, v1alpha1.SwitchIsolated, v1alpha1.SwitchAdopt,
	v1alpha1.AnnotationKeepUntil, v1alpha1.AnnotationAwakeUntil, v1alpha1.AnnotationExpires, v1alpha1.LabelShare,
	v1alpha1.AnnotationApplicationSelector, v1alpha1.AnnotationProjects, v1alpha1.AnnotationNamespaceSelector,
	v1alpha1.AnnotationNamespaces, v1alpha1.AnnotationExcludeNamespaces, v1alpha1.AnnotationClusters,
	v1alpha1.AnnotationTargetName, v1alpha1.AnnotationServiceAccounts, v1alpha1.AnnotationCreateOnly,
}

var (
	// keyWithoutSlash matches berth.dev.projects and berth-projects.
	keyWithoutSlash = regexp.MustCompile(`^(berth(?:[._-]?dev)?)[._-](.+)$`)
	withoutDividers = strings.NewReplacer("-", "", "_", "", ".", "")
)

// MeantKey reads the key of a label or an annotation. isBerths says that it is under berth.dev, or that it is nearly
// one of Berth's keys under a domain such as berth.io. meant is the key that it is or nearly is, or empty.
func MeantKey(key string) (meant string, isBerths bool) {
	if slices.Contains(userKeys, key) {
		return key, true
	}
	key = strings.ToLower(key)
	domain, name, hasSlash := strings.Cut(key, "/")
	if !hasSlash {
		parts := keyWithoutSlash.FindStringSubmatch(key)
		if parts == nil {
			return "", false
		}
		domain, name = parts[1], parts[2]
	}
	if !resemblesDomain(domain) {
		return "", false
	}
	meant = nearestKey(name)
	return meant, meant != "" || strings.HasPrefix(key, v1alpha1.Prefix)
}

func resemblesDomain(domain string) bool {
	const maxTypos = 2
	own := strings.TrimSuffix(v1alpha1.Prefix, "/")
	if slices.Contains(strings.Split(domain, "."), "berth") {
		return true
	}
	return len(domain) <= len(own)+maxTypos && levenshtein.ComputeDistance(domain, own) <= maxTypos
}

// nearestKey is the key whose name differs from a typed one by no more than a few letters, or empty.
func nearestKey(name string) (nearest string) {
	const maxTypos = 3
	name = withoutDividers.Replace(name)
	limit := min(maxTypos, len(name)/2)
	for _, key := range userKeys {
		distance := levenshtein.ComputeDistance(name, withoutDividers.Replace(strings.TrimPrefix(key, v1alpha1.Prefix)))
		if distance <= limit {
			nearest, limit = key, distance-1
		}
	}
	return nearest
}
