// Package clusters_test has one Berth, on the hub, serve other clusters through Argo CD's
// cluster Secrets. No program of Argo CD runs; the tests play its part.
package clusters_test

import (
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

const (
	poolSize = 8

	teardownFinalizer = "berth.dev/teardown"
	cascadeFinalizer  = "resources-finalizer.argocd.argoproj.io"
	// everywhere lets a shared Secret reach the hub and every served cluster.
	everywhere = "berth.dev/clusters=*"
	// attached makes a shared Secret a pull secret of the default ServiceAccounts.
	attached = "berth.dev/image-pull-secret-service-accounts=default"
)

func TestMain(m *testing.M) {
	kit.SetPoolSize(poolSize)
	kit.Main(m)
}

// borrowing lets one test at a time take clusters. Several that each held a part of what they
// need could wait for one another for ever.
var borrowing sync.Mutex

// borrow makes a test parallel, and gives it clusters to itself. Call it once for a test.
// Each has Berth's manifests and Argo CD's CRDs, so that it can be reused in any role.
func borrow(t *testing.T, count int) []*kit.Kit {
	t.Helper()
	t.Parallel()
	return take(t, count)
}

// take is borrow for a test that does not run in parallel.
func take(t *testing.T, count int) []*kit.Kit {
	t.Helper()
	borrowing.Lock()
	defer borrowing.Unlock()
	clusters := make([]*kit.Kit, count)
	for i := range clusters {
		clusters[i] = kit.New(t, kit.Argo2)
	}
	return clusters
}

// arrange gives a test a hub with no controller yet, and the registered cluster "east".
func arrange(t *testing.T) (hub *kit.Kit, east *spoke) {
	t.Helper()
	clusters := borrow(t, 2)
	hub, east = clusters[0], newSpoke(clusters[1], "east")
	east.registerOn(hub)
	return hub, east
}

// arrangeTwo is arrange with a second registered cluster, "west".
func arrangeTwo(t *testing.T) (hub *kit.Kit, east, west *spoke) {
	t.Helper()
	clusters := borrow(t, 3)
	hub, east, west = clusters[0], newSpoke(clusters[1], "east"), newSpoke(clusters[2], "west")
	east.registerOn(hub)
	west.registerOn(hub)
	return hub, east, west
}

// spoke is a cluster with config/spoke applied. Its Kit acts there as the administrator.
type spoke struct {
	*kit.Kit
	name string
	// account is berth-hub, straight to the API server.
	account testcluster.Identity
	// proxy stands at the URL that registerOn registers.
	proxy *testcluster.Proxy
	// secret is the cluster Secret that registerOn has stored.
	secret *corev1.Secret
}

func newSpoke(k *kit.Kit, name string) *spoke {
	k.T.Helper()
	account, err := k.InstallSpoke(k.Ctx)
	k.Must(err)
	return (&spoke{Kit: k, account: account}).alias(name)
}

// alias is the same cluster under another name and URL, not yet registered.
func (s *spoke) alias(name string) *spoke {
	s.T.Helper()
	proxy, err := s.Proxy(s.account)
	s.Must(err)
	s.T.Cleanup(proxy.Close)
	return &spoke{Kit: s.Kit, name: name, account: s.account, proxy: proxy}
}

// registration has the proxy's URL and berth-hub's token.
func (s *spoke) registration() testcluster.Registration {
	return s.proxy.Identity.Registration(s.name)
}

func (s *spoke) registerOn(hub *kit.Kit) {
	hub.T.Helper()
	s.secret = register(hub, s.registration())
}

// register creates or updates a cluster Secret.
func register(hub *kit.Kit, registration testcluster.Registration) *corev1.Secret {
	hub.T.Helper()
	secret, err := hub.Register(hub.Ctx, registration)
	hub.Must(err)
	return secret
}

// byName makes the cluster an Application's destination.
func (s *spoke) byName() kit.AppOption { return kit.OnCluster("", s.name) }

// byURL makes the cluster an Application's destination.
func (s *spoke) byURL() kit.AppOption { return kit.OnCluster(s.registration().Server, "") }

// preview creates an Application on the hub that names this cluster, and waits for its claim here.
func (s *spoke) preview(hub *kit.Kit, name string, options ...kit.AppOption) *argocd.Application {
	hub.T.Helper()
	app := hub.App(name, append([]kit.AppOption{s.byName()}, options...)...)
	s.AwaitClaim(app)
	return app
}

// hubWrites are the writes that berth-hub has attempted here, including Events, as kit.Describe gives them.
func (s *spoke) hubWrites() []string {
	s.T.Helper()
	s.Requests() // It waits for the audit log to catch up.
	requests, err := s.Audit()
	s.Must(err)
	var writes []string
	for _, r := range requests {
		if r.User == testcluster.HubUser && r.IsWrite() {
			writes = append(writes, kit.Describe(r))
		}
	}
	return writes
}

// awaitConnected waits until the controller's metrics say that it is connected to a cluster.
func awaitConnected(hub *kit.Kit, c *kit.Controller, cluster string) {
	hub.T.Helper()
	hub.Eventually(connected(hub, c, cluster)).Should(Equal(1.0), "cluster %s is not connected", cluster)
}

// awaitDisconnected waits until the metrics say that a listed cluster is not connected.
func awaitDisconnected(hub *kit.Kit, c *kit.Controller, cluster string) {
	hub.T.Helper()
	hub.Eventually(connected(hub, c, cluster)).Should(Equal(0.0), "cluster %s is still connected", cluster)
}

// connected returns a function that reads the cluster's gauge.
func connected(hub *kit.Kit, c *kit.Controller, cluster string) func() float64 {
	return func() float64 { return hub.Scrape(c).Sum("berth_cluster_connected", `cluster="`+cluster+`"`) }
}

// expectUnchanged checks that objects are still at the versions that they were read at.
func expectUnchanged(k *kit.Kit, objects ...client.Object) {
	k.T.Helper()
	for _, object := range objects {
		now, _ := object.DeepCopyObject().(client.Object)
		k.Expect(k.Exists(now)).To(BeTrue(), "%T %s is gone", object, client.ObjectKeyFromObject(object))
		k.Expect(now).To(Equal(object))
	}
}

// awaitDeleted waits until a namespace is Terminating or gone.
func awaitDeleted(k *kit.Kit, namespace string) {
	k.T.Helper()
	k.Eventually(k.Live).WithArguments(namespace).Should(BeFalse(), "namespace %s is still live", namespace)
}
