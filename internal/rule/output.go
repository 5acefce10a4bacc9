package rule

import (
	"iter"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/internal/manifest"
)

// Output is one object that a rule keeps in each of its namespaces.
type Output struct {
	Kind                schema.GroupVersionKind
	Name                string
	Labels, Annotations map[string]string
	// Content is nil while the rule is broken or still being read.
	Content *Content
}

// Outputs are a template's objects and generated Secrets, or the one copy of any other rule.
func (r *Rule) Outputs() iter.Seq[Output] {
	return func(yield func(Output) bool) {
		if r.Template == nil {
			yield(Output{Kind: r.TargetKind(), Name: r.Name, Labels: r.Labels, Annotations: r.Annotations, Content: r.Content})
			return
		}
		for _, output := range r.Template.Outputs {
			if r.Problem != nil || r.Template.Loading {
				output.Content = nil
			}
			if !yield(output) {
				return
			}
		}
	}
}

// TargetKind is the kind of the copies of a rule that is no template.
func (r *Rule) TargetKind() schema.GroupVersionKind {
	if r.ToConfigMap {
		return manifest.ConfigMap
	}
	return manifest.Secret
}
