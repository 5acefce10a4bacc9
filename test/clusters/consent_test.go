package clusters_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

// expectNoCopies checks that a cluster holds no copy in any namespace.
func expectNoCopies(s *spoke) {
	s.T.Helper()
	var copies corev1.SecretList
	s.Must(s.Client.List(s.Ctx, &copies, client.HasLabels{"berth.dev/copy"}))
	s.Expect(copies.Items).To(BeEmpty())
	s.Expect(s.hubWrites()).NotTo(ContainElement(ContainSubstring(" secrets ")))
}

func TestAClusterThatIsNotListedGetsNoRequest(t *testing.T) {
	hub, east := arrange(t)
	hub.Shared("pull", everywhere)
	hub.Shared("named", "berth.dev/clusters=east", "berth.dev/namespaces=default")
	apps := []client.Object{hub.App("by-name", east.byName()), hub.App("by-url", east.byURL())}

	for _, flags := range [][]string{nil, {"--clusters=west,eas"}} {
		c := hub.Run(flags...)
		for _, app := range apps {
			hub.AwaitEvent(app, "Warning ClaimRefused", "--clusters")
			hub.Expect(hub.Finalizers(app)).To(BeEmpty())
			hub.ExpectNoNamespace(app.GetName())
		}
		hub.Settle(c)
		hub.Must(c.Stop())
	}
	for _, command := range []string{"status", "plan", "doctor"} {
		output, code := hub.Command(command)
		hub.Expect(code).To(BeNumerically("<", 2), output)
	}
	hub.Expect(east.proxy.Connections()).To(BeZero())
}

func TestARuleReachesAClusterOnlyWhileItNamesIt(t *testing.T) {
	hub, east := arrange(t)
	source := hub.Shared("pull", attached)
	hub.Secret("berth-system", "tls", "token=one")
	sync := hub.Sync("tls", "sourceNamespace: berth-system, sourceSecretName: tls, targetNamespaces: [team]")
	hub.Namespace("team")
	east.Namespace("team")
	setClusters(hub, "east")
	c := hub.Run("--clusters=east")
	hub.Preview("local")
	app := east.preview(hub, "remote")

	hub.AwaitEvent(app, "Warning NotSeeded", "secret/berth-system/pull", "berth.dev/clusters")
	hub.AwaitStatus(sync, "Synced", 1, 1, 0)
	hub.Settle(c)
	expectNoCopies(east)
	explained, _ := ask[explainReport](hub, "explain", "remote", "--cluster=east")
	hub.Expect(explained.Secrets).To(ContainElement(And(
		HaveField("Name", "pull"), HaveField("State", "NotTargeted"), HaveField("Reason", ContainSubstring("berth.dev/clusters")),
	)))

	hub.Patch(source, "metadata: {annotations: {berth.dev/clusters: 'in-cluster, ea*'}}")
	hub.Patch(sync, "spec: {targetClusters: [east]}")
	east.AwaitData("remote", "pull", "token=one")
	hub.Eventually(east.PullSecrets).WithArguments("remote", "default").Should(ConsistOf("pull"))
	east.AwaitData("team", "tls", "token=one")
	// The SecretSync no longer names the hub.
	hub.AwaitGone(kit.SecretNamed("team", "tls"))
	hub.AwaitStatus(sync, "Synced", 1, 1, 0)
	hub.Expect(sync.Status.SyncedNamespaces).To(ConsistOf("east/team"))

	hub.Patch(source, "metadata: {annotations: {berth.dev/clusters: null}}")
	hub.Patch(sync, "spec: {targetClusters: null}")
	east.AwaitGone(kit.SecretNamed("remote", "pull"))
	hub.Eventually(east.PullSecrets).WithArguments("remote", "default").Should(BeEmpty())
	east.AwaitGone(kit.SecretNamed("team", "tls"))
	hub.AwaitData("team", "tls", "token=one")
	hub.ExpectData("local", "pull", "token=one")
	hub.Expect(hub.Writes()).NotTo(ContainElement("delete secrets local/pull"))
}

func TestAnUpgradeSendsNothingToAnotherCluster(t *testing.T) {
	old := buildFirstRelease(t)
	hub, east := arrange(t)
	east.Namespace("team")
	hub.Namespace("team")
	old.install(hub)
	c := old.run(hub)
	hub.Shared("pull", attached)
	hub.Shared("named", "berth.dev/namespaces=*")
	hub.Secret("berth-system", "tls", "token=one")
	hub.Sync("tls", "sourceNamespace: berth-system, sourceSecretName: tls, targetNamespaces: ['*'], targetApplications: {projects: ['*']}")
	hub.Preview("local")
	app := hub.App("remote", east.byName())
	hub.AwaitEvent(app, "Warning ClaimRefused")
	copies := []client.Object{
		hub.AwaitData("local", "pull", "token=one"), hub.AwaitData("team", "named", "token=one"), hub.AwaitData("team", "tls", "token=one"),
	}
	hub.Must(c.Stop())

	_, err := hub.InstallBerth(hub.Ctx)
	hub.Must(err)
	c = hub.Run()
	hub.Settle(c)
	hub.Must(c.Stop())
	hub.Expect(east.proxy.Connections()).To(BeZero())

	c = hub.Run("--clusters=*")
	east.AwaitClaim(app)
	hub.AwaitEvent(app, "Warning NotSeeded")
	hub.Settle(c)
	expectNoCopies(east)
	expectUnchanged(hub, copies...)
}

func TestATenantsClusterIsServedOnlyUnderItsProjectsName(t *testing.T) {
	clusters := borrow(t, 3)
	hub, served, tenants := clusters[0], newSpoke(clusters[1], "preview-1"), newSpoke(clusters[2], "preview-2")
	served.registerOn(hub)
	// The project's own clusters are its only ways off the hub.
	hub.Project("tenant", "destinations: [{server: '"+kit.InCluster+"', namespace: '*'}]")
	own := tenants.registration()
	own.Project = "tenant"
	register(hub, own)
	// To Argo CD, this permits the served cluster to the tenant, but only with the tenant's login.
	borrowed := served.registration()
	borrowed.Name, borrowed.Project, borrowed.Config.BearerToken = "preview-3", "tenant", "the-tenants-token"
	register(hub, borrowed)

	hub.Shared("all", everywhere)
	hub.Shared("glob", "berth.dev/clusters=preview-*")
	hub.Shared("project", "berth.dev/clusters=tenant/*")
	onOwn := hub.App("on-own", kit.InProject("tenant"), tenants.byName())
	onBorrowed := []client.Object{
		hub.App("borrowed-name", kit.InProject("tenant"), kit.OnCluster("", borrowed.Name)),
		hub.App("borrowed-url", kit.InProject("tenant"), served.byURL()),
	}
	expectBorrowingFails := func() {
		for _, app := range onBorrowed {
			hub.AwaitEvent(app, "Warning ClaimRefused")
			served.ExpectNoNamespace(app.GetName())
		}
	}

	c := hub.Run("--clusters=preview-*,*")
	served.preview(hub, "trusted")
	served.AwaitData("trusted", "glob", "token=one")
	hub.AwaitEvent(onOwn, "Warning ClaimRefused")
	hub.Settle(c)
	expectBorrowingFails()
	hub.Expect(tenants.proxy.Connections()).To(BeZero())
	hub.Must(c.Stop())

	c = hub.Run("--clusters=preview-*,tenant/preview-2")
	hub.AwaitEvent(onOwn, "Warning NotSeeded", "leaves out the clusters of projects", "list tenant/preview-2")
	tenants.AwaitData("on-own", "project", "token=one")
	hub.Settle(c)
	tenants.ExpectNoSecret("on-own", "all")
	tenants.ExpectNoSecret("on-own", "glob")
	served.ExpectNoSecret("trusted", "project")
	expectBorrowingFails()
}
