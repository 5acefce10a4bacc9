package seed

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// wantedCopy is a rule's copy as it should be. What others have added to a copy stays,
// or Berth would fight them. An adopted object loses its previous labels, annotations and owners,
// unless it is of a kind in which only the listed fields are Berth's. A template leaves it its keep mark.
func (p *planner) wantedCopy(t target, existing *Object) *Object {
	wanted := &Object{Kind: t.Kind, Type: t.Content.Type, Digest: t.Content.Digest, Installation: p.Cluster.Installation, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Name, Name: t.Name, Labels: map[string]string{}, Annotations: map[string]string{},
	}}
	if existing != nil {
		wanted.UID, wanted.ResourceVersion = existing.UID, existing.ResourceVersion
		wanted.Finalizers, wanted.Immutable = existing.Finalizers, existing.Immutable
	}
	isPartlyOwned := t.Content.Manifest != nil && !manifest.IsOwnedWhole(t.Kind)
	if existing != nil && (existing.IsCopy() || isPartlyOwned) {
		maps.Copy(wanted.Labels, existing.Labels)
		maps.Copy(wanted.Annotations, existing.Annotations)
		wanted.OwnerReferences = slices.Clone(existing.OwnerReferences)
	}
	wanted.setRuleEntries(wanted.Labels, t.Labels, v1alpha1.AnnotationLabelKeys)
	wanted.setRuleEntries(wanted.Annotations, t.Annotations, v1alpha1.AnnotationAnnotationKeys)
	if existing != nil && !existing.IsCopy() && t.Rule.Template != nil && argocd.KeepMark(&wanted.ObjectMeta) == "" {
		CopyKeepMark(&wanted.ObjectMeta, &existing.ObjectMeta)
	}
	wanted.Immutable = wanted.Immutable || t.Content.Immutable
	wanted.setMarks(t.Rule)
	p.setTemplateMarks(wanted, t)
	wanted.setOwner(p.Namespace)
	return wanted
}

// setMarks sets the labels and annotations that identify a copy and its rule.
func (o *Object) setMarks(r *rule.Rule) {
	o.Labels[v1alpha1.LabelCopy] = "true"
	o.Labels[v1alpha1.LabelManagedBy] = v1alpha1.ManagedByBerth
	o.Annotations[v1alpha1.AnnotationRule] = r.ID
	o.Annotations[v1alpha1.AnnotationLocation] = o.location()
	o.Annotations[v1alpha1.AnnotationOrigin] = string(r.Origin)
	delete(o.Annotations, v1alpha1.AnnotationDeletionPolicy)
	if r.Retain {
		o.Annotations[v1alpha1.AnnotationDeletionPolicy] = string(v1alpha1.DeletionRetain)
	}
}

// setOwner makes the Namespace an owner. Argo CD neither prunes an owned object nor reports it as an orphan.
func (o *Object) setOwner(ns *plan.Namespace) {
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: ns.Name, UID: ns.UID}
	if !slices.Contains(o.OwnerReferences, owner) {
		o.OwnerReferences = append(slices.DeleteFunc(o.OwnerReferences, isNamespace), owner)
	}
}

func isNamespace(owner metav1.OwnerReference) bool { return owner.Kind == "Namespace" }

// Disowned is a copy's metadata without Berth's marks, and without its Namespace as an owner.
func Disowned(copyMeta *metav1.ObjectMeta) metav1.ObjectMeta {
	disowned := *copyMeta.DeepCopy()
	isMark := func(key, value string) bool {
		isManagedByBerth := key == v1alpha1.LabelManagedBy && value == v1alpha1.ManagedByBerth
		// That mark is for the entries which other rules have put on a ServiceAccount.
		return strings.HasPrefix(key, v1alpha1.Prefix) && !strings.HasPrefix(key, v1alpha1.MarkPullSecrets) || isManagedByBerth
	}
	maps.DeleteFunc(disowned.Labels, isMark)
	maps.DeleteFunc(disowned.Annotations, isMark)
	disowned.OwnerReferences = slices.DeleteFunc(disowned.OwnerReferences, isNamespace)
	return disowned
}

// setRuleEntries replaces the labels or annotations that the rule set before. The
// annotation keyList names those, so that one which the rule drops can be removed.
func (o *Object) setRuleEntries(entries, wanted map[string]string, keyList string) {
	for _, key := range parse.List(o.Annotations[keyList]) {
		if !strings.HasPrefix(key, v1alpha1.Prefix) {
			delete(entries, key)
		}
	}
	delete(o.Annotations, keyList)
	if len(wanted) > 0 {
		maps.Copy(entries, wanted)
		o.Annotations[keyList] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
	}
}

// HasMarksOf reports whether stored metadata has the labels and annotations that
// Berth and the rule set on a wanted copy. What others added is theirs to change.
func HasMarksOf(stored *metav1.ObjectMeta, wanted *Object) bool {
	has := func(stored, wanted map[string]string, ruleKeys []string) bool {
		for key, value := range wanted {
			// That list depends on values which the planner may not have seen.
			isOurs := strings.HasPrefix(key, v1alpha1.Prefix) && key != v1alpha1.AnnotationDerivedKeys || slices.Contains(ruleKeys, key)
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

func sameMetadata(a, b *Object) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.OwnerReferences, b.OwnerReferences)
}

// SetDerivedKeys sets that annotation, or removes it for an empty list.
func SetDerivedKeys(secret *metav1.ObjectMeta, keys string) {
	delete(secret.Annotations, v1alpha1.AnnotationDerivedKeys)
	if keys != "" {
		metav1.SetMetaDataAnnotation(secret, v1alpha1.AnnotationDerivedKeys, keys)
	}
}
