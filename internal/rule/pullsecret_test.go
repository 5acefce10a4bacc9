package rule_test

import (
	"strings"
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

func TestAnAttachedCopyThatTheKubeletIgnoresIsUnusable(t *testing.T) {
	attached := spec{ImagePullSecretServiceAccounts: []string{"default"}}
	for cure, from := range map[string]source{
		"set targetType":      {data: pairs{"token": canary}},
		"list the registries": modernConfig(`{"reg":{"auth":"` + canary + `"}}`),
		"use type":            legacyConfig(one),
	} {
		r := resolve(attached, from)
		wantData(t, r, from.data)
		if r.PullSecretProblem == nil || !strings.Contains(r.PullSecretProblem.Message, cure) || strings.Contains(r.PullSecretProblem.Message, canary) {
			t.Errorf("PullSecretProblem = %+v, want the cure %q", r.PullSecretProblem, cure)
		}
		if unusable := resolve(spec{}, from).PullSecretProblem; unusable != nil {
			t.Errorf("a copy that is not attached: %+v", unusable)
		}
	}
	for _, from := range []source{modernConfig(one), modernConfig("{}"), legacyConfig(`{"reg":{}}`)} {
		if unusable := resolve(attached, from).PullSecretProblem; unusable != nil {
			t.Errorf("a working pull secret: %+v", unusable)
		}
	}
}

func TestOnlyAPullSecretWhoseRuleNamesNoAccountsAttachesByDefault(t *testing.T) {
	for name, test := range map[string]struct {
		accounts []string
		from     source
		want     bool
	}{
		"dockerconfigjson": {nil, modernConfig(one), true},
		"dockercfg":        {nil, legacyConfig(`{"reg":{}}`), true},
		"another type":     {nil, source{data: pairs{"token": canary}}, false},
		"a missing source": {nil, source{}, false},
		"named accounts":   {[]string{"web"}, modernConfig(one), false},
		"none":             {[]string{"none"}, modernConfig(one), false},
	} {
		if got := resolve(spec{ImagePullSecretServiceAccounts: test.accounts}, test.from).AttachesByDefault(); got != test.want {
			t.Errorf("%s: AttachesByDefault() = %t, want %t", name, got, test.want)
		}
	}
}

// withAccounts is each kind of rule, with one text for its ServiceAccounts.
func withAccounts(text string) []*rule.Rule {
	annotated := shared(pairs{v1alpha1.AnnotationServiceAccounts: text})
	return []*rule.Rule{
		rule.FromLabelled(rule.KindSecret, annotated), rule.FromDeckhouse(annotated),
		fromSpec(spec{ImagePullSecretServiceAccounts: strings.Split(text, ",")}),
	}
}

func TestNoneOrABlankTurnsTheDefaultOff(t *testing.T) {
	for _, text := range []string{"none", "None", " NONE\n", "none,", "none, none", "[none]", "[ None ]", "", " "} {
		for _, r := range withAccounts(text) {
			if r.Problem != nil || !r.NoServiceAccounts || r.ServiceAccounts != nil {
				t.Errorf("%s with %q has the accounts %q and the problem %+v", r.ID, text, r.ServiceAccounts, r.Problem)
			}
		}
	}
}

func TestNoneBesideANameIsRefused(t *testing.T) {
	for _, text := range []string{"none, web", "*,None"} {
		for _, r := range withAccounts(text) {
			wantProblem(t, r, v1alpha1.ReasonInvalidRule, "none cannot stand beside other names")
		}
	}
}
