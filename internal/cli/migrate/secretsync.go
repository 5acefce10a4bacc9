package migrate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/rule"
)

func (t *translator) addSecretSyncs(f *flow) {
	for _, problem := range f.scope.problems {
		t.note(f.source.Ref, problem+", so it selects nothing")
	}
	if why := t.whyUntranslatable(f); why != "" {
		t.note(f.source.Ref, "Not translated: "+why)
		return
	}
	byType := t.groupByType(f)
	specs := t.specsOf(f, byType)
	if why := f.whyUnprintable(specs); why != "" {
		t.note(f.source.Ref, "Not translated: "+why)
		return
	}
	if f.scope.partial {
		var cause strings.Builder
		for _, pattern := range slices.Compact(slices.Sorted(slices.Values(f.scope.inexact))) {
			cause.WriteString("No glob matches the same names as " + parse.Quote(pattern) + ". ")
		}
		t.note(f.source.Ref, cause.String()+"A SecretSync cannot say all that its annotations do, "+
			"and may miss a namespace that is created later; widen its targets if it should not")
	}
	for i, spec := range specs {
		name, targetType := f.secretSyncName(), corev1.SecretType(spec.TargetType)
		if i > 0 {
			name = f.secretSyncNameFor(targetType)
			t.note(f.source.Ref, fmt.Sprintf("Its targets of type %s keep that type through a SecretSync of their own, %s", targetType, name))
		}
		t.noteTargets(f, byType[targetType], spec.TargetLabels)
		t.result.Items = append(t.result.Items, v1alpha1.SecretSync{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.SecretSyncKind},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       spec,
		})
	}
}

// specsOf gives the globs and the selector only to the spec without a targetType,
// since the old tools give a new copy the source's type. The others name their namespaces.
func (t *translator) specsOf(f *flow, byType namespacesByType) []v1alpha1.SecretSyncSpec {
	plain := f.sourceSpec()
	t.setTargets(&plain, f, byType[sourcesType])
	var specs []v1alpha1.SecretSyncSpec
	if len(plain.TargetNamespaces) > 0 || plain.TargetNamespaceSelector != nil {
		specs = append(specs, plain)
	}
	for _, targetType := range slices.Sorted(maps.Keys(byType)) {
		if targetType != sourcesType {
			typed := f.sourceSpec()
			typed.TargetType, typed.TargetNamespaces = string(targetType), sets.List(byType[targetType])
			specs = append(specs, typed)
		}
	}
	return specs
}

// secretSyncNameFor is the name of each of a flow's SecretSyncs but the first.
func (f *flow) secretSyncNameFor(targetType corev1.SecretType) string {
	digest := sha256.Sum256([]byte(targetType))
	return fmt.Sprintf("%s-%x", f.secretSyncName(), digest[:3])
}

// secretSyncName is NAMESPACE.NAME for most. A digest keeps any other apart, and is the same at each run.
func (f *flow) secretSyncName() string {
	const maxPlainLength = 200
	name := f.source.Namespace + "." + f.source.Name
	if f.source.Kind == rule.KindSecret && f.name == f.source.Name && len(name) <= maxPlainLength {
		return name
	}
	digest := sha256.Sum256([]byte(f.source.String() + "/" + f.name))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), maxPlainLength)], ".-"), digest[:3])
}

func (f *flow) sourceSpec() v1alpha1.SecretSyncSpec {
	spec := v1alpha1.SecretSyncSpec{AdoptExisting: true, DeletionPolicy: v1alpha1.DeletionRetain}
	if f.name == f.source.Name {
		spec.TargetLabels = replicator{}.copiedLabels(f.source)
	}
	if f.source.Kind == rule.KindConfigMap {
		spec.Sources = []v1alpha1.Source{{ConfigMap: &v1alpha1.SourceReference{Namespace: f.source.Namespace, Name: f.source.Name}}}
		spec.TargetKind, spec.TargetSecretName = v1alpha1.TargetConfigMap, f.name
		return spec
	}
	spec.SourceNamespace, spec.SourceSecretName = f.source.Namespace, f.source.Name
	if f.name != f.source.Name {
		spec.TargetSecretName = f.name
	}
	return spec
}

// setTargets makes a spec reach, of today's namespaces, only those served. It names each
// that the globs and the selector miss, and excludes each other one that they select.
func (t *translator) setTargets(spec *v1alpha1.SecretSyncSpec, f *flow, served sets.Set[string]) {
	names := sets.New(f.scope.globs...).Difference(f.reached.Difference(served))
	targets := scope{globs: sets.List(names), selector: f.scope.selector}
	if targets.isEverything() {
		// The CRD refuses an empty selector.
		names, targets = sets.New("*"), scope{globs: parse.Patterns{"*"}}
	}
	if targets.selector != nil {
		spec.TargetNamespaceSelector = toLabelSelector(targets.selector)
	}
	for _, ns := range t.Namespaces {
		switch selected := targets.selects(ns); {
		case served.Has(ns.Name) && !selected:
			names.Insert(ns.Name)
		case selected && !served.Has(ns.Name) && ns.Name != f.source.Namespace:
			spec.ExcludeNamespaces = append(spec.ExcludeNamespaces, ns.Name)
		}
	}
	spec.TargetNamespaces = sets.List(names)
}

func (t *translator) whyUntranslatable(f *flow) string {
	source, adopter := f.source, t.adopterOf(f)
	isCopy := source.Labels[v1alpha1.LabelCopy] == "true" || slices.ContainsFunc(tools, func(tool tool) bool { return tool.pulledFrom(source) != "" }) ||
		slices.ContainsFunc(t.flows, func(other *flow) bool {
			return other.source != source && other.targetIn(source.Namespace) == source.Ref && other.reached.Has(source.Namespace)
		})
	switch {
	case source.Kind != rule.KindSecret && source.Kind != rule.KindConfigMap:
		return "a SecretSync copies only Secrets and ConfigMaps; write it into a NamespaceTemplate"
	case rule.IsToken(source.Type):
		return "Berth never copies a Secret of type " + string(source.Type)
	case isCopy:
		return "it is written from another source itself, and Berth copies no copy; give its targets to the SecretSync of that source"
	case adopter != "":
		// The old tool's marks are gone from those, so a second translation would differ, and applying it would delete them.
		return "SecretSync " + adopter + " has taken its copies over already"
	}
	return ""
}

// adopterOf names a SecretSync from an earlier translation of a flow that has copies, or is empty.
func (t *translator) adopterOf(f *flow) string {
	first := f.secretSyncName()
	for i := range t.Objects {
		id := t.Objects[i].Annotations[v1alpha1.AnnotationRule]
		if !strings.HasPrefix(id, rule.SecretSyncID(first)) {
			continue
		}
		for _, name := range []string{first, f.secretSyncNameFor(t.Objects[i].Type)} {
			if id == rule.SecretSyncID(name) {
				return name
			}
		}
	}
	return ""
}

func (f *flow) whyUnprintable(specs []v1alpha1.SecretSyncSpec) string {
	isTooLong := func(spec v1alpha1.SecretSyncSpec) bool {
		return max(len(spec.TargetNamespaces), len(spec.ExcludeNamespaces)) > v1alpha1.MaxPatterns
	}
	switch {
	case len(specs) == 0 && len(f.reached) > 0:
		return "each of its targets is left out"
	case len(specs) == 0:
		return "it reaches no namespace"
	case slices.ContainsFunc(specs, isTooLong):
		return fmt.Sprintf("it would take more than %d names; give its namespaces a label, and select that", v1alpha1.MaxPatterns)
	}
	return ""
}
