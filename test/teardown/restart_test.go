package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestARestartLosesNothingThatKeepsANamespace(t *testing.T) {
	k := withOwnCluster(t)
	first := k.Run()
	live, closed, replaced := seeded(k, "live"), seeded(k, "closed"), seeded(k, "replaced")
	marked, orphaned, plain := seeded(k, "marked"), seeded(k, "orphaned", kit.Finalized(resourcesFinalizer)), seeded(k, "plain")
	customResource(k, "Database", "marked", deleteFalse)
	rollout, _ := customResource(k, "Rollout", "orphaned", "")
	k.Deployed(orphaned, rollout)
	k.ConfigMap("plain", "settings", "")
	braked := generateWithVolumes(k, k.Set("braked", ""), 3)
	closeTogether(k, braked)
	brakedNamespaces := func(c *kit.Controller) func() float64 {
		return func() float64 { return k.Scrape(c).Sum("berth_braked_namespaces") }
	}
	k.Eventually(brakedNamespaces(first)).Should(BeEquivalentTo(3))
	k.Must(first.Stop())

	t.Run("with an --argocd-namespace that does not exist", func(t *testing.T) {
		k := k.For(t)
		k.Delete(closed)
		earlier := len(k.Requests())
		// Run would wait for a remote cluster, whose Secret this controller cannot find.
		c := k.Launch(k.Berth, "--argocd-namespace=argo-cd", "--settle=0")
		k.Eventually(c.Ready).Should(Succeed())
		k.AwaitEvent(live, "Warning ClaimSuspended", "argo-cd")
		k.Settle(c)
		k.Must(c.Stop())
		for _, request := range k.Requests()[earlier:] {
			// Berth may show its Warning as a condition, and store that it cannot find the remote cluster's Secret.
			isReport := request.WritesConditions() || kit.Remote() && request.Name == "berth-clusters"
			if request.IsWrite() && !isReport {
				k.Expect(request.Resource).To(BeElementOf("events", "leases"), kit.Describe(request))
			}
		}
	})

	k.ReplaceNamespace("replaced")
	for _, vanished := range []*argocd.Application{marked, plain} {
		k.Strip(vanished, finalizer)
		k.Close(vanished)
	}
	k.Strip(orphaned, resourcesFinalizer)
	k.Delete(orphaned)
	second := k.Run("--settle=1s")

	t.Run("with the right one again", func(t *testing.T) {
		k := k.For(t)
		k.Close(live)
		k.AwaitGone(closed)
		k.ExpectNoNamespace("live")
		k.ExpectNoNamespace("closed")
	})

	t.Run("after an Application has vanished", func(t *testing.T) {
		k := k.For(t)
		k.AwaitEvent(marked, "Normal NamespaceKept", "Database main")
		k.ExpectKept("marked")
		k.AwaitGone(kit.NamespaceNamed("plain"))
	})

	t.Run("after a non-cascading delete", func(t *testing.T) {
		k := k.For(t)
		k.AwaitEvent(orphaned, "Normal NamespaceKept", "Rollout/main")
		k.ExpectKept("orphaned")
	})

	t.Run("after the loss of a record", func(t *testing.T) {
		k := k.For(t)
		k.AwaitEvent(k.FetchNamespace("replaced"), "Warning RecordIgnored")
		k.AwaitClaim(replaced)
		k.Close(replaced)
		k.ExpectKept("replaced")
	})

	t.Run("under the brake", func(t *testing.T) {
		k := k.For(t)
		for _, app := range braked {
			k.ExpectKept(app.Name)
		}
		k.Eventually(brakedNamespaces(second)).Should(BeEquivalentTo(3))
		k.Expect(k.Scrape(second).Sum("berth_emptied_applicationsets")).To(BeEquivalentTo(1))
		generate(k, k.Set("braked", ""), 3)
		k.Eventually(brakedNamespaces(second)).Should(BeZero())
		k.Expect(k.Scrape(second).Sum("berth_emptied_applicationsets")).To(BeZero())
	})
}
