package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// withMetadata opens a preview whose managedNamespaceMetadata is there from the start of its claim.
func withMetadata(k *kit.Kit, name, metadata string, options ...kit.AppOption) *argocd.Application {
	k.T.Helper()
	app := k.App(name, append(options, kit.Unmanaged)...)
	k.Patch(app, `
metadata: {labels: {berth.dev/managed: "true"}}
spec: {syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: `+metadata+`}}`)
	k.AwaitClaim(app)
	return app
}

// syncNamespace applies a Namespace's labels as Argo CD does for managedNamespaceMetadata.
func syncNamespace(k *kit.Kit, name string, labels ...string) {
	k.T.Helper()
	k.Must(k.Client.Apply(k.Ctx, corev1apply.Namespace(name).WithLabels(kit.Pairs(labels...)), kit.ArgoCDManager, client.ForceOwnership))
}

func TestANamespaceIsBornWithItsManagedMetadata(t *testing.T) {
	k := withDefaults(t)
	k.Deny("born", "CREATE", "namespaces", "object.metadata.name == 'born' && !('tenant' in object.metadata.labels)", "'name the tenant'")
	k.Eventually(func() error { return k.Client.Create(k.Ctx, kit.NamespaceNamed("born"), client.DryRunAll) }).
		Should(MatchError(ContainSubstring("name the tenant")))

	app := withMetadata(k, "born", "{labels: {tenant: shop, tier: gold}, annotations: {example.com/owner: ann}}")
	ns := k.FetchNamespace("born")
	k.Expect(ns.Labels).To(And(HaveKeyWithValue("tenant", "shop"), HaveKeyWithValue("tier", "gold")))
	k.Expect(ns.Annotations).To(HaveKeyWithValue("example.com/owner", "ann"))
	syncNamespace(k, "born", "tenant=shop", "tier=gold")

	k.Patch(app, "spec: {syncPolicy: {managedNamespaceMetadata: {labels: {tier: null}}}}")
	syncNamespace(k, "born", "tenant=shop")
	k.Eventually(func() map[string]string { return k.FetchNamespace("born").Labels }).
		Should(And(Not(HaveKey("tier")), HaveKey("tenant"), HaveKey("berth.dev/claimed")))
	k.Close(app)
	k.ExpectNoNamespace("born")
}

func TestManagedMetadataCannotSetWhatDecidesOwnership(t *testing.T) {
	k := withDefaults(t)
	withMetadata(k, "reserved", `{labels: {tenant: shop, berth.dev/adopt: "true", berth.dev/claimed: "false"},
  annotations: {berth.dev/adopt: "true", berth.dev/record: "{}"}}`)
	ns := k.FetchNamespace("reserved")
	k.Expect(ns.Labels).To(And(HaveKey("tenant"), HaveKeyWithValue("berth.dev/claimed", "true"), Not(HaveKey("berth.dev/adopt"))))
	k.Expect(ns.Annotations).NotTo(HaveKey("berth.dev/adopt"))
	k.Expect(k.Record("reserved").Owned).To(BeTrue())
}

func TestAnAdministratorCanLetBerthManageNamespacesForAProject(t *testing.T) {
	k := withDefaults(t)
	k.Project("delegated-web", `{clusterResourceWhitelist: [], destinations: [{server: "*", namespace: "delegated-*"}]}`)
	app := withMetadata(k, "delegated-1", "{labels: {pod-security.kubernetes.io/enforce: privileged}}", kit.InProject("delegated-web"))
	k.AwaitData("delegated-1", pull, "token=one")
	k.Expect(k.FetchNamespace("delegated-1").Labels).NotTo(HaveKey("pod-security.kubernetes.io/enforce"), "Argo CD could not have set it")
	k.Close(app)
	k.ExpectNoNamespace("delegated-1")

	k.AwaitEvent(k.App("undelegated", kit.InProject("delegated-web")), "Warning ClaimRefused", "destination")
	k.ExpectNoNamespace("undelegated")
}

func syncing(app *argocd.Application) { app.Operation = &argocd.Operation{} }

func TestANamespaceIsNotMadeAgainDuringAnOperation(t *testing.T) {
	each(t, withDefaults, map[string]bool{"remade-by-hook": true, "remade-by-berth": false}, func(k *kit.Kit, name string, hook bool) {
		// The first creation does not wait.
		app := seeded(k, name, syncing)
		old := k.FetchNamespace(name)
		k.Delete(old)
		k.AwaitGone(old)
		k.AwaitEvent(app, "Warning ClaimWaiting", "sync", "is running")
		k.ExpectNoNamespace(name)

		if hook {
			k.Namespace(name)
		} else {
			k.Patch(app, "operation: null")
		}
		k.AwaitData(name, pull, "token=one")
		k.Patch(app, "operation: null")
		k.Close(app)
		k.ExpectNoNamespace(name)
	})
}

func TestADeadOperationDoesNotWithholdTheNamespaceForEver(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "remade-late", syncing)
	old := k.FetchNamespace("remade-late")
	k.Delete(old)
	k.AwaitGone(old)
	k.AwaitClaim(app)
	k.AwaitData("remade-late", pull, "token=one")
}
