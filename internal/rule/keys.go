package rule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

var (
	// targetAnnotations each replace the default, which is the Applications of the opened projects.
	targetAnnotations = []string{
		v1alpha1.AnnotationApplicationSelector, v1alpha1.AnnotationProjects,
		v1alpha1.AnnotationNamespaceSelector, v1alpha1.AnnotationNamespaces,
	}
	sourceAnnotations = slices.Concat(targetAnnotations, []string{
		v1alpha1.AnnotationExcludeNamespaces, v1alpha1.AnnotationTargetName, v1alpha1.AnnotationServiceAccounts, v1alpha1.AnnotationClusters,
	})
	// harmlessKeys say nothing about targets. A source that was cloned from a copy still has the copy's marks,
	// and a kustomization may put the label for Applications on everything.
	harmlessKeys = []string{
		v1alpha1.LabelShare, v1alpha1.LabelManaged, v1alpha1.LabelCopy, v1alpha1.AnnotationRule, v1alpha1.AnnotationLocation,
		v1alpha1.AnnotationOrigin, v1alpha1.AnnotationDeletionPolicy, v1alpha1.AnnotationLabelKeys, v1alpha1.AnnotationAnnotationKeys,
		v1alpha1.AnnotationApplication, v1alpha1.AnnotationGenerated,
	}
)

func hasAnyAnnotation(source *metav1.ObjectMeta, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return metav1.HasAnnotation(*source, key) })
}

// checkSourceKeys refuses each key that a labelled source does not read, and that may be meant for Berth.
// Ignoring it would share the source more widely than its author meant.
func (r *fieldReader) checkSourceKeys(source *metav1.ObjectMeta) {
	for _, key := range slices.Sorted(maps.Keys(source.Annotations)) {
		if !slices.Contains(sourceAnnotations, key) {
			r.check(key, whyNotRead(key, "annotation"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(source.Labels)) {
		r.check(key, whyNotRead(key, "label"))
	}
}

// whyNotRead is nil for a label or an annotation of a source that is none of Berth's business.
func whyNotRead(key, what string) error {
	switch meant, isBerths := parse.MeantKey(key); {
	case !isBerths || slices.Contains(harmlessKeys, key):
		return nil
	case slices.Contains(sourceAnnotations, key):
		return errors.New("it is a label here; make it an annotation")
	case slices.Contains(sourceAnnotations, meant):
		return fmt.Errorf("there is no such %s; write the annotation %s, or remove it", what, meant)
	}
	return fmt.Errorf("there is no such %s; remove it, or use one of the annotations %s", what, strings.Join(sourceAnnotations, ", "))
}

// checkRuleKeys refuses a source's annotation on a SecretSync or a NamespaceTemplate, where it would narrow nothing.
func (r *fieldReader) checkRuleKeys(object *metav1.ObjectMeta) {
	for _, entries := range []map[string]string{object.Annotations, object.Labels} {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if meant, _ := parse.MeantKey(key); slices.Contains(sourceAnnotations, meant) && !slices.Contains(harmlessKeys, key) {
				r.check(key, errors.New("this key counts only on a labelled Secret or ConfigMap; remove it, and use the matching field of spec"))
			}
		}
	}
}
