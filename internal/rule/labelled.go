package rule

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// FromLabelled reads a Secret or a ConfigMap with the share label. It is nil if the label says false.
func FromLabelled(kind string, source *metav1.ObjectMeta) *Rule {
	share, err := parse.Bool(source.Labels[v1alpha1.LabelShare])
	if err == nil && !share {
		return nil
	}
	var read fieldReader
	read.check(v1alpha1.LabelShare, err)
	read.checkSourceKeys(source)
	annotation := func(key string) []string {
		if text, ok := source.Annotations[key]; ok {
			return []string{text}
		}
		return nil
	}

	targets := &Targets{
		Selector: read.selector(source, v1alpha1.AnnotationNamespaceSelector),
		Names:    read.nonBlankList(v1alpha1.AnnotationNamespaces, parse.NamespaceGlobs, annotation(v1alpha1.AnnotationNamespaces)),
		Exclude:  read.nonBlankList(v1alpha1.AnnotationExcludeNamespaces, parse.NamespaceGlobs, annotation(v1alpha1.AnnotationExcludeNamespaces)),
		Clusters: read.clusters(v1alpha1.AnnotationClusters, annotation(v1alpha1.AnnotationClusters)),
	}
	apps := &Applications{
		Selector: read.selector(source, v1alpha1.AnnotationApplicationSelector),
		Projects: read.nonBlankList(v1alpha1.AnnotationProjects, parse.Globs, annotation(v1alpha1.AnnotationProjects)),
	}

	r := newLabelledRule(kind, source)
	r.NamedTargets, r.Annotated = hasAnyAnnotation(source, targetAnnotations), hasAnyAnnotation(source, sourceAnnotations)
	switch {
	case !r.NamedTargets:
		targets.Applications = &Applications{OpenedOnly: true}
	case apps.Selector != nil || apps.Projects != nil:
		targets.Applications = apps
	}
	r.ServiceAccounts, r.NoServiceAccounts = read.annotatedAccounts(source)
	if r.ToConfigMap && r.ServiceAccounts != nil {
		read.check(v1alpha1.AnnotationServiceAccounts, errors.New("a ConfigMap cannot be a pull secret; remove it"))
	}
	if text, ok := source.Annotations[v1alpha1.AnnotationTargetName]; ok {
		if name := parse.Word(text); len(validation.IsDNS1123Subdomain(name)) == 0 {
			r.Name = name
		} else {
			read.check(v1alpha1.AnnotationTargetName,
				fmt.Errorf("%s is not a %s's name; use letters, digits, dashes and dots", parse.Quote(text), kind))
		}
	}
	return read.finish(r, targets)
}

// FromDeckhouse reads a source of Deckhouse's secret-copier as that module
// does: any value of the label counts, and no selector means every namespace.
// Of Berth's annotations it takes only that for ServiceAccounts, so that the default can be turned off.
func FromDeckhouse(secret *metav1.ObjectMeta) *Rule {
	var read fieldReader
	selector := labels.Everything()
	if parse.Word(secret.Annotations[v1alpha1.AnnotationDeckhouseSelector]) != "" {
		selector = read.selector(secret, v1alpha1.AnnotationDeckhouseSelector)
	}
	// The module skips the short-lived namespaces of Deckhouse's probes.
	notProbe, err := labels.NewRequirement("heritage", selection.NotEquals, []string{"upmeter"})
	if err == nil && selector != nil {
		selector = selector.Add(*notProbe)
	}
	r := newLabelledRule(KindSecret, secret)
	r.Adopt = AdoptDeckhouse
	r.ServiceAccounts, r.NoServiceAccounts = read.annotatedAccounts(secret)
	targets := &Targets{Selector: selector}
	if secret.Name == "cluster-key" {
		// The module never writes this one, which is Deckhouse's own.
		targets.Exclude = parse.Patterns{"d8-system"}
	}
	return read.finish(r, targets)
}

// LabelledID is the ID of a labelled Secret's or ConfigMap's rule.
func LabelledID(kind, namespace, name string) string {
	return strings.ToLower(kind) + "/" + namespace + "/" + name
}

// Ignored is the broken rule of a Secret or a ConfigMap whose share label Berth ignores.
func Ignored(kind string, source *metav1.ObjectMeta, why string) *Rule {
	r := newLabelledRule(kind, source)
	r.Problem = &Problem{Reason: v1alpha1.ReasonShareIgnored, Message: why}
	return r
}

func newLabelledRule(kind string, source *metav1.ObjectMeta) *Rule {
	return &Rule{
		ID:          LabelledID(kind, source.Namespace, source.Name),
		Object:      corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: source.Namespace, Name: source.Name, UID: source.UID},
		Created:     source.CreationTimestamp.Time,
		Sources:     []Source{{Ref: Ref{Kind: kind, Namespace: source.Namespace, Name: source.Name}}},
		ToConfigMap: kind == KindConfigMap,
		Name:        source.Name,
	}
}

func (r *fieldReader) selector(source *metav1.ObjectMeta, key string) labels.Selector {
	text, ok := source.Annotations[key]
	if !ok {
		return nil
	}
	selector, err := parse.Selector(text)
	r.check(key, err)
	return selector
}
