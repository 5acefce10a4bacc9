package migrate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

func (t *translator) addSecretSync(f *flow) {
	for _, problem := range f.scope.problems {
		t.note(f.source.Ref, problem+", so it selects nothing")
	}
	sync := v1alpha1.SecretSync{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.SecretSyncKind},
		ObjectMeta: metav1.ObjectMeta{Name: f.secretSyncName()},
		Spec:       f.sourceSpec(),
	}
	t.setTargets(&sync.Spec, f)
	if why := t.whyUntranslatable(f, &sync); why != "" {
		t.note(f.source.Ref, "Not translated: "+why)
		return
	}
	if f.scope.partial {
		t.note(f.source.Ref, "A SecretSync cannot say all that its annotations do. It reaches the same namespaces today, "+
			"but may miss one that is created later; widen its targets if it should not")
	}
	for _, namespace := range sets.List(f.reached) {
		t.noteLosses(f, namespace, sync.Spec.TargetLabels)
	}
	t.result.Items = append(t.result.Items, sync)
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

// setTargets names each namespace that the globs and the selector miss, and excludes each in which the old tool leaves a stranger alone.
func (t *translator) setTargets(spec *v1alpha1.SecretSyncSpec, f *flow) {
	names := sets.New(f.scope.globs...)
	if f.scope.selector != nil {
		spec.TargetNamespaceSelector = toLabelSelector(f.scope.selector)
	}
	for _, ns := range t.Namespaces {
		switch selected := f.scope.selects(ns); {
		case f.reached.Has(ns.Name) && !selected:
			names.Insert(ns.Name)
		case selected && !f.reached.Has(ns.Name) && ns.Name != f.source.Namespace:
			spec.ExcludeNamespaces = append(spec.ExcludeNamespaces, ns.Name)
		}
	}
	spec.TargetNamespaces = sets.List(names)
}

func (t *translator) whyUntranslatable(f *flow, sync *v1alpha1.SecretSync) string {
	source, spec := f.source, &sync.Spec
	isCopy := source.Labels[v1alpha1.LabelCopy] == "true" || slices.ContainsFunc(tools, func(tool tool) bool { return tool.pulledFrom(source) != "" }) ||
		slices.ContainsFunc(t.flows, func(other *flow) bool {
			return other.source != source && other.targetIn(source.Namespace) == source.Ref && other.reached.Has(source.Namespace)
		})
	hasCopies := slices.ContainsFunc(t.Objects, func(object Object) bool {
		return object.Annotations[v1alpha1.AnnotationRule] == rule.SecretSyncID(sync.Name)
	})
	switch {
	case source.Kind != rule.KindSecret && source.Kind != rule.KindConfigMap:
		return "a SecretSync copies only Secrets and ConfigMaps; write it into a NamespaceTemplate"
	case rule.IsToken(source.Type):
		return "Berth never copies a Secret of type " + string(source.Type)
	case isCopy:
		return "it is written from another source itself, and Berth copies no copy; give its targets to the SecretSync of that source"
	case hasCopies:
		// The old tool's marks are gone from those, so a second translation would differ, and applying it would delete them.
		return "SecretSync " + sync.Name + " has taken its copies over already"
	case len(spec.TargetNamespaces) == 0 && spec.TargetNamespaceSelector == nil:
		return "it reaches no namespace"
	case max(len(spec.TargetNamespaces), len(spec.ExcludeNamespaces)) > v1alpha1.MaxPatterns:
		return fmt.Sprintf("it would take more than %d names; give its namespaces a label, and select that", v1alpha1.MaxPatterns)
	}
	return ""
}

// noteLosses is about the object that a SecretSync will take over in one namespace.
func (t *translator) noteLosses(f *flow, namespace string, targetLabels v1alpha1.Metadata) {
	target := f.targetIn(namespace)
	if slices.ContainsFunc(t.flows, func(other *flow) bool {
		return other != f && other.targetIn(namespace) == target && other.reached.Has(namespace)
	}) {
		t.note(target, "Several sources are written to it, and Berth serves only the oldest SecretSync; exclude the namespace from the others")
	}
	existing := t.objects[target]
	if existing == nil {
		return
	}
	if dropped := existing.Keys.Difference(f.source.Keys); len(dropped) > 0 {
		t.note(target, "Its adoption drops the keys that "+f.source.String()+" lacks: "+strings.Join(sets.List(dropped), ", "))
	}
	if dropped := sets.KeySet(existing.Labels).Difference(sets.KeySet(targetLabels)).Delete(v1alpha1.LabelManagedBy); len(dropped) > 0 {
		t.note(target, "Its adoption drops these labels, unless you add them to targetLabels: "+strings.Join(sets.List(dropped), ", "))
	}
	if existing.AppliedByArgoCD {
		t.note(target, "Argo CD deploys it, and Berth yields to that; take it out of git, and keep Argo CD from pruning it")
	}
}
