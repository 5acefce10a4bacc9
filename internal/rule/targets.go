package rule

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// targetFields are the fields of a spec that say where to write.
type targetFields struct {
	applications             *v1alpha1.ApplicationTarget
	selector                 *metav1.LabelSelector
	names, exclude, clusters v1alpha1.Patterns
}

func (r *fieldReader) targets(spec targetFields) *Targets {
	targets := &Targets{
		Selector: r.labelSelector("targetNamespaceSelector", spec.selector),
		Names:    r.nonBlankList("targetNamespaces", parse.NamespaceGlobs, spec.names),
		Exclude:  r.nonBlankList("excludeNamespaces", parse.NamespaceGlobs, spec.exclude),
		Clusters: r.clusters("targetClusters", spec.clusters),
	}
	if apps := spec.applications; apps != nil {
		targets.Applications = &Applications{
			Selector: r.labelSelector("targetApplications.selector", apps.Selector),
			Projects: r.nonBlankList("targetApplications.projects", parse.Globs, apps.Projects),
		}
	}
	return targets
}

func (r *fieldReader) labelSelector(key string, spec *metav1.LabelSelector) labels.Selector {
	if spec == nil {
		return nil
	}
	if spec.Size() > parse.MaxSelectorLength {
		r.check(key, parse.SelectorTooLong(spec.Size()))
		return nil
	}
	// The keys are checked in sorted order first, so that the message is always the same.
	if err := checkLabelSyntax(spec.MatchLabels); err != nil {
		r.check(key, err)
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(spec)
	r.check(key, err)
	return selector
}

// warnOfEmpty is for a rule that was stored before the CRD refused an empty target, which is what a blank or misspelt field becomes.
func (spec targetFields) warnOfEmpty() *Problem {
	isEmpty := func(selector *metav1.LabelSelector) bool {
		return selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
	}
	var notes []string
	note := func(field, selects, cure string) {
		notes = append(notes, fmt.Sprintf("%s is empty, so it selects %s; if that is meant, %s, and else fill it in", field, selects, cure))
	}
	if isEmpty(spec.selector) {
		note("targetNamespaceSelector", "every namespace", `write targetNamespaces: ["*"] in its place`)
	}
	switch apps := spec.applications; {
	case apps == nil:
	case apps.Projects == nil && (apps.Selector == nil || isEmpty(apps.Selector)):
		note("targetApplications", "every managed Application", `write targetApplications: {projects: ["*"]}`)
	case isEmpty(apps.Selector):
		note("targetApplications.selector", "every managed Application of its projects", "remove it")
	}
	if notes == nil {
		return nil
	}
	return &Problem{Reason: v1alpha1.ReasonInvalidValue, Message: strings.Join(notes, ". ")}
}
