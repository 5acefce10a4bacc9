package argocd_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
)

func TestPermitNamesTheAccountThatArgoCDImpersonates(t *testing.T) {
	type accounts = []argocd.DestinationServiceAccount
	entry := func(namespace, account string) argocd.DestinationServiceAccount {
		return argocd.DestinationServiceAccount{Server: "*", Namespace: namespace, DefaultServiceAccount: account}
	}
	nobody := argocd.Impersonation{Enabled: true}
	for name, test := range map[string]struct {
		accounts          accounts
		enabled, enforced string
		byFlag            bool
		want              argocd.Impersonation
	}{
		"off":             {accounts: accounts{entry("*", "ci")}},
		"local account":   {accounts: accounts{entry("*", "ci")}, enabled: "true", want: argocd.Impersonation{Enabled: true, Namespace: "pr-1", Name: "ci"}},
		"the first fit":   {accounts: accounts{entry("prod", "a"), entry("pr-*", "ops:b"), entry("*", "c")}, enabled: "true", want: argocd.Impersonation{Enabled: true, Namespace: "ops", Name: "b"}},
		"no entry":        {enabled: "true", want: nobody},
		"a bad pattern":   {accounts: accounts{entry("pr-[", "a"), entry("*", "b")}, enabled: "true", enforced: "false", want: nobody},
		"a bad name":      {accounts: accounts{entry("*", "*")}, enabled: "true", want: nobody},
		"not enforced":    {enabled: "true", enforced: "false"},
		"named by a flag": {accounts: accounts{entry("*", "ci")}, enabled: "true", byFlag: true},
	} {
		s := newScene()
		s.project.DestinationServiceAccounts = test.accounts
		s.Settings = argocd.SettingsFromConfigMap(&corev1.ConfigMap{Data: map[string]string{
			"application.sync.impersonation.enabled": test.enabled, "application.sync.impersonation.enforced": test.enforced,
		}})
		if test.byFlag {
			s.ManageNamespacesFor = []string{"web"}
		}
		if got := s.Permit(&s.app).Impersonation; got != test.want {
			t.Errorf("%s: got %#v, want %#v", name, got, test.want)
		}
	}
}
