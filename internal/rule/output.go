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
	// CreateOnly says that an existing object is left as it is.
	CreateOnly bool
	// withVariables is the JSON of a template's object that has any.
	withVariables string
}

// In is the Output for one namespace. It fails, and has no Content, if the names there take the object past a limit.
func (o Output) In(place Place) (Output, error) {
	switch {
	case o.Content == nil:
	case o.Content.Generate != nil && len(o.Content.Generate.StringData) > 0:
		generation := *o.Content.Generate
		generation.Place = place
		o.Content = &Content{Type: o.Content.Type, Generate: &generation}
	case o.withVariables != "":
		raw, err := substitute(o.withVariables, place)
		if err == nil {
			err = o.read(raw)
		}
		if err != nil {
			o.Content = nil
		}
		return o, err
	}
	return o, nil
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
