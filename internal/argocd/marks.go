package argocd

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/parse"
)

// The labels and annotations that Argo CD reads and writes on the objects that it deploys.
const (
	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	trackingAnnotation    = "argocd.argoproj.io/tracking-id"
	helmResourcePolicy    = "helm.sh/resource-policy"
)

var (
	hookAnnotations = []string{"argocd.argoproj.io/hook", "helm.sh/hook"}
	// The default tracking label, and the one that most installs change it to.
	trackingLabels = []string{"app.kubernetes.io/instance", "argocd.argoproj.io/instance"}
)

// KeepMark is the mark with which an object asks not to be deleted, or empty.
// It is read more leniently than Argo CD reads it, since the intent is clear.
func KeepMark(object *metav1.ObjectMeta) string {
	if parse.Word(object.Annotations[helmResourcePolicy]) == "keep" || parse.Word(object.Labels[helmResourcePolicy]) == "keep" {
		return helmResourcePolicy + ": keep"
	}
	// Delete=confirm on an object that still exists means that nobody has confirmed.
	for _, option := range []string{"Delete=false", "Delete=confirm"} {
		if HasSyncOption(object, option) {
			return syncOptionsAnnotation + ": " + option
		}
	}
	return ""
}

// HasSyncOption looks in an object's sync-options annotation, ignoring letter case and spacing.
func HasSyncOption(object *metav1.ObjectMeta, option string) bool {
	options := strings.Join(parse.List(parse.Word(object.Annotations[syncOptionsAnnotation])), "")
	return strings.Contains(options, strings.ToLower(option))
}

// IsHook reports whether an object is a sync hook or a delete hook.
func IsHook(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(hookAnnotations, func(key string) bool { return object.Annotations[key] != "" })
}

// IsFieldManager reports whether an entry of managedFields is Argo CD's.
func IsFieldManager(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "argocd-")
}

// HasApplied reports whether Argo CD has written an object. A client-side apply
// leaves no field manager on an object that has none, but it leaves kubectl's
// annotation beside Argo CD's tracking.
func HasApplied(object *metav1.ObjectMeta) bool {
	_, applied := object.Annotations[corev1.LastAppliedConfigAnnotation]
	appliedClientSide := applied && TrackedBy(object) != ""
	return slices.ContainsFunc(object.ManagedFields, IsFieldManager) || appliedClientSide
}

// TrackedBy is the name under which an object is tracked as an Application's, or empty.
func TrackedBy(object *metav1.ObjectMeta) string {
	if name, _, found := strings.Cut(object.Annotations[trackingAnnotation], ":"); found {
		return name
	}
	for _, key := range slices.Backward(trackingLabels) {
		if name := object.Labels[key]; name != "" {
			return name
		}
	}
	return ""
}
