package commands_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/test/kit"
)

func TestExplainAnswersADeveloperWithRightsInOneNamespace(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.Namespace("mine")
	k.Secret("mine", "mine-taken", "mine=yes")
	share(k, "mine-pull", "berth.dev/namespaces=mine", "berth.dev/image-pull-secret-service-accounts=default")
	share(k, "mine-taken", "berth.dev/namespaces=mine")
	k.Preview("mine", kit.Annotated("berth.dev/grace-period=3h"))
	volume(k, "mine", "5Gi", "")

	as := func(role string) string {
		id, err := k.ServiceAccount(k.Ctx, "mine", role)
		k.Must(err)
		kubectl(k, "create", "rolebinding", role, "-n", "mine", "--clusterrole="+role, "--serviceaccount=mine:"+role)
		return "--kubeconfig=" + id.Kubeconfig
	}
	viewer, editor := as("view"), as("edit")
	explained := func(user string) string { return berth(k, "explain", "mine", user).stdout }
	forBoth := And(
		row("It will be deleted when Application argocd/mine is deleted, after a wait of 3h"),
		row("data", "5Gi", "Its data is lost"),
		row("mine-taken", `\S+`, "Failed", ".*Berth did not make it"),
		row("Not seen: the rules and the Applications"),
	)
	k.Eventually(explained).WithArguments(viewer).Should(And(forBoth, row("mine-pull", "<unknown>", "Present"), row("Not seen: its Secrets")))
	k.Eventually(explained).WithArguments(editor).Should(And(forBoth, row("mine-pull", "secret/berth-system/mine-pull", "Present")))

	explanation, code := ask[explain.Explanation](k, "explain", "mine", viewer)
	k.Expect(code).To(BeZero())
	k.Expect(explanation.FromInside).To(BeTrue())
	k.Eventually(func() string { return kubectl(k, "get", "events", "-n", "mine") }).Should(MatchRegexp(`Claimed +namespace/mine`))
}

func TestAHookThatNeverEndsShowsEverywhere(t *testing.T) {
	t.Parallel()
	const hook, waitsFor = "post-delete-finalizer.argocd.argoproj.io", "its PostDelete hooks to finish"
	k := kit.New(t, kit.Argo3)
	controller := k.Run("--teardown-timeout=2s")
	app := k.Preview("hooked", kit.Finalized(hook))
	k.Delete(app)

	k.AwaitEvent(app, "Warning TeardownWaiting", waitsFor)
	k.Expect(table(k, 0, "explain", "hooked")).To(row(`The teardown of Application argocd/hooked has been waiting since \S+ \(\w+\) for ` + waitsFor))
	k.Expect(table(k, 1, "status", "--teardown-timeout=2s")).To(row("hooked", `Has waited \w+ for `+waitsFor))
	metric := func(name string) float64 { return k.Scrape(controller).Sum(name) }
	k.Expect(metric("berth_waiting_teardowns")).To(Equal(1.0))
	k.Expect(metric("berth_longest_teardown_wait_seconds")).To(BeNumerically(">=", 2))
	k.Eventually(func() string { return k.FetchNamespace("hooked").Annotations["berth.dev/status"] }).Should(ContainSubstring(waitsFor))

	k.Strip(app, hook)
	k.AwaitGone(app)
	k.Eventually(metric).WithArguments("berth_waiting_teardowns").Should(BeZero())
}

func TestExplainLeadsWithTheOutcomeOnceAllApplicationsHaveGone(t *testing.T) {
	t.Parallel()
	k := running(t)
	web, worker := k.Preview("both"), k.Preview("both-worker", kit.Into("both"))
	k.Expect(table(k, 0, "explain", "both")).To(And(
		row("It will be deleted when all 2 of its Applications are gone"),
		row("argocd/both", "Claimed", "Stays for the others"), row("argocd/both-worker", "Claimed", "Stays for the others"),
	))
	k.Delete(web)
	k.Close(worker)
	k.AwaitGone(kit.NamespaceNamed("both"))
}

func TestExplainSaysWhyANamespaceWasKeptOrIsStuck(t *testing.T) {
	t.Parallel()
	k := running(t)
	kept := k.Preview("was-kept")
	volume(k, "was-kept", "100Gi", "helm.sh/resource-policy: keep")
	k.Close(kept)
	k.Expect(table(k, 0, "explain", "was-kept")).To(And(row("It is kept, since .*PersistentVolumeClaim data"), row("data", "100Gi", ".*asks to keep")))

	stuck := k.Preview("is-stuck")
	blocker := k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: blocker, namespace: is-stuck, finalizers: [example.com/hold]}}")
	k.Delete(stuck)
	k.Eventually(func() string { return berth(k, "explain", "is-stuck").stdout }).Should(row("It has been Terminating since .* What blocks it: .*example.com/hold"))
	k.Expect(berth(k, "status").stdout).To(row("is-stuck", "Terminating, but blocked"))
	k.Strip(blocker, "example.com/hold")
}

func TestExplainGivesTheOneCauseOfAMissingCopy(t *testing.T) {
	t.Parallel()
	k := running(t)
	share(k, "cause-project", "berth.dev/projects=cause")
	share(k, "cause-labels", "berth.dev/application-selector=team=cause")
	share(k, "cause-selector", "berth.dev/namespace-selector=team=cause")
	k.Preview("cause")
	k.Namespace("cause-unlabelled")
	k.App("cause-unlabelled", kit.Unmanaged, kit.Labelled("team=cause"))

	missing := func(name, cause string) OmegaMatcher { return row(name, `\S+`, "Not for this namespace", cause+"$") }
	k.Expect(table(k, 0, "explain", "cause", "--all")).To(And(
		missing("cause-project", `Application argocd/cause is in AppProject "default", and the rule is only for "cause"`),
		missing("cause-labels", `Application argocd/cause has labels that do not match "team=cause"`),
		missing("cause-selector", `.*its labels do not match "team=cause"`),
	))
	// That rule nearly matches, so it needs no --all.
	k.Expect(table(k, 0, "explain", "cause-unlabelled")).To(missing("cause-labels", "Application argocd/cause-unlabelled is not labelled berth.dev/managed=true"))
}
