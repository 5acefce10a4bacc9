package rule_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

type spec = v1alpha1.SecretSyncSpec

func fromSpec(s spec) *rule.Rule {
	return rule.FromSecretSync(&v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: "registry"}, Spec: s})
}

func TestASecretSyncsTargetsAddUp(t *testing.T) {
	web := &metav1.LabelSelector{MatchLabels: pairs{"team": "web"}}
	for want, s := range map[string]spec{
		"app:default app:previews": {TargetApplications: &v1alpha1.ApplicationTarget{}},
		"app:default":              {TargetApplications: &v1alpha1.ApplicationTarget{Projects: []string{"def*"}}},
		"prod team-a":              {TargetNamespaceSelector: &metav1.LabelSelector{}},
		"prod":                     {TargetNamespaces: []string{"*"}, ExcludeNamespaces: []string{"team-?"}},
		"":                         {TargetNamespaceSelector: web},
		"app:previews prod team-a": {
			TargetApplications: &v1alpha1.ApplicationTarget{Selector: web}, TargetNamespaces: []string{"prod"},
			TargetNamespaceSelector: &metav1.LabelSelector{MatchLabels: pairs{"env": "dev"}},
		},
	} {
		if r := fromSpec(s); r.Problem != nil || reach(r) != want {
			t.Errorf("got %+v and %+v, want %q", r.Problem, r.Targets, want)
		}
	}
}

func TestASecretSyncsDefaultsAreTheCautiousOnes(t *testing.T) {
	r := fromSpec(spec{SourceNamespace: "platform", SourceSecretName: "pull"})
	if r.ID != "secretsync/registry" || r.Name != "pull" || !r.Reads(rule.Ref{Kind: rule.KindSecret, Namespace: "platform", Name: "pull"}) || r.LastWins || r.DeleteWhenMissing || r.Adopt != rule.AdoptNone || r.Retain {
		t.Errorf("got %+v", r)
	}
	r = fromSpec(spec{
		SourceSecretName: "pull", TargetSecretName: "regcred", AdoptExisting: true,
		OnKeyConflict: v1alpha1.KeyConflictLastWins, OnSourceMissing: v1alpha1.SourceMissingDelete, DeletionPolicy: v1alpha1.DeletionRetain,
	})
	if r.Name != "regcred" || !r.LastWins || !r.DeleteWhenMissing || r.Adopt != rule.AdoptAny || !r.Retain {
		t.Errorf("got %+v", r)
	}
}

func TestWhatTheCRDCannotCheckBreaksTheRule(t *testing.T) {
	noValues := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: metav1.LabelSelectorOpIn}}}
	for text, s := range map[string]spec{
		"targetNamespaceSelector: ":         {TargetNamespaceSelector: noValues},
		"targetApplications.selector: ":     {TargetApplications: &v1alpha1.ApplicationTarget{Selector: &metav1.LabelSelector{MatchLabels: pairs{"a": "b c"}}}},
		"targetApplications.projects: ":     {TargetApplications: &v1alpha1.ApplicationTarget{Projects: []string{" "}}},
		"targetNamespaces: ":                {TargetNamespaces: []string{"team-.*"}},
		"excludeNamespaces: ":               {ExcludeNamespaces: []string{"[a"}},
		"imagePullSecretServiceAccounts: ":  {ImagePullSecretServiceAccounts: []string{"a/b"}},
		"is not a label":                    {TargetLabels: pairs{"a": strings.Repeat("b", 64)}},
		"targetLabels: berth.dev/*":         {TargetLabels: pairs{"argocd.argoproj.io/secret-type": "cluster"}},
		"targetAnnotations: berth.dev/*":    {TargetAnnotations: pairs{v1alpha1.AnnotationRule: "x"}},
		"last-applied-configuration cannot": {TargetAnnotations: pairs{corev1.LastAppliedConfigAnnotation: "{}"}},
		"is not an annotation key":          {TargetAnnotations: pairs{"a b": ""}},
		"larger than limit":                 {TargetAnnotations: pairs{"a": strings.Repeat("b", 256<<10)}},
	} {
		t.Run(text, func(t *testing.T) { wantProblem(t, fromSpec(s), v1alpha1.ReasonInvalidRule, text) })
	}
}

func TestRulesAreSortedByAgeAndThenByID(t *testing.T) {
	rules := []*rule.Rule{{ID: "b", Created: time.Unix(2, 0)}, {ID: "a", Created: time.Unix(2, 0)}, {ID: "c", Created: time.Unix(1, 0)}}
	rule.Sort(rules)
	if got := rules[0].ID + rules[1].ID + rules[2].ID; got != "cab" {
		t.Errorf("order = %s, want cab", got)
	}
}

func TestANamespaceHoldsASourceUnlessThatIsKnownToBeMissing(t *testing.T) {
	r := fromSpec(spec{SourceNamespace: "db", SourceSecretName: "creds"})
	set := rule.Snapshot{Rules: []*rule.Rule{r}}
	if got := set.SourceIn("db"); got != "Secret db/creds, a source of secretsync/registry" || set.SourceIn("other") != "" {
		t.Errorf("before it is read: %q", got)
	}
	r.Resolve(nil)
	if got := set.SourceIn("db"); got != "" {
		t.Errorf("once it is missing: %q", got)
	}
}
