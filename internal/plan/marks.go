package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

// IsCopy reports whether Berth made the Secret under this very name. The mark
// holds no UID, so a restored copy still counts, and a clone does not.
func (s *Secret) IsCopy() bool {
	return s.Annotations[v1alpha1.AnnotationLocation] == s.Namespace+"/"+s.Name
}

// Rule is the ID of the rule that a copy came from.
func (s *Secret) Rule() string { return s.Annotations[v1alpha1.AnnotationRule] }

// deletable asks more than IsCopy: a copy that lost its label is repaired while
// it is wanted, but someone may have meant to keep it.
func (s *Secret) deletable() bool {
	return s.IsCopy() && s.Labels[v1alpha1.LabelCopy] == "true" && s.DeletionTimestamp == nil
}

func (s *Secret) origin() types.UID { return types.UID(s.Annotations[v1alpha1.AnnotationOrigin]) }

func (s *Secret) retained() bool {
	return s.Annotations[v1alpha1.AnnotationDeletionPolicy] == string(v1alpha1.DeletionRetain)
}

func (s *Secret) reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: rule.KindSecret, Namespace: s.Namespace, Name: s.Name, UID: s.UID}
}

// leftByDeckhouse reports whether the Secret is a copy of secret-copier's.
func (s *Secret) leftByDeckhouse() bool {
	_, labelled := s.Labels[v1alpha1.LabelDeckhouseEnabled]
	return labelled && s.Annotations["secret-copier.deckhouse.io/created-at"]+s.Annotations["secret-copier.deckhouse.io/updated-at"] != ""
}

// wantedCopy is a rule's copy as it should be. What others have added to a copy
// stays, or Berth would fight them; an adopted Secret loses its old maker's marks.
func (p *pass) wantedCopy(r *rule.Rule, existing *Secret) *Secret {
	s := &Secret{Type: r.Content.Type, Digest: r.Content.Digest, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Name, Name: r.Name, Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	if existing != nil {
		s.UID, s.ResourceVersion, s.Finalizers, s.Immutable = existing.UID, existing.ResourceVersion, existing.Finalizers, existing.Immutable
	}
	if existing != nil && existing.IsCopy() {
		maps.Copy(s.Labels, existing.Labels)
		maps.Copy(s.Annotations, existing.Annotations)
		s.OwnerReferences = slices.Clone(existing.OwnerReferences)
	}
	s.setKeys(s.Labels, r.Labels, v1alpha1.AnnotationLabelKeys)
	s.setKeys(s.Annotations, r.Annotations, v1alpha1.AnnotationAnnotationKeys)
	s.Labels[v1alpha1.LabelCopy] = "true"
	s.Labels[v1alpha1.LabelManagedBy] = v1alpha1.ManagedByBerth
	s.Annotations[v1alpha1.AnnotationRule] = r.ID
	s.Annotations[v1alpha1.AnnotationLocation] = p.Name + "/" + r.Name
	s.Annotations[v1alpha1.AnnotationOrigin] = string(r.Origin)
	delete(s.Annotations, v1alpha1.AnnotationDeletionPolicy)
	if r.Retain {
		s.Annotations[v1alpha1.AnnotationDeletionPolicy] = string(v1alpha1.DeletionRetain)
	}
	// With any owner, Argo CD neither prunes a Secret nor reports it as an orphan.
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: p.Name, UID: p.Namespace.UID}
	if !slices.Contains(s.OwnerReferences, owner) {
		others := slices.DeleteFunc(s.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == owner.Kind })
		s.OwnerReferences = slices.Concat(others, []metav1.OwnerReference{owner})
	}
	return s
}

// Disowned is a copy's metadata without Berth's marks, and without its Namespace as an owner.
func Disowned(copyMeta *metav1.ObjectMeta) metav1.ObjectMeta {
	disowned := *copyMeta.DeepCopy()
	isMark := func(key, value string) bool {
		return strings.HasPrefix(key, v1alpha1.Prefix) || key == v1alpha1.LabelManagedBy && value == v1alpha1.ManagedByBerth
	}
	maps.DeleteFunc(disowned.Labels, isMark)
	maps.DeleteFunc(disowned.Annotations, isMark)
	disowned.OwnerReferences = slices.DeleteFunc(disowned.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Namespace" })
	return disowned
}

// setKeys replaces the entries that the rule set before, which list names.
func (s *Secret) setKeys(into, wanted map[string]string, list string) {
	for _, key := range parse.List(s.Annotations[list]) {
		if !strings.HasPrefix(key, v1alpha1.Prefix) {
			delete(into, key)
		}
	}
	delete(s.Annotations, list)
	if len(wanted) > 0 {
		maps.Copy(into, wanted)
		s.Annotations[list] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
	}
}

// HasMarksOf reports whether stored metadata has the labels and annotations that
// Berth and the rule set on a wanted copy. What others added is theirs to change.
func HasMarksOf(stored *metav1.ObjectMeta, wanted *Secret) bool {
	has := func(stored, wanted map[string]string, ruleKeys []string) bool {
		for key, value := range wanted {
			isOurs := strings.HasPrefix(key, v1alpha1.Prefix) || slices.Contains(ruleKeys, key)
			if actual, present := stored[key]; isOurs && (!present || actual != value) {
				return false
			}
		}
		return true
	}
	labelKeys := append(parse.List(wanted.Annotations[v1alpha1.AnnotationLabelKeys]), v1alpha1.LabelManagedBy)
	annotationKeys := parse.List(wanted.Annotations[v1alpha1.AnnotationAnnotationKeys])
	return has(stored.Labels, wanted.Labels, labelKeys) && has(stored.Annotations, wanted.Annotations, annotationKeys)
}

func sameMarks(a, b *Secret) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.OwnerReferences, b.OwnerReferences)
}
