package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func makeHang(k *kit.Kit, namespace string) {
	k.T.Helper()
	k.Patch(kit.NamespaceNamed(namespace), fmt.Sprintf(`metadata: {labels: {%s: "true"}}`, testcluster.HangingLabel))
}

func TestNamespacesWithAHangingWebhookHoldUpNoOther(t *testing.T) {
	const sick = 16
	k, source := arrange(t)
	for i := range sick {
		k.Namespace(fmt.Sprint("sick-", i), testcluster.HangingLabel+"=true")
	}
	k.Namespace("healthy")
	k.Run("--workers=8")
	k.Preview("staying")
	leaving := k.Preview("leaving")
	webhook := k.Hang("CREATE", "secrets")
	from := "sourceNamespace: berth-system, sourceSecretName: pull, "
	everywhere := k.Sync("everywhere", from+`targetSecretName: everywhere, targetNamespaces: ["sick-*", healthy]`)
	k.Eventually(webhook.Waiting).Should(BeNumerically(">", 1))

	k.Rotate(source, "token=two")
	k.AwaitData("staying", "pull", "token=two")
	k.AwaitData("healthy", "everywhere", "token=two")
	k.App("new")
	k.AwaitData("new", "pull", "token=two")
	k.Delete(leaving)
	k.Eventually(k.Live).WithArguments("leaving").Should(BeFalse())
	k.AwaitStatus(k.Sync("elsewhere", from+"targetSecretName: elsewhere, targetNamespaces: [healthy]"), "Synced", 1, 1, 0)
	k.Expect(k.Requests()).NotTo(ContainElement(HaveField("Code", http.StatusInternalServerError)), "all of that happened before the webhook had timed out")
	k.Expect(k.AwaitStatus(everywhere, "CopiesFailed", sick+1, 1, sick)).To(ContainSubstring("webhook that hangs"))
	k.Expect(webhook.Waiting()).To(BeNumerically("<", sick), "the API server is left room for others")

	k.Must(webhook.Remove(k.Ctx))
	k.AwaitStatus(everywhere, "Synced", sick+1, sick+1, 0)
}

func TestAWriteThatHangsWithholdsNoStatusOfAnotherRuleInItsNamespace(t *testing.T) {
	k, _ := arrange(t)
	k.Namespace("sick", testcluster.HangingLabel+"=true")
	const from = "sourceNamespace: berth-system, sourceSecretName: pull, targetNamespaces: [sick], targetSecretName: "
	first := k.Run()
	current := k.Sync("current", from+"current")
	k.AwaitStatus(current, "Synced", 1, 1, 0)
	k.Must(first.Stop())

	webhook := k.Hang("CREATE", "secrets")
	k.Sync("stuck", from+"stuck")
	k.Patch(current, "spec: {excludeNamespaces: [other]}")
	k.Run()
	k.AwaitStatus(current, "Synced", 1, 1, 0)
	k.Expect(webhook.Ended()).To(BeZero())
}

func TestCopiesWhoseDeletionHangsDoNotHoldAnApplicationPastTheTimeout(t *testing.T) {
	k, _ := arrange(t)
	for i := range 6 {
		k.Shared(fmt.Sprint("extra-", i))
	}
	k.Run("--teardown-timeout=3s")
	deleted, kept := k.Preview("deleted"), k.Preview("kept", kit.Annotated("berth.dev/on-delete=keep"))
	awaitCopies(k, 14, "one")
	makeHang(k, "deleted")
	makeHang(k, "kept")
	webhook := k.Hang("DELETE", "secrets")

	k.Close(deleted)
	k.AwaitEvent(deleted, "Warning TeardownTimedOut", "still Terminating")
	k.Close(kept)
	k.ExpectKept("kept")
	k.Must(webhook.Remove(k.Ctx))
	k.AwaitGone(kit.SecretNamed("kept", "pull"))
}

func TestARotationThatHangsMakesWayForTheTeardown(t *testing.T) {
	k, source := arrange(t)
	for i := range 6 {
		k.Sync(fmt.Sprint("extra-", i), fmt.Sprint("sourceNamespace: berth-system, sourceSecretName: pull, targetApplications: {projects: ['*']}, targetSecretName: extra-", i))
	}
	k.Run()
	app := k.Preview("preview")
	awaitCopies(k, 7, "one")
	makeHang(k, "preview")
	webhook := k.Hang("UPDATE", "secrets")
	k.Rotate(source, "token=two")
	k.Eventually(webhook.Waiting).Should(Equal(1))

	k.Close(app)
	k.ExpectNoNamespace("preview")
	k.Expect(webhook.Ended()).To(BeNumerically("<", 7), "it did not wait for each of the copies")
}

func TestTheTimeoutHoldsForAStepThatNeverGetsAnAnswer(t *testing.T) {
	for name, hangs := range map[string]func(*http.Request) bool{
		"the deletion": func(r *http.Request) bool {
			return r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/namespaces/preview")
		},
		"the list of volumes": about("persistentvolumeclaims"),
		"the list of sets":    about("applicationsets"),
	} {
		t.Run(name, func(t *testing.T) {
			k, _ := arrange(t)
			proxy := k.Through()
			k.RunAs(proxy.Identity, "--teardown-timeout=3s")
			app := k.Preview("preview")
			proxy.SetFault(when(hangs, testcluster.Hang))
			k.Close(app)
			k.AwaitEvent(app, "Warning TeardownTimedOut", "did not answer in time")
			k.ExpectKept("preview")
		})
	}
}
