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

// maxStrayKeys bounds the Warnings that one object can cause.
const maxStrayKeys = 3

// keyPlace is a kind of object, and the berth.dev/ keys that it can have.
type keyPlace struct {
	name string
	// own are for users to set, and written are Berth's.
	own, written []string
	// instead has what to use here in place of a key that belongs elsewhere.
	instead map[string]string
}

const keepAnnotation = v1alpha1.AnnotationOnDelete + "=keep"

var (
	onApplication = keyPlace{
		name: "an Application or an ApplicationSet",
		own:  []string{v1alpha1.LabelManaged, v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationGracePeriod},
		instead: map[string]string{
			v1alpha1.SwitchProtected:     "use " + keepAnnotation + " here, or put " + v1alpha1.SwitchProtected + " on the Namespace",
			v1alpha1.AnnotationKeepUntil: "use " + v1alpha1.AnnotationGracePeriod + " here, or put " + v1alpha1.AnnotationKeepUntil + " on the Namespace",
			v1alpha1.SwitchIsolated:      "put " + v1alpha1.SwitchIsolated + " on the Namespace",
			v1alpha1.SwitchAdopt:         "put " + v1alpha1.SwitchAdopt + " on the Namespace",
			v1alpha1.LabelShare:          "use " + v1alpha1.LabelManaged + " here, and put " + v1alpha1.LabelShare + " on the Secret",
		},
	}
	onNamespace = keyPlace{
		name: "a Namespace",
		own: []string{
			v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationKeepUntil, v1alpha1.SwitchProtected, v1alpha1.SwitchIsolated, v1alpha1.SwitchAdopt,
		},
		written: []string{v1alpha1.LabelClaimed, v1alpha1.AnnotationRecord},
		instead: map[string]string{
			v1alpha1.AnnotationGracePeriod: "use " + v1alpha1.AnnotationKeepUntil + " here, or put " + v1alpha1.AnnotationGracePeriod + " on the Application",
			v1alpha1.LabelManaged:          "put " + v1alpha1.LabelManaged + " on the Application, or use " + v1alpha1.SwitchAdopt + " here",
			v1alpha1.LabelShare:            "put " + v1alpha1.LabelShare + " on the Secret",
		},
	}
)

// keyFault is a label or an annotation that Berth cannot make sense of.
type keyFault struct {
	key, message string
}

func newKeyFault(key string, err error) keyFault {
	return keyFault{key: key, message: fmt.Sprintf("%s: %v. The namespace is kept until then", key, err)}
}

// strayKeys finds the berth.dev/ keys that do not exist, or that belong on another
// kind. Each may be a misspelt request to keep the namespace.
func (place keyPlace) strayKeys(object *metav1.ObjectMeta) []keyFault {
	var stray []string
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		for key := range entries {
			known := slices.Contains(place.own, key) || slices.Contains(place.written, key)
			if !known && hasBerthPrefix(key) {
				stray = append(stray, key)
			}
		}
	}
	slices.Sort(stray)
	stray = slices.Compact(stray)
	var faults []keyFault
	for _, key := range stray[:min(len(stray), maxStrayKeys)] {
		faults = append(faults, newKeyFault(key, fmt.Errorf("this key means nothing on %s; %s", place.name, place.suggest(key))))
	}
	return faults
}

func hasBerthPrefix(key string) bool {
	return len(key) >= len(v1alpha1.Prefix) && strings.EqualFold(key[:len(v1alpha1.Prefix)], v1alpha1.Prefix)
}

// suggest says what to write in place of a stray key.
func (place keyPlace) suggest(key string) string {
	const maxTypos = 3
	plain := strings.NewReplacer(v1alpha1.Prefix, "", "-", "", "_", "", ".", "")
	typed := plain.Replace(strings.ToLower(key))
	distance := func(candidate string) int { return levenshtein.ComputeDistance(typed, plain.Replace(candidate)) }
	candidates := slices.Concat(place.own, slices.Sorted(maps.Keys(place.instead)))
	nearest := slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })

	switch {
	case distance(nearest) > min(maxTypos, len(typed)/2):
		return "remove it, or use one of " + strings.Join(place.own, ", ")
	case place.instead[nearest] != "":
		return place.instead[nearest]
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
