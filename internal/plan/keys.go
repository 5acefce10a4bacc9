package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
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

// KeepAnnotation is how messages spell the request to keep a namespace.
const KeepAnnotation = v1alpha1.AnnotationOnDelete + "=keep"

var (
	applicationKeys = knownKeys{
		kind: "an Application or an ApplicationSet",
		setByUsers: []string{
			v1alpha1.LabelManaged, v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationGracePeriod, v1alpha1.AnnotationSleepAfter, v1alpha1.AnnotationAwakeHours,
			v1alpha1.AnnotationMaxAwake,
		},
		alternatives: map[string]string{
			v1alpha1.AnnotationAwakeUntil:    "put " + v1alpha1.AnnotationAwakeUntil + " on the Namespace, as berth wake does",
			v1alpha1.AnnotationWakeOnRequest: "put " + v1alpha1.AnnotationWakeOnRequest + " on a Service",
			v1alpha1.AnnotationExpires:       "put " + v1alpha1.AnnotationExpires + " on the Namespace",
			v1alpha1.SwitchProtected:         "use " + KeepAnnotation + " here, or put " + v1alpha1.SwitchProtected + " on the Namespace",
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

// KeyError is a label or an annotation with an unknown key or an invalid value.
type KeyError struct {
	Key, Message string
}

// NewKeyError describes a key that keeps the namespace until it is corrected.
func NewKeyError(key string, err error) KeyError {
	return KeyError{Key: key, Message: fmt.Sprintf("%s: %v. The namespace is kept until then", key, err)}
}

// strayKeys are the keys that nearly are Berth's, or that belong on another kind, sorted.
func (k knownKeys) strayKeys(object *metav1.ObjectMeta) []string {
	var unknown []string
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		for key := range entries {
			if slices.Contains(k.setByUsers, key) || slices.Contains(k.setByBerth, key) {
				continue
			}
			if _, isBerths := parse.MeantKey(key); isBerths {
				unknown = append(unknown, key)
			}
		}
	}
	slices.Sort(unknown)
	return slices.Compact(unknown)
}

// unknownKeys describes the first strayKeys. Each may be a misspelt request to keep the namespace.
func (k knownKeys) unknownKeys(object *metav1.ObjectMeta) []KeyError {
	unknown := k.strayKeys(object)
	var keyErrors []KeyError
	for _, key := range unknown[:min(len(unknown), maxUnknownKeys)] {
		err := fmt.Errorf("this key means nothing on %s; %s", k.kind, k.suggest(key))
		keyErrors = append(keyErrors, NewKeyError(key, err))
	}
	return keyErrors
}

// UnknownApplicationKeys describes the misspelt or misplaced keys of an Application or an ApplicationSet.
func UnknownApplicationKeys(object *metav1.ObjectMeta) []KeyError {
	return applicationKeys.unknownKeys(object)
}

// suggest says what to write in place of an unknown key.
func (k knownKeys) suggest(key string) string {
	switch meant, _ := parse.MeantKey(key); {
	case k.alternatives[meant] != "":
		return k.alternatives[meant]
	case slices.Contains(k.setByUsers, meant):
		return "write " + meant + ", or remove it"
	}
	return "remove it, or use one of " + strings.Join(k.setByUsers, ", ")
}

// ValuesOf has a key's value as a label and as an annotation, where it has one.
func ValuesOf(object *metav1.ObjectMeta, key string) []string {
	var values []string
	for _, entries := range []map[string]string{object.Labels, object.Annotations} {
		if value, ok := entries[key]; ok {
			values = append(values, value)
		}
	}
	return values
}

// ReadSetting parses an annotation, and is nil if that is absent or invalid. It also looks among the
// labels: a misplaced keep must not end in a deletion.
func ReadSetting[T comparable](object *metav1.ObjectMeta, key string, read func(string) (T, error)) (*T, error) {
	var setting *T
	for _, text := range ValuesOf(object, key) {
		value, err := read(text)
		if err != nil {
			return nil, err
		}
		if setting != nil && *setting != value {
			return nil, errors.New("the label and the annotation disagree; remove the label")
		}
		setting = &value
	}
	return setting, nil
}

// StaysAwakeMessage describes a key that keeps the namespace awake until it is corrected.
func StaysAwakeMessage(key string, err error) string {
	return fmt.Sprintf("%s: %v. The namespace stays awake until then", key, err)
}
