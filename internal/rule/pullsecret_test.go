package rule_test

import (
	"strings"
	"testing"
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
