package rule_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

type pairs = map[string]string

func shared(annotations pairs) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: "berth-system", Name: "pull", Labels: pairs{v1alpha1.LabelShare: "true"}, Annotations: annotations}
}

// reach names the targets of a rule among two namespaces and two Applications.
func reach(r *rule.Rule) string {
	var names []string
	for name, set := range map[string]labels.Set{"team-a": {"env": "dev"}, "prod": {"heritage": "upmeter"}} {
		if r.Targets.SelectsNamespace(name, set) && !r.Targets.Exclude.Match(name) {
			names = append(names, name)
		}
	}
	for project, set := range map[string]labels.Set{"previews": {"team": "web"}, "default": nil} {
		if r.Targets.SelectsApplication(project, set) {
			names = append(names, "app:"+project)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func wantProblem(t *testing.T, r *rule.Rule, reason, text string) {
	t.Helper()
	if r.Problem == nil || r.Problem.Reason != reason || !strings.Contains(r.Problem.Message, text) || r.Content != nil {
		t.Fatalf("problem = %+v, want %s with %q and no content", r.Problem, reason, text)
	}
	if strings.Contains(r.Problem.Message, canary) {
		t.Fatalf("the message quotes a value: %s", r.Problem.Message)
	}
}

func TestNamingAnyTargetReplacesTheDefault(t *testing.T) {
	for _, c := range []struct {
		annotations pairs
		want        string
	}{
		{nil, "app:default app:previews"},
		{pairs{"example.com/note": "x", v1alpha1.AnnotationRule: "left by a clone"}, "app:default app:previews"},
		{pairs{v1alpha1.AnnotationExcludeNamespaces: "prod"}, "app:default app:previews"},
		{pairs{v1alpha1.AnnotationApplicationSelector: "team = web,"}, "app:previews"},
		{pairs{v1alpha1.AnnotationProjects: "Default\r\n"}, "app:default"},
		{pairs{v1alpha1.AnnotationProjects: "default", v1alpha1.AnnotationApplicationSelector: "team=web"}, ""},
		{pairs{v1alpha1.AnnotationNamespaceSelector: "env in (dev,qa)"}, "team-a"},
		{pairs{v1alpha1.AnnotationNamespaces: "*"}, "prod team-a"},
		{pairs{v1alpha1.AnnotationNamespaces: "*", v1alpha1.AnnotationExcludeNamespaces: "team-*"}, "prod"},
		{pairs{v1alpha1.AnnotationNamespaces: "prod", v1alpha1.AnnotationNamespaceSelector: "env", v1alpha1.AnnotationProjects: "pre*"}, "app:previews prod team-a"},
	} {
		if r := rule.FromLabelled(rule.KindSecret, shared(c.annotations)); r.Problem != nil || reach(r) != c.want {
			t.Errorf("%v: got %+v and %+v, want %q", c.annotations, r.Problem, r.Targets, c.want)
		}
	}
}

func TestALabelledSecretIsItsOwnOnlySource(t *testing.T) {
	secret := shared(pairs{v1alpha1.AnnotationTargetName: " RegCred\n", v1alpha1.AnnotationServiceAccounts: "default, ci-*"})
	r := rule.FromLabelled(rule.KindSecret, secret)
	if r.ID != "secret/berth-system/pull" || r.Name != "regcred" || !r.Reads(rule.Ref{Kind: rule.KindSecret, Namespace: "berth-system", Name: "pull"}) || !r.ServiceAccounts.Match("ci-1") ||
		r.Adopt != rule.AdoptNone || len(r.Labels)+len(r.Annotations) > 0 {
		t.Errorf("got %+v", r)
	}
	secret.Labels[v1alpha1.LabelShare] = "No"
	if r := rule.FromLabelled(rule.KindSecret, secret); r != nil {
		t.Errorf("a false label gives %+v", r)
	}
}

func TestAValueThatCannotBeReadBreaksTheRuleAndIsNamed(t *testing.T) {
	for _, c := range []struct{ key, value string }{
		{v1alpha1.AnnotationApplicationSelector, ""}, {v1alpha1.AnnotationProjects, " , "},
		{v1alpha1.AnnotationNamespaceSelector, "\n"}, {v1alpha1.AnnotationNamespaces, ""},
		{v1alpha1.AnnotationNamespaceSelector, "env in dev"}, {v1alpha1.AnnotationNamespaces, "team-.*"},
		{v1alpha1.AnnotationExcludeNamespaces, "a;b"}, {v1alpha1.AnnotationServiceAccounts, "[x"},
		{v1alpha1.AnnotationTargetName, "a_b"}, {v1alpha1.AnnotationTargetName, ""},
		{"berth.dev/namespace", "prod"}, {"Berth.dev/Namespaces", "prod"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := rule.FromLabelled(rule.KindSecret, shared(pairs{c.key: c.value}))
			wantProblem(t, r, v1alpha1.ReasonInvalidRule, c.key+": ")
			if r.Targets != nil {
				t.Errorf("it still has targets: %+v", r.Targets)
			}
		})
	}
	for key, text := range map[string]string{v1alpha1.LabelShare: "is not true or false", v1alpha1.AnnotationNamespaces: "make it an annotation"} {
		secret := shared(nil)
		secret.Labels[key] = "prod"
		wantProblem(t, rule.FromLabelled(rule.KindSecret, secret), v1alpha1.ReasonInvalidRule, text)
	}
}

func TestSecretCopiersSourcesReachWhatTheModuleReached(t *testing.T) {
	for selector, want := range map[string]string{"": "team-a", "env=dev": "team-a", "env=qa": "", "heritage": ""} {
		r := rule.FromDeckhouse(&metav1.ObjectMeta{Annotations: pairs{v1alpha1.AnnotationDeckhouseSelector: selector}})
		if r.Problem != nil || reach(r) != want || r.Adopt != rule.AdoptDeckhouse {
			t.Errorf("%q: got %+v, want %q", selector, r, want)
		}
	}
	r := rule.FromDeckhouse(&metav1.ObjectMeta{Annotations: pairs{v1alpha1.AnnotationDeckhouseSelector: "env in"}})
	wantProblem(t, r, v1alpha1.ReasonInvalidRule, v1alpha1.AnnotationDeckhouseSelector)
}

func FuzzFromSecret(f *testing.F) {
	keys := []string{
		v1alpha1.AnnotationNamespaces, v1alpha1.AnnotationNamespaceSelector, v1alpha1.AnnotationProjects, v1alpha1.AnnotationApplicationSelector,
		v1alpha1.AnnotationExcludeNamespaces, v1alpha1.AnnotationTargetName, v1alpha1.AnnotationServiceAccounts,
	}
	const targetKeys = 4
	for i := range uint8(len(keys)) {
		f.Add("true", i, "team-*,\r\nweb", i+1, "env in (dev, qa)")
		f.Add("Yes", i, "", i+3, "regcred")
	}
	f.Fuzz(func(t *testing.T, share string, first uint8, a string, second uint8, b string) {
		i, j := int(first)%len(keys), int(second)%len(keys)
		secret := shared(pairs{keys[i]: a, keys[j]: b})
		secret.Labels[v1alpha1.LabelShare] = share
		r := rule.FromLabelled(rule.KindSecret, secret)
		if !reflect.DeepEqual(r, rule.FromLabelled(rule.KindSecret, secret)) {
			t.Fatal("two readings differ, which would cause writes without end")
		}
		switch {
		case r == nil:
		case (r.Problem == nil) == (r.Targets == nil):
			t.Fatalf("problem %+v with targets %+v", r.Problem, r.Targets)
		case len(validation.IsDNS1123Subdomain(r.Name)) > 0:
			t.Fatalf("%q is no name for a copy", r.Name)
		case r.Problem != nil:
			if !strings.HasPrefix(r.Problem.Message, v1alpha1.Prefix) {
				t.Fatalf("the message names no key: %s", r.Problem.Message)
			}
		case min(i, j) < targetKeys && reflect.DeepEqual(r.Targets.Applications, &rule.Applications{}):
			t.Fatal("a target is named, and it still goes to every Application")
		}
	})
}
