package commands_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/test/kit"
)

// requests gives each action's requests as the audit log has them.
var requests = map[string][]string{
	"add finalizer":          {"patch applications"},
	"release finalizer":      {"patch applications"},
	"create namespace":       {"create namespaces"},
	"write record":           {"patch namespaces"},
	"delete namespace":       {"delete namespaces"},
	"create copy":            {"create secrets"},
	"update copy":            {"update secrets"},
	"replace copy":           {"delete secrets", "create secrets"},
	"retain copy":            {"patch secrets"},
	"delete copy":            {"delete secrets"},
	"set pull secrets":       {"patch serviceaccounts"},
	"write namespace status": {"patch namespaces"},
	"write source history":   {"create configmaps"},
	"write status":           {"update secretsyncs/status"},
}

func TestPlanListsExactlyTheWritesThatTheControllerThenMakes(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	seen := map[string]bool{}
	round := func() {
		t.Helper()
		for _, write := range expectPlanComesTrue(k).Writes {
			seen[write.Action] = true
		}
	}

	pull := share(k, "pull", "berth.dev/image-pull-secret-service-accounts=default")
	k.Namespace("platform")
	tls := k.Secret("platform", "tls", "token="+canary)
	const fromTLS = "sourceNamespace: platform, sourceSecretName: tls, targetNamespaces: [team-*], targetSecretName: "
	k.Sync("tls", fromTLS+"tls")
	typed, dropped, retained := k.Sync("typed", fromTLS+"typed"), k.Sync("dropped", fromTLS+"dropped"), k.Sync("retained", fromTLS+"retained")
	k.Namespace("team-a")
	k.Namespace("team-b")
	k.Secret("team-b", "tls", "mine=yes")
	k.Namespace("existing")
	k.Eventually(k.Exists).WithArguments(&corev1.ServiceAccount{ObjectMeta: kit.SecretNamed("existing", "default").ObjectMeta}).Should(BeTrue())
	k.App("existing")
	closed, moved, kept := k.App("closed"), k.App("moved"), k.App("kept", kit.Annotated("berth.dev/on-delete=keep"))
	k.App("generated", kit.OwnedBy(k.Set("previews", "")))
	k.App("refused", kit.Into("kube-system"))
	k.App("unmanaged", kit.Unmanaged)

	k.Expect(table(k, 0, "plan")).To(And(
		row("create namespace", "Namespace closed", "Application argocd/closed claims it"),
		row("ClaimRefused", "Application argocd/refused", "Berth leaves the destination alone"),
		row("CopiesFailed", "SecretSync tls", "In namespace team-b"),
	))
	expectDryRunWritesNothing(k)
	round()

	k.Rotate(pull, "token="+canary, "more=yes")
	k.Patch(typed, "spec: {targetType: example.com/other}")
	k.Delete(dropped)
	k.Delete(closed)
	k.Delete(kept)
	k.Patch(moved, "spec: {destination: {namespace: kube-public}}")
	expectDryRunWritesNothing(k)
	round()

	k.Patch(retained, "spec: {deletionPolicy: Retain}")
	k.Delete(tls)
	k.Patch(kit.NamespaceNamed("generated"), "metadata: {annotations: {berth.dev/on-delete: keep}}")
	round()

	for action := range requests {
		k.Expect(seen).To(HaveKey(action))
	}
}

func expectPlanComesTrue(k *kit.Kit) plan.Plan {
	k.T.Helper()
	report, _ := ask[plan.Plan](k, "plan")
	var planned []string
	for _, write := range report.Writes {
		k.Expect(requests).To(HaveKey(write.Action))
		for _, request := range requests[write.Action] {
			planned = append(planned, request+" "+strings.TrimPrefix(write.Object.Namespace+"/"+write.Object.Name, "/"))
		}
	}

	before := len(k.Requests())
	controller := k.Run()
	k.Eventually(func() string { return berth(k, "plan").stdout }).Should(ContainSubstring("Berth has nothing to write."))
	// A teardown goes on once its namespace is gone.
	k.Eventually(func() string { return kubectl(k, "get", "namespaces") }).ShouldNot(ContainSubstring("Terminating"))
	k.Settle(controller)
	k.Must(controller.Stop())
	var made []string
	for _, r := range k.Requests()[before:] {
		// A status can be written twice, as its counts grow.
		again := r.Subresource == "status" && slices.Contains(made, kit.Describe(r))
		if r.IsWrite() && r.Code < 300 && r.Resource != "events" && !r.WritesConditions() && !again {
			made = append(made, kit.Describe(r))
		}
	}
	k.Expect(made).To(ConsistOf(planned))
	return report
}

func expectDryRunWritesNothing(k *kit.Kit) {
	k.T.Helper()
	before := len(k.Requests())
	controller := k.Run("--dry-run", "--leader-elect")
	k.Settle(controller)
	k.Must(controller.Stop())
	k.Expect(controller.Output()).To(And(ContainSubstring("copy"), ContainSubstring("finalizer"), Not(ContainSubstring(canary))))
	for _, r := range k.Requests()[before:] {
		k.Expect(r.Verb).To(BeElementOf("get", "list", "watch"), kit.Describe(r))
	}
}
