package clusters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// The subtests share the clusters and the controller, so each uses names of its own.
func TestPreviewsOnTwoClusters(t *testing.T) {
	hub, east, west := arrangeTwo(t)
	hub.Shared("pull", everywhere, attached)
	hub.Run("--clusters=east,west")

	for name, test := range map[string]func(hub *kit.Kit, east, west *spoke){
		"ALifeByName": func(hub *kit.Kit, east, west *spoke) { testLife(hub, east, west, "by-name", east.byName()) },
		"ALifeByURL":  func(hub *kit.Kit, east, west *spoke) { testLife(hub, west, east, "by-url", west.byURL()) },

		"ClaimsOfOneNameOnSeveralClustersAreSeparate": testNamesakes,
		"AnApplicationThatMovesLeavesItsNamespace":    testMove,
		"TheVolumesOfAnEmptiedSetCountOnAllClusters":  testEmptiedSet,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(hub.For(t), east.in(t), west.in(t))
		})
	}
}

// in returns the spoke for a subtest.
func (s *spoke) in(t *testing.T) *spoke {
	own := *s
	own.Kit = s.For(t)
	return &own
}

func testLife(hub *kit.Kit, target, other *spoke, name string, destination kit.AppOption) {
	// These are young enough to be adopted, if Berth took them for the destination.
	onHub, onOther := hub.Namespace(name), other.Namespace(name)
	rotating := hub.Shared(name, everywhere, "berth.dev/application-selector=life="+name)

	app := hub.App(name, destination, kit.Finalized(cascadeFinalizer), kit.Labelled("life="+name))
	target.AwaitClaim(app)
	hub.Expect(hub.Finalizers(app)).To(ContainElement(teardownFinalizer))
	hub.AwaitEvent(app, "Normal Claimed", "On cluster "+target.name+": ")
	target.AwaitEvent(target.FetchNamespace(name), "Normal Claimed")

	installation := string(hub.FetchNamespace("kube-system").UID)
	hub.Expect(target.FetchNamespace(name).Annotations).To(HaveKeyWithValue("berth.dev/record",
		And(ContainSubstring(`"version":4`), ContainSubstring(`"installation":%q`, installation))))
	copied := target.AwaitData(name, "pull", "token=one")
	hub.Expect(copied.Annotations).To(HaveKeyWithValue("berth.dev/location", name+"/pull@"+installation))
	hub.Eventually(target.PullSecrets).WithArguments(name, "default").Should(ConsistOf("pull"))

	target.AwaitData(name, name, "token=one")
	hub.Rotate(rotating, "token=two")
	target.AwaitData(name, name, "token=two")

	// While Argo CD deletes what it deployed, Berth goes on serving the namespace.
	hub.Delete(app)
	hub.Rotate(rotating, "token=three")
	target.AwaitData(name, name, "token=three")
	target.ExpectKept(name)

	hub.Strip(app, cascadeFinalizer)
	hub.AwaitGone(app)
	target.ExpectNoNamespace(name)
	hub.AwaitEvent(app, "Normal NamespaceDeleted", "On cluster "+target.name+": ")

	expectUnchanged(hub, onHub)
	expectUnchanged(other.Kit, onOther)
	hub.Expect(hub.Writes()).NotTo(ContainElement(MatchRegexp(`^\w+ (secrets|serviceaccounts) %s/`, name)))
	hub.Expect(other.hubWrites()).NotTo(ContainElement(ContainSubstring(name)))
}

func testNamesakes(hub *kit.Kit, east, west *spoke) {
	const name = "namesake"
	hub.Preview("namesake-hub", kit.Into(name))
	west.preview(hub, "namesake-west", kit.Into(name))
	leaving := east.preview(hub, "namesake-east", kit.Into(name))
	onHub := []client.Object{hub.AwaitData(name, "pull", "token=one"), hub.FetchNamespace(name)}
	onWest := []client.Object{west.AwaitData(name, "pull", "token=one"), west.FetchNamespace(name)}

	hub.Close(leaving)
	east.ExpectNoNamespace(name)
	expectUnchanged(hub, onHub...)
	expectUnchanged(west.Kit, onWest...)
}

func testMove(hub *kit.Kit, east, west *spoke) {
	const name = "mover"
	app := hub.Preview(name)
	hub.AwaitData(name, "pull", "token=one")
	move := func(from *kit.Kit, to *spoke) {
		hub.Change(app, func() { to.byName()(app) })
		to.AwaitClaim(app)
		to.AwaitData(name, "pull", "token=one")
		from.AwaitGone(kit.SecretNamed(name, "pull"))
		hub.Eventually(from.Record).WithArguments(name).Should(HaveField("Claims", BeEmpty()))
		hub.Eventually(hub.Finalizers).WithArguments(app).Should(ContainElement(teardownFinalizer))
	}
	move(hub, east)
	move(east.Kit, west)

	hub.Close(app)
	west.ExpectNoNamespace(name)
	east.ExpectKept(name)
	hub.ExpectKept(name)
}

// Neither cluster alone has the three waiting namespaces that the Warning needs.
func testEmptiedSet(hub *kit.Kit, east, west *spoke) {
	set := hub.Set("braked", "")
	previews := map[*argocd.Application]*spoke{}
	for i, cluster := range []*spoke{east, east, west, west} {
		app := cluster.preview(hub, fmt.Sprint("braked-", i), kit.OwnedBy(set))
		cluster.Apply(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ` + app.Name + `}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
		previews[app] = cluster
	}
	for app, cluster := range previews {
		hub.Close(app)
		cluster.ExpectKept(app.Name)
		hub.AwaitEvent(app, "Normal DeletionScheduled", "berth keep "+app.Name+" --cluster="+cluster.name)
	}
	hub.AwaitEvent(set, "Warning MassDeletion")
}

func TestARemovedClusterLeavesNoWorkersAndNoSeries(t *testing.T) {
	clusters := borrow(t, 2)
	hub, east := clusters[0], newSpoke(clusters[1], "east")
	c := hub.Run("--clusters=east")
	goroutines := func() float64 { return hub.Scrape(c).Sum("go_goroutines") }
	hub.Preview("local")
	before := goroutines()

	east.registerOn(hub)
	app := east.preview(hub, "preview")
	host := strings.TrimPrefix(east.registration().Server, "https://")
	ofEast := Or(ContainSubstring("east"), ContainSubstring(host))
	hub.Expect(string(hub.Scrape(c))).To(ofEast)
	hub.Expect(goroutines()).To(BeNumerically(">", before+40))

	hub.Delete(east.secret)
	hub.Eventually(func() []string {
		return slices.DeleteFunc(strings.Split(string(hub.Scrape(c)), "\n"), func(line string) bool { return strings.HasPrefix(line, "#") })
	}).ShouldNot(ContainElement(ofEast))
	// The slack is for the connections of the scrapes.
	hub.Eventually(goroutines).Should(BeNumerically("<=", before+5))
	hub.Close(app)

	east.registerOn(hub)
	east.preview(hub, "again")
}
