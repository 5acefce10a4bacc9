package rule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
)

// SecretSyncID is the ID of a SecretSync's rule.
func SecretSyncID(name string) string { return "secretsync/" + name }

// FromSecretSync reads a SecretSync. What the CRD cannot check becomes a Problem.
func FromSecretSync(sync *v1alpha1.SecretSync) *Rule {
	spec := &sync.Spec
	r := newCustomRule(SecretSyncID(sync.Name), v1alpha1.SecretSyncKind, &sync.ObjectMeta, spec.AdoptExisting, spec.DeletionPolicy)
	r.Sources = sourcesOf(spec)
	r.LastWins = spec.OnKeyConflict == v1alpha1.KeyConflictLastWins
	r.DeleteWhenMissing = spec.OnSourceMissing == v1alpha1.SourceMissingDelete
	r.ToConfigMap = spec.TargetKind == v1alpha1.TargetConfigMap
	r.Name, r.Type = cmp.Or(spec.TargetSecretName, spec.SourceSecretName), corev1.SecretType(spec.TargetType)
	r.Labels, r.Annotations = spec.TargetLabels, spec.TargetAnnotations

	var read fieldReader
	read.checkRuleKeys(&sync.ObjectMeta)
	fields := targetFields{spec.TargetApplications, spec.TargetNamespaceSelector, spec.TargetNamespaces, spec.ExcludeNamespaces, spec.TargetClusters}
	targets := read.targets(fields)
	r.Warning = fields.warnOfEmpty()
	// The CRD checks this too, but not on an object that was stored under an older one.
	if r.ToConfigMap && slices.ContainsFunc(r.Sources, func(s Source) bool { return s.Kind == KindSecret && s.Items == nil }) {
		read.check("targetKind", errors.New("a ConfigMap takes from a Secret only the keys that its items name; list them"))
	}
	r.ServiceAccounts, r.NoServiceAccounts = read.accounts("imagePullSecretServiceAccounts", spec.ImagePullSecretServiceAccounts)
	read.check("targetLabels", checkLabels(spec.TargetLabels))
	read.check("targetAnnotations", checkAnnotations(spec.TargetAnnotations))
	return read.finish(r, targets)
}

// newCustomRule has what a SecretSync and a NamespaceTemplate have in common, their targets aside.
func newCustomRule(id, kind string, object *metav1.ObjectMeta, adopt bool, policy v1alpha1.DeletionPolicy) *Rule {
	r := &Rule{
		ID:         id,
		Object:     corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: object.Name, UID: object.UID},
		Created:    object.CreationTimestamp.Time,
		Generation: object.Generation,
		Retain:     policy == v1alpha1.DeletionRetain,
	}
	if adopt {
		r.Adopt = AdoptAny
	}
	return r
}

func sourcesOf(spec *v1alpha1.SecretSyncSpec) []Source {
	if len(spec.Sources) == 0 {
		return []Source{{Ref: Ref{Kind: KindSecret, Namespace: spec.SourceNamespace, Name: spec.SourceSecretName}}}
	}
	var sources []Source
	for _, source := range spec.Sources {
		kind, ref := KindSecret, source.Secret
		if ref == nil {
			kind, ref = KindConfigMap, source.ConfigMap
		}
		if ref != nil {
			sources = append(sources, Source{
				Ref: Ref{Kind: kind, Namespace: ref.Namespace, Name: ref.Name}, Items: ref.Items, Optional: ref.Optional,
			})
		}
	}
	return sources
}

func checkLabels(set map[string]string) error {
	return cmp.Or(checkReserved(set), checkLabelSyntax(set))
}

func checkLabelSyntax(set map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(set[key])...)
		if len(problems) > 0 {
			return fmt.Errorf("%s is not a label: %s", parse.Quote(key+"="+set[key]), problems[0])
		}
	}
	return nil
}

func checkAnnotations(set map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if problems := apivalidation.ValidateAnnotations(map[string]string{key: ""}, field.NewPath("key")); len(problems) > 0 {
			return fmt.Errorf("%s is not an annotation key: %s", parse.Quote(key), problems[0].Detail)
		}
	}
	return cmp.Or(checkReserved(set), apivalidation.ValidateAnnotationsSize(set))
}

func checkReserved(set map[string]string) error {
	for key := range set {
		if strings.HasPrefix(key, v1alpha1.Prefix) || key == argocd.SecretTypeLabel || key == corev1.LastAppliedConfigAnnotation {
			return errors.New("berth.dev/*, " + argocd.SecretTypeLabel + " and " + corev1.LastAppliedConfigAnnotation + " cannot be set on a copy")
		}
	}
	return nil
}
