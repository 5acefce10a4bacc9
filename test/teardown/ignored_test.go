package teardown_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestAnApplicationThatThisArgoCDDoesNotReconcileStartsNoClaim(t *testing.T) {
	type cause struct{ patch, undo, word string }
	each(t, withDefaults, map[string]cause{
		"skipped": {
			`metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`,
			`metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "false"}}`, "skip-reconcile",
		},
		"second-argocd": {"status: {controllerNamespace: argocd-two}", "status: {controllerNamespace: argocd}", "argocd-two"},
	}, func(k *kit.Kit, name string, c cause) {
		app := k.App(name, kit.Unmanaged)
		k.Patch(app, c.patch)
		k.Patch(app, `metadata: {labels: {berth.dev/managed: "true"}}`)
		k.AwaitEvent(app, "Warning ClaimRefused", c.word)
		k.Expect(k.Finalizers(app)).To(BeEmpty())
		k.ExpectNoNamespace(name)

		k.Patch(app, c.undo)
		k.AwaitData(name, pull, "token=one")

		// A claim that has started goes on.
		k.Patch(app, c.patch)
		expectServed(k, name)
		k.Close(app)
		k.ExpectNoNamespace(name)
	})
}

// No other test on this cluster has an Application outside argocd.
func TestAnApplicationOutsideApplicationNamespacesStartsNoClaim(t *testing.T) {
	k := withShortTimeout(t)
	k.HubNamespace("apps-listed")
	k.HubNamespace("apps-unlisted")
	earlier := seeded(k, "listed-never", kit.StoredIn("apps-unlisted"))
	params := k.Apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cmd-params-cm, namespace: argocd}
data: {application.namespaces: "team-a, apps-l*"}`)
	// Watches of two kinds have no order, so an Application that comes right after may still get its claim.
	var refused *argocd.Application
	tries := 0
	k.Eventually(func() []string {
		tries++
		refused = k.App(fmt.Sprint("listed-later-", tries), kit.StoredIn("apps-unlisted"))
		k.Eventually(k.Events).WithArguments(refused).ShouldNot(BeEmpty())
		return k.Events(refused)
	}).WithPolling(time.Second).Should(ContainElement(MatchRegexp(`^Warning ClaimRefused: .*application\.namespaces`)))
	seeded(k, "listed-at-once", kit.StoredIn("apps-listed"))
	seeded(k, "listed-always")
	k.ExpectNoNamespace(refused.Name)
	expectServed(k, "listed-never")
	k.Expect(k.Finalizers(earlier)).To(ConsistOf(finalizer))

	k.Patch(params, `data: {application.namespaces: "apps-*"}`)
	k.AwaitClaim(refused)
}
