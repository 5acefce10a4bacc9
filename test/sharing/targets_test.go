package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestTargetsAddUpAndExclusionsWin(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	namespaces(k, "sum")
	for _, name := range []string{"sum-team-1", "sum-team-audit", "my-sum-team-2"} {
		k.Namespace(name)
	}
	k.Namespace("sum-team-tenant", "berth.dev/isolated=true")
	k.Project("sum", "{}")
	k.Preview("sum-app", kit.InProject("sum"), kit.Labelled("team=web"))
	k.Preview("sum-other-team", kit.InProject("sum"), kit.Labelled("team=db"))
	k.Preview("sum-other-project", kit.Labelled("team=web"))
	k.Namespace("sum-unmanaged")
	k.App("sum-unmanaged", kit.InProject("sum"), kit.Labelled("team=web"), kit.Unmanaged)
	k.Secret("sum-src", "sum", "token=one")

	sync := k.Sync("sum", from("sum")+`, targetNamespaces: ["sum-team-*"], excludeNamespaces: ["*-audit", sum-b],
targetApplications: {selector: {matchLabels: {team: web}}, projects: [sum]}`)
	k.AwaitStatus(sync, "Synced", 3, 3, 0)
	k.Expect(sync.Status.SyncedNamespaces).To(Equal([]string{k.Qualified("sum-a"), k.Qualified("sum-app"), k.Qualified("sum-team-1")}))

	// The same rule, as a person would type it on Windows.
	source := k.Shared("sum-typed",
		"berth.dev/namespace-selector= test IN (sum, other,) ,\r\n", "berth.dev/namespaces=Sum-Team-*,\r\n",
		"berth.dev/exclude-namespaces=*-audit\r\n  sum-b\r\n", "berth.dev/application-selector=team = web", "berth.dev/projects= sum, ")
	k.AwaitEvent(source, "Normal Synced", "3 in all")
	for _, name := range []string{"sum-a", "sum-app", "sum-team-1"} {
		k.ExpectData(name, "sum-typed", "token=one")
	}
}

func TestNamingATargetReplacesTheDefault(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	namespaces(k, "named")
	k.Preview("named-app")
	source := k.Shared("named")
	secret := k.AwaitData("named-app", "named", "token=one")
	k.ExpectNoSecret("named-a", "named")

	k.Patch(source, "metadata: {annotations: {berth.dev/namespaces: named-a}}")
	k.AwaitData("named-a", "named", "token=one")
	k.AwaitGone(secret)
}

func TestAnEmptySelectorIsEveryNamespaceButTheSources(t *testing.T) {
	k := withOwnCluster(t, "all")
	source := k.Secret("all-src", "all", "token=one")
	k.Run()
	sync := k.Sync("all", "sourceNamespace: all-src, sourceSecretName: all, targetNamespaces: ['*']")
	k.AwaitStatus(sync, "Synced", 7, 7, 0)
	k.Expect(sync.Status.SyncedNamespaces).To(ContainElements(k.Qualified("default"), k.Qualified("kube-system"), k.Qualified("berth-system"), k.Qualified("all-a")))
	k.Expect(k.AwaitData("all-src", "all", "token=one").ResourceVersion).To(Equal(source.ResourceVersion))
}

func TestABrokenAnnotationLeavesTheCopiesAndSaysWhy(t *testing.T) {
	k := arrange(t, "typo")
	source := k.Shared("typo", "berth.dev/namespaces=typo-a")
	k.AwaitData("typo-a", "typo", "token=one")
	for annotation, words := range map[string][]string{
		"berth.dev/namespaces= ,":                 {"berth.dev/namespaces", "blank", "team-*"},
		"berth.dev/namespaces=typo-.*":            {"berth.dev/namespaces", "regular expression"},
		"berth.dev/namespace-selector=env in dev": {"berth.dev/namespace-selector", `"env in dev"`, "env in (dev,qa)"},
		"berth.dev/namespace=typo-b":              {"berth.dev/namespace:", "no such annotation"},
		"berth.dev/target-name=a\x1b[31mb":        {"berth.dev/target-name", `a\x1b[31mb`},
	} {
		k.Change(source, func() { source.Annotations, source.StringData = k.RuleAnnotations(annotation), kit.Pairs("token=two") })
		k.AwaitEvent(source, "Warning InvalidRule", words...)
		k.ExpectData("typo-a", "typo", "token=one")
		k.ExpectNoSecret("typo-b", "typo")
	}
}

func TestTheShareLabelElsewhereSharesNothing(t *testing.T) {
	k := arrange(t, "tenant")
	secret := k.SharedFrom("tenant-src", "tenant", "berth.dev/namespaces=*")
	k.AwaitEvent(secret, "Warning ShareIgnored", "berth-system")
	k.ExpectNoSecret("tenant-a", "tenant")
	k.Expect(string(k.Scrape(k.Controller))).NotTo(ContainSubstring("tenant-src"))
}
