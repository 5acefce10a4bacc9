package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/parse"
)

const templatePrefix = "namespacetemplate/"

// Template is the part of a rule that only a NamespaceTemplate has.
type Template struct {
	// Outputs leaves out an object whose kind or name cannot be read.
	Outputs []Output
	// Loading says that what could be in their way on the hub is still being read.
	Loading bool
	// HubProblem says why they cannot be written on the hub. Another cluster may well have the kind or the right.
	HubProblem *Problem
}

// Generation says which random values a Secret holds.
type Generation struct {
	Keys   []string
	Length int
}

// TemplateID is the ID of a NamespaceTemplate's rule.
func TemplateID(name string) string { return templatePrefix + name }

// IsTemplateID reports whether an ID is that of a NamespaceTemplate, which may be gone.
func IsTemplateID(id string) bool { return strings.HasPrefix(id, templatePrefix) }

// FromTemplate reads a NamespaceTemplate. What the CRD cannot check becomes a Problem.
func FromTemplate(template *v1alpha1.NamespaceTemplate) *Rule {
	spec := &template.Spec
	r := newCustomRule(TemplateID(template.Name), v1alpha1.NamespaceTemplateKind, &template.ObjectMeta, spec.AdoptExisting, spec.DeletionPolicy)
	r.Template = &Template{}

	var objects fieldReader
	for _, secret := range spec.GeneratedSecrets {
		for _, key := range secret.Keys {
			if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
				objects.check("generatedSecrets", fmt.Errorf("%q is not a Secret's key: %s", key, problems[0]))
			}
		}
		generation := &Generation{Keys: secret.Keys, Length: int(cmp.Or(secret.Length, v1alpha1.DefaultGeneratedLength))}
		r.Template.Outputs = append(r.Template.Outputs, Output{
			Kind: manifest.Secret, Name: secret.Name, Content: &Content{Type: corev1.SecretTypeOpaque, Generate: generation},
		})
	}
	for i, object := range spec.Objects {
		r.Template.addObject(&objects, i, object.Raw)
	}

	var read fieldReader
	read.checkRuleKeys(&template.ObjectMeta)
	fields := targetFields{spec.TargetApplications, spec.TargetNamespaceSelector, spec.TargetNamespaces, spec.ExcludeNamespaces, spec.TargetClusters}
	read.finish(r, read.targets(fields))
	r.Warning = fields.warnOfEmpty()
	if r.Problem == nil && len(objects.problems) > 0 {
		r.Problem = &Problem{Reason: v1alpha1.ReasonInvalidObject, Message: strings.Join(objects.problems, ". ")}
	}
	return r
}

func (t *Template) addObject(read *fieldReader, index int, raw []byte) {
	field := fmt.Sprintf("objects[%d]", index)
	m, err := manifest.Read(raw)
	if m == nil || m.Name == "" {
		read.check(field, err)
		return
	}
	field += fmt.Sprintf(" (%s %s)", m.Kind.Kind, parse.Quote(m.Name))
	if slices.ContainsFunc(t.Outputs, func(o Output) bool { return o.Kind.GroupKind() == m.Kind.GroupKind() && o.Name == m.Name }) {
		read.check(field, cmp.Or(err, errors.New("the template lists it twice; remove one")))
		return
	}
	output := Output{Kind: m.Kind, Name: m.Name, Labels: m.Labels, Annotations: m.Annotations}
	if err == nil {
		output.Content = contentOf(m)
	}
	read.check(field, cmp.Or(err, checkLabels(m.Labels), checkAnnotations(m.Annotations)))
	t.Outputs = append(t.Outputs, output)
}

// contentOf makes a ConfigMap into the same content that a copy of one has.
func contentOf(m *manifest.Manifest) *Content {
	if configMap, ok := m.Object().(*corev1.ConfigMap); ok {
		data := ConfigMapData(configMap)
		return &Content{Data: data.Data, Binary: data.Binary, Digest: data.Digest(), Immutable: ptr.Deref(configMap.Immutable, false)}
	}
	content := &Content{Manifest: m}
	if manifest.IsOwnedWhole(m.Kind) {
		content.Digest = DigestOfBody(m.Body)
	}
	return content
}
