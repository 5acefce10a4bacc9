package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// A sync with Replace=true wipes a Namespace's labels and annotations. Berth puts the
// record back, and with it what people had asked for, or a keep would silently end.

// peoplesRequests are the Namespace's keeps and shields, but for those that an Application has written and may take back.
func (n *Namespace) peoplesRequests(object *corev1.Namespace) (requests argocd.NamespaceMetadata) {
	var kept metav1.ObjectMeta
	for _, key := range append([]string{v1alpha1.AnnotationOnDelete, v1alpha1.AnnotationKeepUntil}, n.ShieldKeys...) {
		if len(ValuesOf(&object.ObjectMeta, key)) == 0 || n.isFromApplication(object, key) {
			continue
		}
		if value, isLabel := object.Labels[key]; isLabel {
			metav1.SetMetaDataLabel(&kept, key, value)
		}
		if value, isAnnotation := object.Annotations[key]; isAnnotation {
			metav1.SetMetaDataAnnotation(&kept, key, value)
		}
	}
	return argocd.NamespaceMetadata{Labels: kept.Labels, Annotations: kept.Annotations}
}

func (n *Namespace) isFromApplication(object *corev1.Namespace, key string) bool {
	for _, claim := range n.Record.AllClaims() {
		if slices.Contains(claim.CreatedWith.Labels, key) || slices.Contains(claim.CreatedWith.Annotations, key) {
			return true
		}
	}
	return slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return argocd.IsFieldManager(entry) && manages(entry, key) })
}

// wasWiped reports whether a Namespace has lost its record since it was last seen. before may be nil.
func wasWiped(before *Namespace, object *corev1.Namespace) bool {
	return before != nil && before.UID == object.UID && before.Record != nil && !metav1.HasAnnotation(object.ObjectMeta, v1alpha1.AnnotationRecord)
}

// withRequests is a copy of a Namespace that has some labels and annotations back. Those that it has now take precedence.
func withRequests(object *corev1.Namespace, requests argocd.NamespaceMetadata) *corev1.Namespace {
	merge := func(earlier, current map[string]string) map[string]string {
		merged := map[string]string{}
		maps.Copy(merged, earlier)
		maps.Copy(merged, current)
		return merged
	}
	restored := *object
	restored.Labels, restored.Annotations = merge(requests.Labels, object.Labels), merge(requests.Annotations, object.Annotations)
	return &restored
}
