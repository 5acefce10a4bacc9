package teardown_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestCopiesGoThenTheNamespaceThenTheFinalizer(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		app := seeded(k, "life")
		k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))
		ns := kit.NamespaceNamed("life")
		k.Exists(ns)
		k.Expect(ns.Labels).To(HaveKeyWithValue("berth.dev/claimed", "true"))
		k.Expect(ns.Finalizers).To(BeEmpty())
		k.AwaitEvent(app, "Normal Claimed", "It will be deleted", "berth.dev/on-delete=keep")
		k.AwaitEvent(ns, "Normal Claimed", "argocd/life")
		described, err := k.Kubectl(k.Ctx, "describe", "application", "-n", "argocd", "life")
		k.Expect(described, err).To(MatchRegexp(`Normal\s+Claimed\s+\S+\s+berth\s`))

		k.Close(app)

		k.ExpectNoNamespace("life")
		k.AwaitEvent(app, "Normal DeletingNamespace")
		k.AwaitEvent(ns, "Normal DeletingNamespace", "argocd/life")
		k.AwaitEvent(app, "Normal NamespaceDeleted")
		var writes []string
		for _, r := range k.Requests() {
			if r.IsWrite() && r.Code < 300 && r.Resource != "events" && (r.Name == "life" || r.Namespace == "life") {
				writes = append(writes, kit.Describe(r))
			}
		}
		k.Expect(writes).To(HaveLen(7))
		slices.Sort(writes[2:4]) // Seeding and the lifecycle make these two side by side.
		k.Expect(writes).To(Equal([]string{
			"patch applications argocd/life", "create namespaces life", "create secrets life/pull", "patch namespaces life",
			"delete secrets life/pull", "delete namespaces life", "patch applications argocd/life",
		}))
		metrics := k.Scrape(k.Controller)
		k.Expect(metrics.Sum("berth_teardowns_total", `outcome="deleted"`)).To(BeNumerically(">=", 1))
		k.Eventually(func() float64 { return k.Scrape(k.Controller).Sum("berth_teardown_duration_seconds_count") }).Should(BeNumerically(">=", 1))
	})
}

func TestBerthWaitsForEachOfArgoCDsFinalizers(t *testing.T) {
	k := withDefaults(t)
	argos := []string{resourcesFinalizer + "/background", "post-delete-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io/cleanup"}
	app := seeded(k, "hooks", kit.Finalized(argos...), kit.Finalized("example.com/other"))
	k.Delete(app)
	for _, f := range argos {
		// A copy that is repaired shows that Berth has made a pass, and still serves the hooks.
		k.Delete(kit.SecretNamed("hooks", pull))
		k.AwaitData("hooks", pull, "token=one")
		k.ExpectKept("hooks")
		k.Strip(app, f)
	}
	k.Eventually(k.Finalizers).WithArguments(app).Should(ConsistOf("example.com/other"))
	k.ExpectNoNamespace("hooks")
}

func TestBerthWaitsForARunningOperation(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		app := seeded(k, "syncing")
		k.Patch(app, "operation: {sync: {}}")
		k.Delete(app)
		k.Delete(kit.SecretNamed("syncing", pull))
		k.AwaitData("syncing", pull, "token=one")
		k.ExpectKept("syncing")

		k.Patch(app, "operation: null")
		k.AwaitGone(app)
		k.ExpectNoNamespace("syncing")
	})
}

func TestAFieldThatBerthDoesNotKnowSurvivesItsPatches(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		k.Apply(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: fields, namespace: argocd, annotations: {example.com/note: kept}, finalizers: [example.com/other]}
spec:
  project: default
  destination: {server: "` + k.DestinationServer() + `", namespace: fields}
  source: {repoURL: "https://git.example/app", path: web, helm: {valuesObject: {a: {b: 1}}}}
  syncPolicy: {automated: {prune: true}}
status: {health: {status: Healthy}}`)
		rest := func() (string, error) {
			return k.Kubectl(k.Ctx, "get", "application", "-n", "argocd", "fields", "-o", "jsonpath={.spec}{.status}{.metadata.annotations}")
		}
		before, err := rest()
		k.Expect(before, err).To(ContainSubstring("valuesObject"))

		app := &argocd.Application{}
		app.Namespace, app.Name = "argocd", "fields"
		k.Patch(app, `metadata: {labels: {berth.dev/managed: "true"}}`)
		k.AwaitClaim(app)
		k.Expect(rest()).To(Equal(before))

		k.Delete(app)
		k.Eventually(k.Finalizers).WithArguments(app).Should(ConsistOf("example.com/other"))
		k.Expect(rest()).To(Equal(before))
	})
}

func TestAPreviewThatIsReopenedGetsAFreshNamespace(t *testing.T) {
	k := withDefaults(t)
	first := seeded(k, "reopened-1", kit.Into("reopened"))
	old, hold := k.Record("reopened").UID, blocker(k, "reopened")
	k.Delete(first)
	k.Eventually(k.Live).WithArguments("reopened").Should(BeFalse())

	second := k.App("reopened-2", kit.Into("reopened"))
	k.AwaitEvent(second, "Warning ClaimWaiting", "Terminating")
	k.Strip(hold, "example.com/hold")

	k.AwaitClaim(second)
	k.AwaitGone(first)
	k.AwaitData("reopened", pull, "token=one")
	k.Expect(k.Record("reopened").UID).NotTo(Equal(old))
	k.ExpectKept("reopened")
}

func TestNamespaceCleanersLabelAndFinalizerAreHonoured(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "handover", kit.Unmanaged, kit.Labelled("namespace-cleaner.homi.run/managed=true"), kit.Finalized("namespace-cleaner.homi.run/finalizer"))
	k.Expect(k.Finalizers(app)).To(ConsistOf("namespace-cleaner.homi.run/finalizer", finalizer))
	k.Close(app)
	k.ExpectNoNamespace("handover")
}

func TestAFinalizerOnAnUnlabelledApplicationIsReleased(t *testing.T) {
	k := withDefaults(t)
	k.Namespace("stray")
	k.Close(k.App("stray", kit.Unmanaged, kit.Finalized(finalizer)))
	k.ExpectKept("stray")
	k.Expect(slices.ContainsFunc(k.Writes(), func(w string) bool { return strings.HasSuffix(w, "namespaces stray") })).To(BeFalse())
}
