package seed

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// Key identifies a seeded object inside its namespace.
type Key struct {
	Group, Kind, Name string
}

// SecretKey is the key of a Secret.
func SecretKey(name string) Key { return Key{Kind: rule.KindSecret, Name: name} }

// KeyOf is the key of what a rule writes.
func KeyOf(output rule.Output) Key {
	return Key{Group: output.Kind.Group, Kind: output.Kind.Kind, Name: output.Name}
}

// OutputAt is what a rule writes under a key, if anything. The rule may be nil.
func OutputAt(r *rule.Rule, key Key) (rule.Output, bool) {
	if r != nil {
		for output := range r.Outputs() {
			if KeyOf(output) == key {
				return output, true
			}
		}
	}
	return rule.Output{}, false
}

// Object is a copy, or another object under a copy's key. It has a digest in place of its data.
// What a template writes counts as a copy too.
type Object struct {
	metav1.ObjectMeta
	Kind      schema.GroupVersionKind
	Type      corev1.SecretType
	Immutable bool
	Digest    rule.Digest
	// Body takes the place of Digest for a kind that Berth does not own whole.
	Body string
	// Data takes its place for a generated Secret, since its other keys are derived from its values.
	Data map[string][]byte
	// AppliedByArgoCD says that Argo CD has written to it.
	AppliedByArgoCD bool
	// MetadataOnly says that only its identity and Berth's marks are known. That is too little to write over it.
	MetadataOnly bool
	// Installation is that of the Berth which has read it, as in plan.Cluster.
	Installation string
}

// Key is the object's kind and name.
func (o *Object) Key() Key { return Key{Group: o.Kind.Group, Kind: o.Kind.Kind, Name: o.Name} }

// IsCopy reports whether this Berth made the object under this very name.
func (o *Object) IsCopy() bool { return o.Annotations[v1alpha1.AnnotationLocation] == o.location() }

// isForeignCopy reports whether another Berth did.
func (o *Object) isForeignCopy() bool { return IsCopy(&o.ObjectMeta) && !o.IsCopy() }

// location is the mark on a copy. On another cluster it also names the Berth that wrote it.
func (o *Object) location() string {
	if o.Installation == "" {
		return o.Namespace + "/" + o.Name
	}
	return o.Namespace + "/" + o.Name + "@" + o.Installation
}

// IsCopy reports whether metadata has any Berth's mark with its own namespace and name.
// The mark holds no UID, so a restored copy still counts, and a clone does not.
func IsCopy(object *metav1.ObjectMeta) bool {
	location, _, _ := strings.Cut(object.Annotations[v1alpha1.AnnotationLocation], "@")
	return location == object.Namespace+"/"+object.Name
}

// Rule is the ID of the rule that a copy came from.
func (o *Object) Rule() string { return o.Annotations[v1alpha1.AnnotationRule] }

// IsFromTemplate reports whether a copy is one of a template's objects or generated Secrets.
func (o *Object) IsFromTemplate() bool { return rule.IsTemplateID(o.Rule()) }

// IsGenerated reports whether a Secret holds values that exist nowhere else.
func (o *Object) IsGenerated() bool {
	return o.IsCopy() && o.Annotations[v1alpha1.AnnotationGenerated] == "true"
}

// isSharedCopy reports whether the object, which may be nil, is a copy of a source.
func (o *Object) isSharedCopy() bool { return o != nil && o.IsCopy() && !o.IsFromTemplate() }

// String is KIND NAME.
func (o *Object) String() string { return o.Kind.Kind + " " + o.Name }

// mayDelete is stricter than IsCopy. A copy that has lost its label is repaired while
// a rule wants it, but it is never deleted: someone may have meant to keep it.
func (o *Object) mayDelete() bool {
	return o.IsCopy() && o.Labels[v1alpha1.LabelCopy] == "true" && o.DeletionTimestamp == nil && !o.IsGenerated() && !o.isKept()
}

// origin is the UID of the CRD or the namespace that held the copy's rule.
func (o *Object) origin() types.UID { return types.UID(o.Annotations[v1alpha1.AnnotationOrigin]) }

func (o *Object) isRetained() bool {
	return o.Annotations[v1alpha1.AnnotationDeletionPolicy] == string(v1alpha1.DeletionRetain)
}

func (o *Object) reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID}
}

// isDeckhouseCopy reports whether Deckhouse's secret-copier made the object.
func (o *Object) isDeckhouseCopy() bool {
	_, labelled := o.Labels[v1alpha1.LabelDeckhouseEnabled]
	stamped := o.Annotations["secret-copier.deckhouse.io/created-at"] != "" || o.Annotations["secret-copier.deckhouse.io/updated-at"] != ""
	return labelled && stamped
}
