package seed

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/manifest"
)

// WhyNeverDeleted says why seeding does not delete an object that is a template's, or is to become one. It is empty if it may.
func (o *Object) WhyNeverDeleted() string {
	if mark := argocd.KeepMark(&o.ObjectMeta); mark != "" {
		return "it is marked " + mark
	}
	// One slip in a selector would otherwise delete a volume in every namespace.
	if o.Kind.GroupKind() == (schema.GroupKind{Kind: "PersistentVolumeClaim"}) {
		return "its volume may hold data"
	}
	return ""
}

// WhyNeverReplaced is WhyNeverDeleted for a deletion that is to make room for a change which an update cannot make.
func (o *Object) WhyNeverReplaced() string {
	if why := o.WhyNeverDeleted(); why != "" || manifest.IsBuiltIn(o.Kind) {
		return why
	}
	return "an object of that kind may hold data"
}

// NotReplacedAdvice is the cause and the cure for a change that only a replacement could make.
func NotReplacedAdvice(why string) string {
	return fmt.Sprintf("the change needs a new object, and Berth does not replace this one, since %s; "+
		"undo the change in the template, or delete the object and Berth makes it anew", why)
}

// isKept reports whether the object is a template's, and goes only with its namespace.
func (o *Object) isKept() bool { return o.IsCopy() && o.IsFromTemplate() && o.WhyNeverDeleted() != "" }

// CopyKeepMark gives some metadata the keep mark of other metadata, if that has one, as a short annotation.
func CopyKeepMark(to, from *metav1.ObjectMeta) {
	if key, value, isMarked := strings.Cut(argocd.KeepMark(from), ": "); isMarked {
		metav1.SetMetaDataAnnotation(to, key, value)
	}
}
