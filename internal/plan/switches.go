package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
)

// readSwitches reads protected, isolated and adopt. A key that nearly is one of the first two counts as that one.
func (n *Namespace) readSwitches(object *metav1.ObjectMeta) {
	n.Adopt = n.readSwitch(object, v1alpha1.SwitchAdopt, false)
	for _, key := range append(namespaceKeys.strayKeys(object), v1alpha1.SwitchProtected, v1alpha1.SwitchIsolated) {
		meant, _ := parse.MeantKey(key)
		if meant == v1alpha1.AnnotationAwakeUntil {
			n.AwakeUntilInvalid = true
		}
		if meant != v1alpha1.SwitchProtected && meant != v1alpha1.SwitchIsolated || !n.readSwitch(object, key, true) {
			continue
		}
		n.Protected = n.Protected || meant == v1alpha1.SwitchProtected
		n.Isolated = n.Isolated || meant == v1alpha1.SwitchIsolated
		n.ShieldKeys = append(n.ShieldKeys, key)
	}
}

// readSwitch reads a boolean that may be a label or an annotation, and is false if absent.
// It returns the safe value if the two disagree, or if either cannot be read.
func (n *Namespace) readSwitch(object *metav1.ObjectMeta, key string, safe bool) bool {
	var values []bool
	for _, text := range ValuesOf(object, key) {
		value, err := parse.Bool(text)
		if err != nil {
			value = safe
			n.InvalidKeys = append(n.InvalidKeys, fmt.Sprintf("%s: %v. It counts as %t until then", key, err, safe))
		}
		values = append(values, value)
	}
	if slices.Contains(values, safe) {
		return safe
	}
	return len(values) > 0 && !safe
}

// keysByArgoCD are those of a Namespace's labels and ShieldKeys that Argo CD has written, and nobody else but Berth.
func (n *Namespace) keysByArgoCD(object *corev1.Namespace) (keys []string) {
	if !n.ByArgoCD {
		return nil
	}
	isByArgoCD := func(key string) bool {
		var byArgoCD, byOther bool
		for _, entry := range object.ManagedFields {
			if manages(entry, key) && entry.Manager != v1alpha1.ManagedByBerth {
				byArgoCD, byOther = byArgoCD || argocd.IsFieldManager(entry), byOther || !argocd.IsFieldManager(entry)
			}
		}
		return byArgoCD && !byOther
	}
	keys = slices.Clone(n.ShieldKeys)
	for key := range object.Labels {
		// The API server sets this label, in the name of whoever creates the Namespace.
		if key != corev1.LabelMetadataName {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return !isByArgoCD(key) })
}

// manages reports whether a field manager has set a label or an annotation.
func manages(entry metav1.ManagedFieldsEntry, key string) bool {
	return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:`+key+`"`)
}
