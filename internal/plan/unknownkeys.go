package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// maxUnknownKeys bounds the Warnings that one object can cause.
const maxUnknownKeys = 3

// knownKeys are the berth.dev/ keys that one kind of object can have.
type knownKeys struct {
	kind string
	// Only setByUsers are suggested in messages.
	setByUsers, setByBerth []string
	// alternatives has advice for each key that belongs on another kind.
	alternatives map[string]string
}

const keepAnnotation = v1alpha1.AnnotationOnDelete + "=keep"

var (
	applicationKeys = knownKeys{
		kind: "an Application or an ApplicationSet",
		setByUsers: []string{
			v1alpha1.LabelManaged, v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationGracePeriod, v1alpha1.AnnotationSleepAfter, v1alpha1.AnnotationAwakeHours,
		},
		alternatives: map[string]string{
			v1alpha1.AnnotationAwakeUntil: "put " + v1alpha1.AnnotationAwakeUntil + " on the Namespace, as berth wake does",
			v1alpha1.AnnotationExpires:    "put " + v1alpha1.AnnotationExpires + " on the Namespace",
			v1alpha1.SwitchProtected:      "use " + keepAnnotation + " here, or put " + v1alpha1.SwitchProtected + " on the Namespace",
			v1alpha1.AnnotationKeepUntil: "use " + v1alpha1.AnnotationGracePeriod + " here, or put " +
				v1alpha1.AnnotationKeepUntil + " on the Namespace",
			v1alpha1.SwitchIsolated: "put " + v1alpha1.SwitchIsolated + " on the Namespace",
			v1alpha1.SwitchAdopt:    "put " + v1alpha1.SwitchAdopt + " on the Namespace",
			v1alpha1.LabelShare:     "use " + v1alpha1.LabelManaged + " here, and put " + v1alpha1.LabelShare + " on the Secret",
		},
	}
	namespaceKeys = knownKeys{
		kind: "a Namespace",
		setByUsers: []string{
			v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationKeepUntil, v1alpha1.SwitchProtected, v1alpha1.SwitchIsolated, v1alpha1.SwitchAdopt,
			v1alpha1.AnnotationAwakeUntil, v1alpha1.AnnotationExpires,
		},
		setByBerth: []string{v1alpha1.LabelClaimed, v1alpha1.AnnotationRecord, v1alpha1.AnnotationStatus},
		alternatives: map[string]string{
			v1alpha1.AnnotationGracePeriod: "use " + v1alpha1.AnnotationKeepUntil + " here, or put " +
				v1alpha1.AnnotationGracePeriod + " on the Application",
			v1alpha1.LabelManaged:         "put " + v1alpha1.LabelManaged + " on the Application, or use " + v1alpha1.SwitchAdopt + " here",
			v1alpha1.AnnotationSleepAfter: "put " + v1alpha1.AnnotationSleepAfter + " on the Application or its set",
			v1alpha1.AnnotationAwakeHours: "put " + v1alpha1.AnnotationAwakeHours + " on the Application or its set",
			v1alpha1.LabelShare:           "put " + v1alpha1.LabelShare + " on the Secret",
		},
	}
)

// keyError is a label or an annotation with an unknown key or an invalid value.
type keyError struct {
	key, message string
}

func newKeyError(key string, err error) keyError {
	return keyError{key: key, message: fmt.Sprintf("%s: %v. The namespace is kept until then", key, err)}
}

// unknownKeys finds the berth.dev/ keys that do not exist, or that belong on another
// kind. Each may be a misspelt request to keep the namespace.
func (k knownKeys) unknownKeys(object *metav1.ObjectMeta) []keyError {
	var unknown []string
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		for key := range entries {
			known := slices.Contains(k.setByUsers, key) || slices.Contains(k.setByBerth, key)
			if !known && hasBerthPrefix(key) {
				unknown = append(unknown, key)
			}
		}
	}
	slices.Sort(unknown)
	unknown = slices.Compact(unknown)
	var keyErrors []keyError
	for _, key := range unknown[:min(len(unknown), maxUnknownKeys)] {
		err := fmt.Errorf("this key means nothing on %s; %s", k.kind, k.suggest(key))
		keyErrors = append(keyErrors, newKeyError(key, err))
	}
	return keyErrors
}

func hasBerthPrefix(key string) bool {
	return len(key) >= len(v1alpha1.Prefix) && strings.EqualFold(key[:len(v1alpha1.Prefix)], v1alpha1.Prefix)
}

// suggest says what to write in place of an unknown key.
func (k knownKeys) suggest(key string) string {
	const maxTypos = 3
	plain := strings.NewReplacer(v1alpha1.Prefix, "", "-", "", "_", "", ".", "")
	typed := plain.Replace(strings.ToLower(key))
	distance := func(candidate string) int { return levenshtein.ComputeDistance(typed, plain.Replace(candidate)) }
	candidates := slices.Concat(k.setByUsers, slices.Sorted(maps.Keys(k.alternatives)))
	nearest := slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })

	switch {
	case distance(nearest) > min(maxTypos, len(typed)/2):
		return "remove it, or use one of " + strings.Join(k.setByUsers, ", ")
	case k.alternatives[nearest] != "":
		return k.alternatives[nearest]
	}
	return "write " + nearest + ", or remove it"
}

// valuesOf has a key's value as a label and as an annotation, where it has one.
func valuesOf(object *metav1.ObjectMeta, key string) []string {
	var values []string
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		if value, ok := entries[key]; ok {
			values = append(values, value)
		}
	}
	return values
}
