package commands_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/test/kit"
)

func TestExplainSaysWhichSecretsANamespaceGetsAndWhy(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("why")
	k.Secret("why", "why-taken", "mine=yes")
	share(k, "why-pull", "berth.dev/application-selector=team=why")
	share(k, "why-taken", "berth.dev/namespaces=why")
	share(k, "why-excluded", "berth.dev/namespaces=why*", "berth.dev/exclude-namespaces=why")
	share(k, "why-elsewhere", "berth.dev/namespaces=nowhere")
	k.Sync("why-late", "sourceNamespace: berth-system, sourceSecretName: why-late, targetNamespaces: [why]")
	retained := k.Sync("why-left", "sourceNamespace: berth-system, sourceSecretName: why-pull, targetSecretName: why-left, targetNamespaces: [why], deletionPolicy: Retain")
	k.Preview("why", kit.Labelled("team=why"))
	awaitCopy(k, "why", "why-pull")
	awaitCopy(k, "why", "why-left")
	k.Delete(retained)

	k.Expect(table(k, 0, "explain", "namespace/why")).To(And(
		row("Namespace why: Active, owned by Berth$"),
		row("why-pull", "secret/berth-system/why-pull", "Synced", "the rule selects an Application that claims the namespace"),
		row("why-taken", "secret/berth-system/why-taken", "Failed", "Secret why-taken exists and Berth did not make it"),
		row("why-late", "secretsync/why-late", "Rule is broken", "Secret berth-system/why-late does not exist"),
		row("why-left", "secretsync/why-left", "No longer updated"),
		row("why-excluded", "secret/berth-system/why-excluded", "Not for this namespace", "the rule excludes the namespace"),
		Not(ContainSubstring("why-elsewhere")), row(`It is not selected by \d+ other rules?; --all`),
		row("argocd/why", "Claimed", "Deleted"),
	))
	k.Expect(table(k, 0, "explain", "why", "--all")).To(
		row("why-elsewhere", "secret/berth-system/why-elsewhere", "Not for this namespace", `the rule does not select the namespace: its name is not among "nowhere"`))
}

func TestExplainForetellsWhatADeletionDoes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, outcome, reason string
		options               []kit.AppOption
		arrange               func(k *kit.Kit, namespace string)
	}{
		{name: "plain", outcome: "Deleted"},
		{name: "keep", outcome: "Kept", reason: "on-delete is keep", options: []kit.AppOption{kit.Annotated("berth.dev/on-delete=keep")}},
		{name: "grace", outcome: "Scheduled", reason: "after a wait of 120m, since it has a grace period", options: []kit.AppOption{kit.Annotated("berth.dev/grace-period=2h")}},
		{name: "shared", outcome: "Kept", reason: "stays for Application argocd/fate-shared-too", arrange: func(k *kit.Kit, namespace string) {
			k.Preview(namespace+"-too", kit.Into(namespace))
		}},
		{name: "used", outcome: "Scheduled", reason: "will still be in use", arrange: func(k *kit.Kit, namespace string) {
			k.App(namespace+"-too", kit.Into(namespace), kit.Unmanaged)
		}},
		{name: "volume", outcome: "Kept", reason: "PersistentVolumeClaim data", arrange: func(k *kit.Kit, namespace string) {
			volume(k, namespace, "1Gi", "helm.sh/resource-policy: keep")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			k, name := running(t), "fate-"+c.name
			app := k.Preview(name, c.options...)
			if c.arrange != nil {
				c.arrange(k, name)
			}

			explanation, _ := ask[explain.Explanation](k, "explain", name)
			k.Expect(explanation.Applications[0]).To(And(
				HaveField("Name", name), HaveField("Claim", "Claimed"), HaveField("OnDelete", c.outcome), HaveField("Reason", ContainSubstring(c.reason))))

			k.Close(app)
			k.Expect(k.Live(name)).To(Equal(c.outcome != "Deleted"))
			if c.outcome == "Scheduled" {
				k.Expect(table(k, 0, "explain", name)).To(And(row("Namespace "+name+": Active, owned by Berth"), row("It .*will be deleted ")))
			}
		})
	}
}

func TestExplainTellsWhyAnApplicationHasNoClaim(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.App("astray", kit.InProject("no-such-project"))
	k.App("astray-unmanaged", kit.Into("astray"), kit.Unmanaged)

	k.Expect(table(k, 0, "explain", "astray")).To(And(
		row("Namespace astray: Missing$"),
		row("argocd/astray", "Refused", "Not affected"),
		row("argocd/astray-unmanaged", "None", "Not affected"),
		row("ClaimRefused", "Application argocd/astray", `.*AppProject "no-such-project" does not exist`),
	))
	expectError(k, berth(k, "explain", "unheard-of"), "namespace unheard-of does not exist")
}
