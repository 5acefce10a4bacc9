package rule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// noAccounts, in place of the names of ServiceAccounts, puts a copy on none.
const noAccounts = "none"

// IsPullSecret reports whether the kubelet reads a Secret of a type for logins to registries.
func IsPullSecret(secretType corev1.SecretType) bool { return dockerKeys[secretType] != "" }

// WritesPullSecret reports whether the rule has content of a pull secret's type.
func (r *Rule) WritesPullSecret() bool { return r.Content != nil && IsPullSecret(r.Content.Type) }

// AttachesByDefault reports whether the copy goes on every ServiceAccount of a namespace that Berth owns.
func (r *Rule) AttachesByDefault() bool {
	return r.WritesPullSecret() && r.ServiceAccounts == nil && !r.NoServiceAccounts
}

// accounts reads the names of ServiceAccounts. entries is nil if the setting is absent. A blank one means none, and never all.
func (r *fieldReader) accounts(key string, entries []string) (names parse.Patterns, none bool) {
	// A SecretSync's spelling, copied into an annotation, would otherwise be a glob for one letter.
	if strings.EqualFold(strings.Join(parse.List(strings.Join(entries, ",")), ""), "["+noAccounts+"]") {
		return nil, true
	}
	names = r.list(key, parse.Globs, entries)
	if !slices.ContainsFunc(names, func(name string) bool { return name != noAccounts }) {
		return nil, entries != nil
	}
	if slices.Contains(names, noAccounts) {
		r.check(key, errors.New(noAccounts+" cannot stand beside other names; write it alone for no ServiceAccount, or take it out"))
	}
	return names, false
}

func (r *fieldReader) annotatedAccounts(source *metav1.ObjectMeta) (names parse.Patterns, none bool) {
	if text, ok := source.Annotations[v1alpha1.AnnotationServiceAccounts]; ok {
		return r.accounts(v1alpha1.AnnotationServiceAccounts, []string{text})
	}
	return nil, false
}

// checkPullSecret says why the kubelet would ignore the copy that a rule adds to
// ServiceAccounts, or is nil.
func (r *Rule) checkPullSecret() *Problem {
	if r.Content == nil || len(r.ServiceAccounts) == 0 {
		return nil
	}
	problem := r.pullSecretProblem()
	if problem == "" {
		return nil
	}
	setting := "imagePullSecretServiceAccounts"
	if r.Object.Kind == KindSecret {
		setting = v1alpha1.AnnotationServiceAccounts
	}
	return &Problem{
		Reason:  v1alpha1.ReasonInvalidContent,
		Message: fmt.Sprintf("the kubelet ignores Secret %s as a pull secret, because %s, or remove %s", r.Name, problem, setting),
	}
}

// pullSecretProblem says what is wrong and how to fix it, or is empty.
func (r *Rule) pullSecretProblem() string {
	const wanted = corev1.SecretTypeDockerConfigJson
	key := dockerKeys[r.Content.Type]
	if key == "" && r.Object.Kind == KindSecret {
		return fmt.Sprintf("its type is %s; create the source with type %s (kubectl create secret docker-registry)", r.Content.Type, wanted)
	}
	if key == "" {
		return fmt.Sprintf("its type is %s; set targetType: %s and supply the key %s", r.Content.Type, wanted, corev1.DockerConfigJsonKey)
	}
	config, _ := decodeObject(r.Content.Data[key])
	_, hasAuths := decodeObject(config[fieldAuths])
	switch {
	case r.Content.Type == wanted && len(config) > 0 && !hasAuths:
		return fmt.Sprintf("key %s has no %q object; list the registries under it", key, fieldAuths)
	case r.Content.Type != wanted && hasAuths:
		return fmt.Sprintf("key %s has an %q object, which that format lacks; use type %s and key %s",
			key, fieldAuths, wanted, corev1.DockerConfigJsonKey)
	}
	return ""
}
