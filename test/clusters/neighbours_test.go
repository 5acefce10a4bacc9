package clusters_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func TestTwoHubsLeaveEachOthersObjectsAlone(t *testing.T) {
	clusters := borrow(t, 3)
	east := newSpoke(clusters[2], "east")
	testNeighbours(east, hubOf(east, clusters[0], "first"), hubOf(east, clusters[1], "second"))
}

func TestAHubAndTheClustersOwnBerthLeaveEachOthersObjectsAlone(t *testing.T) {
	hub, east := arrange(t)
	local := &installation{name: "local", home: east.Kit, controller: east.Run(), destination: kit.OnCluster(kit.InCluster, "")}
	testNeighbours(east, hubOf(east, hub, "hub"), local)
}

// installation is one of two Berths that write to the same cluster. Their rules have the same names.
type installation struct {
	// name starts the names of its namespaces, and is what its copies hold.
	name string
	// home holds its rules and Applications.
	home        *kit.Kit
	controller  *kit.Controller
	destination kit.AppOption
	// clusters is what its SecretSyncs need to reach the cluster.
	clusters string

	preview     *argocd.Application
	team, entry *v1alpha1.SecretSync
}

func hubOf(s *spoke, hub *kit.Kit, name string) *installation {
	s.registerOn(hub)
	return &installation{
		name: name, home: hub, controller: hub.Run("--clusters=" + s.name), destination: s.byName(),
		clusters: "targetClusters: [" + s.name + "], ",
	}
}

func (i *installation) sync(name, spec string) *v1alpha1.SecretSync {
	return i.home.Sync(name, i.clusters+"sourceNamespace: berth-system, sourceSecretName: source, "+spec)
}

// moveIn gives the installation a seeded preview and a namespace with a copy, and returns those objects.
func (i *installation) moveIn(s *spoke) []client.Object {
	preview, team := i.name+"-preview", i.name+"-team"
	s.Namespace(team)
	i.home.Secret("berth-system", "source", "token="+i.name)
	i.sync("pull", "targetSecretName: pull, targetApplications: {projects: ['*']}, imagePullSecretServiceAccounts: [default]")
	i.team = i.sync("team", "targetSecretName: team, targetNamespaces: ["+team+"]")
	i.preview = i.home.App(preview, i.destination)
	s.AwaitClaim(i.preview)
	s.Eventually(s.PullSecrets).WithArguments(preview, "default").Should(ConsistOf("pull"))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: preview, Name: "default"}}
	s.Exists(account)
	return []client.Object{
		account, s.FetchNamespace(preview), s.AwaitData(preview, "pull", "token="+i.name), s.AwaitData(team, "team", "token="+i.name),
	}
}

// attach adds an entry to the ServiceAccount that both installations write to.
func (i *installation) attach() {
	i.entry = i.sync("entry", "targetSecretName: "+i.name+", targetNamespaces: [common], imagePullSecretServiceAccounts: [default]")
}

// contest asks for the neighbour's namespace and copy, and gives up on both.
func (i *installation) contest(neighbour *installation) {
	app := i.home.App("contender", i.destination, kit.Into(neighbour.name+"-preview"))
	i.home.AwaitEvent(app, "Warning ClaimRefused")
	i.home.Close(app)

	i.home.Patch(i.team, "spec: {targetNamespaces: ['*-team'], adoptExisting: true}")
	i.home.AwaitStatus(i.team, "CopiesFailed", 2, 1, 1)
	i.home.Expect(i.team.Status.Failures).To(ConsistOf(HaveField("Reason", BeEquivalentTo("Conflict"))))
}

func testNeighbours(s *spoke, a, b *installation) {
	s.Namespace("common")
	ofA, ofB := a.moveIn(s), b.moveIn(s)
	awaitEntries := func(names ...string) {
		s.T.Helper()
		s.Eventually(s.PullSecrets).WithArguments("common", "default").Should(ConsistOf(names))
	}
	a.attach()
	b.attach()
	awaitEntries(a.name, b.name)
	a.contest(b)
	b.contest(a)

	for _, pair := range [][2]*installation{{a, b}, {b, a}} {
		leaving, staying := pair[0], pair[1]
		kept := s.AwaitData("common", staying.name, "token="+staying.name)
		leaving.home.Delete(leaving.entry)
		s.AwaitGone(kit.SecretNamed("common", leaving.name))
		awaitEntries(staying.name)
		expectUnchanged(s.Kit, kept)
		leaving.attach()
		awaitEntries(a.name, b.name)
	}
	// Two that undid each other's writes would never come to rest.
	a.home.Settle(a.controller)
	b.home.Settle(b.controller)
	expectUnchanged(s.Kit, ofA...)
	expectUnchanged(s.Kit, ofB...)

	a.home.Close(a.preview)
	s.ExpectNoNamespace(a.preview.Name)
	expectUnchanged(s.Kit, ofB...)
}
