package rule

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
		generation, err := readGeneration(secret)
		objects.check("generatedSecrets ("+parse.Quote(secret.Name)+")", err)
		r.Template.Outputs = append(r.Template.Outputs, Output{
			Kind: manifest.Secret, Name: secret.Name, Content: &Content{Type: cmp.Or(generation.Type, corev1.SecretTypeOpaque), Generate: generation},
		})
	}
	var placeholderWarning *Problem
	for i, object := range spec.Objects {
		field, written := r.Template.addObject(&objects, i, object.Raw, spec.Substitute)
		if found := findPlaceholder(written); found != "" && placeholderWarning == nil {
			placeholderWarning = problemf(v1alpha1.ReasonInvalidValue, "%s: %s looks like a variable, and is written as it stands. "+
				"With substitute: true, ${NAMESPACE} and ${CLUSTER} are replaced, but never in an object's name", field, found)
		}
	}

	var read fieldReader
	read.checkRuleKeys(&template.ObjectMeta)
	fields := targetFields{spec.TargetApplications, spec.TargetNamespaceSelector, spec.TargetNamespaces, spec.ExcludeNamespaces, spec.TargetClusters}
	read.finish(r, read.targets(fields))
	r.Warning = cmp.Or(fields.warnOfEmpty(), placeholderWarning)
	if r.Problem == nil && len(objects.problems) > 0 {
		r.Problem = &Problem{Reason: v1alpha1.ReasonInvalidObject, Message: strings.Join(objects.problems, ". ")}
	}
	return r
}

// addObject returns what messages call the object, and its JSON as it would be written somewhere.
func (t *Template) addObject(read *fieldReader, index int, raw []byte, substitutes bool) (field string, written []byte) {
	field = fmt.Sprintf("objects[%d]", index)
	m, err := manifest.Read(raw)
	if m == nil || m.Name == "" {
		read.check(field, err)
		return field, []byte("{}")
	}
	field += fmt.Sprintf(" (%s %s)", m.Kind.Kind, parse.Quote(m.Name))
	if slices.ContainsFunc(t.Outputs, func(o Output) bool { return o.Kind.GroupKind() == m.Kind.GroupKind() && o.Name == m.Name }) {
		read.check(field, cmp.Or(err, errors.New("the template lists it twice; remove one")))
		return field, raw
	}
	output := Output{Kind: m.Kind, Name: m.Name}
	if substitutes && bytes.Contains(raw, []byte("${")) {
		output.withVariables = string(raw)
		if err = checkVariables(raw, m.Kind); err == nil {
			raw, err = substitute(output.withVariables, samplePlace)
		}
		if err != nil {
			read.check(field, err)
			t.Outputs = append(t.Outputs, output)
			return field, []byte("{}")
		}
	}
	read.check(field, output.read(raw))
	t.Outputs = append(t.Outputs, output)
	return field, raw
}

// read fills in all but the kind and the name from an object's JSON. The Content stays nil if that cannot be read.
func (o *Output) read(raw []byte) error {
	m, err := manifest.Read(raw)
	if err != nil {
		return err
	}
	o.Labels, o.Annotations, o.Content = m.Labels, m.Annotations, contentOf(m)
	o.CreateOnly, err = takeCreateOnly(o.Labels, o.Annotations)
	return cmp.Or(err, checkLabels(o.Labels), checkAnnotations(o.Annotations))
}

// takeCreateOnly removes that key, which is an instruction and no part of the object.
func takeCreateOnly(labels, annotations map[string]string) (createOnly bool, err error) {
	for _, entries := range []map[string]string{labels, annotations} {
		for key, text := range entries {
			if meant, _ := parse.MeantKey(key); meant != v1alpha1.AnnotationCreateOnly {
				continue
			}
			if key != v1alpha1.AnnotationCreateOnly {
				return false, fmt.Errorf("%s is not known; write %s", parse.Quote(key), v1alpha1.AnnotationCreateOnly)
			}
			value, err := parse.Bool(text)
			if err != nil {
				return false, fmt.Errorf("%s: %w", key, err)
			}
			createOnly = createOnly || value
			delete(entries, key)
		}
	}
	return createOnly, nil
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
