package commands_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/status"
	"github.com/berth-dev/berth/test/kit"
)

func TestStatusExitsOneWhileAnythingIsFailing(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	awaitHealth := func() {
		t.Helper()
		k.Eventually(func() result { return berth(k, "status") }).Should(WithTransform(func(r result) int { return r.code }, BeZero()))
	}
	k.Expect(table(k, 0, "status")).To(row("No rule, and no claimed namespace"))

	share(k, "pull")
	sync := k.Sync("tls", "sourceNamespace: berth-system, sourceSecretName: pull, targetSecretName: tls, targetNamespaces: [team-*]")
	k.Namespace("team-a")
	k.App("pr-42")
	k.Expect(table(k, 1, "status")).To(And(row("secretsync/tls", "tls", "0/1", "0", "Not written yet"), row("5 writes outstanding")), "with no controller")

	k.Run()
	k.Close(k.Preview("pr-41", kit.Annotated("berth.dev/grace-period=2h")))
	awaitHealth()
	k.Expect(table(k, 0, "status")).To(And(
		row("secret/berth-system/pull", "pull", "1/1", "0", "Synced"),
		row("pr-41", `To be deleted in \w+`, "yes", "<none>"),
		row("pr-42", "Claimed", "yes", "argocd/pr-42"),
	))

	t.Run("a quota, which only the controller meets", func(t *testing.T) {
		k := k.For(t)
		k.Namespace("full")
		quota := k.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: full}, spec: {hard: {secrets: "0"}}}`)
		k.Eventually(func() string { return kubectl(k, "get", "quota", "-n", "full") }).Should(ContainSubstring("0/0"))
		k.Patch(sync, "spec: {targetNamespaces: [team-*, full]}")
		labelled := share(k, "labelled", "berth.dev/namespaces=full")
		k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)

		k.Expect(table(k, 1, "status")).To(And(
			row("secretsync/tls", "tls", "1/2", "1", "CopiesFailed"),
			row("secretsync/tls", "full", "QuotaExceeded", ".*ResourceQuota none"),
			row("secret/berth-system/labelled", "labelled", "0/1", "0", "Not written yet"),
		))
		k.Expect(table(k, 0, "explain", "full")).To(row("tls", "secretsync/tls", "Failed", ".*ResourceQuota none"))
		k.Expect(findings(k)).To(ContainElements(
			MatchRegexp("^rules: SecretSync tls: 1 of its 2 copies are failing.*ResourceQuota none"),
			HavePrefix("rules: Secret berth-system/labelled: 1 of its 1 copies are missing"),
		))
		status, code := ask[status.Status](k, "status")
		k.Expect(code).To(Equal(1))
		k.Expect(status.Healthy).To(BeFalse())
		k.Expect(status.Rules).To(ContainElement(And(HaveField("Desired", 2), HaveField("Failures", ConsistOf(HaveField("Namespace", "full"))))))

		k.Delete(labelled)
		k.Patch(sync, "spec: {targetNamespaces: [team-*]}")
		k.Delete(quota)
	})
	awaitHealth()

	broken := share(k, "broken", "berth.dev/namespace-selector=env in (")
	k.Expect(table(k, 1, "status")).To(row("secret/berth-system/broken", "<none>", "InvalidRule", "berth.dev/namespace-selector"))
	k.Delete(broken)
	awaitHealth()

	share(k, "idle", "berth.dev/namespaces=nowhere")
	awaitHealth()
	k.Expect(table(k, 0, "status")).To(row("secret/berth-system/idle", "idle", "0/0", "0", "Ready, but matches no namespace"))
	k.Expect(table(k, 1, "status", "--argocd=false")).To(row("secret/berth-system/pull", "pull", `\S+`, "0", "Needs Argo CD, which is turned off"))

	k.App("system", kit.Into("kube-system"))
	k.Expect(table(k, 1, "status")).To(row("ClaimRefused", "Application argocd/system"))
}

func TestKeepsAndABrakedVolumeAreNoFault(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	controller := k.Run("--leader-elect")
	set := k.Set("previews", "")
	preview := func(name, volumeAnnotations string) *argocd.Application {
		app := k.Preview(name, kit.OwnedBy(set), kit.Finalized(resourcesFinalizer))
		volume(k, name, "1Gi", volumeAnnotations)
		return app
	}
	const mark = "helm.sh/resource-policy: keep"
	kept, braked, foretold := preview("kept", mark), preview("braked", ""), preview("foretold", mark)
	k.Expect(table(k, 0, "explain", "braked")).To(row("It will be deleted when its Application is gone, after a wait of 60m, since .*--brake-period"))
	for _, app := range []*argocd.Application{kept, braked} {
		k.Delete(app)
		k.Strip(app, resourcesFinalizer)
		k.AwaitGone(app)
	}
	now := time.Now().UTC().Format(time.RFC3339)
	k.Patch(foretold, fmt.Sprintf("status: {operationState: {operation: {}, phase: Succeeded, startedAt: %q, finishedAt: %q}}", now, now))
	k.AwaitEvent(foretold, "Warning NamespaceWillBeKept")
	k.Settle(controller)

	k.Expect(table(k, 0, "status")).To(And(
		row("1 namespace is kept"),
		row("braked", `To be deleted in \w+`, "yes"),
		row("NamespaceWillBeKept", "Application argocd/foretold", ".*PersistentVolumeClaim data.*berth.dev/on-delete: force on ApplicationSet previews"),
	))
	status, _ := ask[status.Status](k, "status")
	k.Expect(status.Healthy).To(BeTrue())
	k.Expect(status.Kept).To(ConsistOf(And(
		HaveField("Name", "kept"), HaveField("Owned", true), HaveField("Status", ContainSubstring("PersistentVolumeClaim data")),
	)))
	k.Expect(table(k, 0, "explain", "kept")).To(row("It is kept, since .*force on ApplicationSet previews"))
	k.Expect(table(k, 0, "explain", "foretold")).To(row("It will be kept when its Application is gone"))
	k.Expect(table(k, 0, "explain", "braked")).To(row(`It will be deleted at \S+, since .*--brake-period`))
	k.Expect(findings(k)).To(BeEmpty())

	k.ConfigMap("braked", "late", mark)
	k.Expect(table(k, 0, "explain", "braked")).To(row("It will be kept when its wait ends, since ConfigMap late"))
}
