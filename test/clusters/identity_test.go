package clusters_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// cloneOf starts a server that is the spoke in all but its kube-system, which is original's.
// A cluster that was restored from another's backup looks like that.
func (s *spoke) cloneOf(original *kit.Kit, name string) testcluster.Registration {
	s.T.Helper()
	system := original.FetchNamespace(metav1.NamespaceSystem)
	system.APIVersion, system.Kind = "v1", "Namespace"
	target, err := url.Parse(s.account.Config.Host)
	s.Must(err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.account.Config))
	s.Must(err)

	routes := http.NewServeMux()
	routes.Handle("/", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport})
	routes.HandleFunc("GET /api/v1/namespaces/kube-system", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(system) // Fails only if the client has left.
	})
	server := httptest.NewTLSServer(routes)
	s.T.Cleanup(server.Close)

	registration := s.account.Registration(name)
	registration.Server = server.URL
	registration.Config.TLSClientConfig.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return registration
}

func TestAServerThatReportsAnotherClustersUIDGetsNothing(t *testing.T) {
	clusters := borrow(t, 3)
	hub, east, clone := clusters[0], newSpoke(clusters[1], "east"), newSpoke(clusters[2], "clone")
	ofHub, ofEast := clone.cloneOf(hub, "a-hub"), clone.cloneOf(east.Kit, "an-east")
	east.registerOn(hub)
	hub.Shared("pull", everywhere)
	hub.Shared("named", everywhere, "berth.dev/namespaces=default")
	c := hub.Run("--clusters=*")
	east.AwaitData("default", "named", "token=one")

	register(hub, ofHub)
	register(hub, ofEast)
	hub.AwaitEvent(hub.App("as-hub", kit.OnCluster("", ofHub.Name)), "Warning ClaimRefused", "--local-servers")
	hub.AwaitEvent(hub.App("as-east", kit.OnCluster("", ofEast.Name)), "Warning ClaimRefused", "east")
	hub.Settle(c)

	// The UID stays with east even when the clone is the only one that answers.
	hub.Must(c.Stop())
	east.proxy.Down()
	c = hub.Run("--clusters=*")
	hub.AwaitEvent(hub.App("as-east-again", kit.OnCluster("", ofEast.Name)), "Warning ClaimRefused")
	east.proxy.Up()
	east.preview(hub, "real")
	hub.Settle(c)

	hub.Expect(clone.hubWrites()).To(BeEmpty())
	hub.Expect(hub.Writes()).NotTo(ContainElement(MatchRegexp(`^create (namespaces|secrets) as-`)))
	hub.Expect(east.hubWrites()).NotTo(ContainElement(MatchRegexp(`^create (namespaces|secrets) as-`)))
}

func TestAClusterUnderTwoRegistrationsHasOneWriter(t *testing.T) {
	hub, east := arrange(t)
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=*")
	app := east.preview(hub, "shared")

	again := east.alias("again")
	again.registerOn(hub)
	refused := hub.App("refused", again.byURL())
	hub.AwaitEvent(refused, "Warning ClaimRefused", "east")
	hub.Expect(hub.Finalizers(refused)).To(BeEmpty())
	hub.App("user", again.byName(), kit.Into("shared"), kit.Unmanaged)
	hub.Settle(c)

	hub.Close(app)
	east.ExpectKept("shared")
	hub.AwaitEvent(app, "Normal DeletionScheduled", "argocd/user")
	east.ExpectNoNamespace("refused")

	// A user on the second registration counts from the first moment after a restart.
	restarted := east.preview(hub, "restarted")
	hub.App("other-user", again.byName(), kit.Into("restarted"), kit.Unmanaged)
	hub.Must(c.Stop())
	hub.Delete(restarted)
	again.proxy.Down()
	hub.Run("--clusters=*")
	hub.AwaitGone(restarted)
	east.ExpectKept("restarted")
}

func TestTheHubUnderItsExternalURLIsNotServedTwice(t *testing.T) {
	hub := borrow(t, 1)[0]
	external := newSpoke(hub, "external")
	external.registerOn(hub)
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=*")

	refused := hub.App("refused", external.byURL())
	hub.AwaitEvent(refused, "Warning ClaimRefused", "--local-servers")
	app := hub.Preview("shared")
	hub.App("user", external.byName(), kit.Into("shared"), kit.Unmanaged)
	hub.Settle(c)
	hub.Close(app)
	hub.ExpectKept("shared")
	hub.AwaitEvent(app, "Normal DeletionScheduled", "argocd/user")
	hub.ExpectNoNamespace("refused")

	// The Warning's advice works, with Berth's own login.
	hub.Must(c.Stop())
	hub.Run("--clusters=*", "--local-servers="+external.registration().Server)
	hub.AwaitClaim(refused)
	hub.AwaitData("refused", "pull", "token=one")
	hub.Expect(external.hubWrites()).To(BeEmpty())
}

func TestAUserOnARegistrationThatHasNeverAnsweredCounts(t *testing.T) {
	hub, east := arrange(t)
	silent := east.alias("silent")
	silent.proxy.Down()
	silent.registerOn(hub)
	c := hub.Run("--clusters=*")
	app := east.preview(hub, "shared")
	hub.App("user", silent.byName(), kit.Into("shared"), kit.Unmanaged)
	awaitDisconnected(hub, c, "silent")
	hub.AwaitEvent(silent.secret, "Warning ClusterUnavailable")

	hub.Close(app)
	hub.AwaitEvent(app, "Normal DeletionScheduled", "argocd/user")
	east.ExpectKept("shared")
}

func TestARecreatedRegistrationKeepsItsClusterFromADuplicate(t *testing.T) {
	hub, east := arrange(t)
	hub.Shared("pull", everywhere)
	hub.Run("--clusters=*")
	app := east.preview(hub, "staying")
	before := east.AwaitData("staying", "pull", "token=one")

	hub.Delete(east.secret)
	hub.AwaitEvent(app, "Warning ClaimSuspended")
	again := east.alias("again")
	again.registerOn(hub)
	hub.AwaitEvent(hub.App("refused", again.byURL()), "Warning ClaimRefused", "east", "--settle")

	east.registerOn(hub)
	east.preview(hub, "later")
	expectUnchanged(east.Kit, before)
	hub.Close(app)
	east.ExpectNoNamespace("staying")
}

func TestANameThatATenantTakesTooSuspendsTheClaim(t *testing.T) {
	clusters := borrow(t, 3)
	hub, east, tenants := clusters[0], newSpoke(clusters[1], "east"), newSpoke(clusters[2], "east")
	east.registerOn(hub)
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east,team/*")
	app := east.preview(hub, "staying")
	before := east.AwaitData("staying", "pull", "token=one")
	// The younger registration is the one that an ambiguous name could be taken for.
	time.Sleep(time.Second)

	namesake := tenants.registration()
	namesake.Project = "team"
	secret := register(hub, namesake)
	awaitConnected(hub, c, "team/east")
	hub.AwaitEvent(app, "Warning ClaimSuspended")
	hub.Settle(c)
	expectUnchanged(east.Kit, before)
	tenants.ExpectNoNamespace("staying")

	hub.Delete(secret)
	east.preview(hub, "later")
	hub.Close(app)
	east.ExpectNoNamespace("staying")
}
