package keep

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

const (
	onDeleteKey  = v1alpha1.AnnotationOnDelete
	keepUntilKey = v1alpha1.AnnotationKeepUntil
	keepValue    = string(v1alpha1.OnDeleteKeep)
)

// edit changes the two keys on a Namespace. It returns a note for each earlier
// value that it replaced, or that it left in place of the requested one.
func (r Request) edit(ns *corev1.Namespace, now time.Time) []string {
	switch {
	case r.Undo:
		remove(ns, onDeleteKey)
		remove(ns, keepUntilKey)
		return nil
	case r.For > 0:
		// RFC 3339 drops the fraction of a second, which must not shorten the keep.
		deadline := now.Add(r.For + time.Second - 1).Truncate(time.Second).UTC()
		return setKeepUntil(ns, deadline)
	}
	return setKeep(ns)
}

func setKeep(ns *corev1.Namespace) []string {
	var notes []string
	for _, value := range otherOnDeleteValues(ns) {
		notes = append(notes, fmt.Sprintf("This replaces the value %s of %s.", parse.Quote(value), onDeleteKey))
	}
	if !isKeep(ns.Labels[onDeleteKey]) {
		delete(ns.Labels, onDeleteKey)
	}
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, onDeleteKey, keepValue)
	return notes
}

// setKeepUntil never sets an earlier time, since someone else may rely on the later one.
func setKeepUntil(ns *corev1.Namespace, deadline time.Time) []string {
	current, unreadable := keepUntil(ns)
	var notes []string
	if current.After(deadline) {
		deadline = current
		notes = append(notes, fmt.Sprintf("It already had that later time, which stays. "+
			"To shorten it, change %s with kubectl annotate --overwrite.", keepUntilKey))
	}
	for _, value := range unreadable {
		notes = append(notes, fmt.Sprintf("This replaces the value %s of %s, which is not a time and kept the namespace with no limit.",
			parse.Quote(value), keepUntilKey))
	}
	remove(ns, keepUntilKey)
	metav1.SetMetaDataAnnotation(&ns.ObjectMeta, keepUntilKey, deadline.Format(time.RFC3339))
	return notes
}

// keepUntil returns the latest time that the Namespace has, and the values that cannot be parsed as a time.
func keepUntil(ns *corev1.Namespace) (latest time.Time, unreadable []string) {
	for _, value := range plan.ValuesOf(&ns.ObjectMeta, keepUntilKey) {
		deadline, err := parse.Deadline(value)
		if err != nil {
			unreadable = append(unreadable, value)
		} else if deadline.After(latest) {
			latest = deadline
		}
	}
	return latest, unreadable
}

func hasKeep(ns *corev1.Namespace) bool {
	return slices.ContainsFunc(plan.ValuesOf(&ns.ObjectMeta, onDeleteKey), isKeep)
}

func otherOnDeleteValues(ns *corev1.Namespace) []string {
	return slices.DeleteFunc(plan.ValuesOf(&ns.ObjectMeta, onDeleteKey), isKeep)
}

func isKeep(value string) bool { return parse.Word(value) == keepValue }

func remove(ns *corev1.Namespace, key string) {
	delete(ns.Labels, key)
	delete(ns.Annotations, key)
}

// sameKeys reports whether two Namespaces have the same values for the two keys.
func sameKeys(a, b *corev1.Namespace) bool {
	for _, key := range []string{onDeleteKey, keepUntilKey} {
		if a.Annotations[key] != b.Annotations[key] || !slices.Equal(plan.ValuesOf(&a.ObjectMeta, key), plan.ValuesOf(&b.ObjectMeta, key)) {
			return false
		}
	}
	return true
}
