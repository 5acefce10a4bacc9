package clusters_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// outages are the ways in which a cluster stops answering, by the name of the cluster that has each.
var outages = map[string]func(*testcluster.Proxy){
	"down":   (*testcluster.Proxy).Down,
	"frozen": (*testcluster.Proxy).Freeze,
	// Its watches go on, but no request is answered before the probe gives up.
	"slow": func(p *testcluster.Proxy) { p.SetDelay(20 * time.Second) },
	"unauthorized": func(p *testcluster.Proxy) {
		p.SetFault(func(*http.Request) testcluster.Fault { return testcluster.Unauthorized })
	},
}

// failing is a cluster with an outage, and the Applications that meet it at different points of their lives.
type failing struct {
	*spoke
	// staying lives through it all.
	staying *argocd.Application
	// terminating has had its namespace deleted when the outage begins.
	terminating *argocd.Application
	// cascading was deleted before the outage, and Argo CD finishes with it during the outage.
	cascading *argocd.Application
	// unseen is deleted during the outage, while Berth is stopped.
	unseen *argocd.Application
	// survived is deleted during the outage, and leaves a marked object behind.
	survived *argocd.Application
	// blocker keeps terminating's namespace from going.
	blocker *corev1.Secret
}

const (
	blockingFinalizer = "example.com/block"
	// fanOut is how many namespaces of a cluster get a copy without an Application.
	fanOut = 10
)

func newFailing(hub *kit.Kit, s *spoke) *failing {
	f := &failing{
		spoke:       s,
		staying:     s.preview(hub, s.name+"-staying"),
		terminating: s.preview(hub, s.name+"-terminating"),
		cascading:   s.preview(hub, s.name+"-cascading", kit.Finalized(cascadeFinalizer)),
		unseen:      s.preview(hub, s.name+"-unseen"),
		survived:    s.preview(hub, s.name+"-survived"),
	}
	s.ConfigMap(f.survived.Name, "data", "helm.sh/resource-policy: keep")
	f.blocker = kit.SecretNamed(f.terminating.Name, "blocker")
	f.blocker.Finalizers = []string{blockingFinalizer}
	s.Create(f.blocker)
	for i := range fanOut {
		s.Namespace(fmt.Sprint("team-", i))
	}
	return f
}

// awaitFanOut waits until the staying preview and the teams' namespaces have the token.
func (f *failing) awaitFanOut(token string) {
	f.T.Helper()
	f.AwaitData(f.staying.Name, "pull", "token="+token)
	for i := range fanOut {
		f.AwaitData(fmt.Sprint("team-", i), "pull", "token="+token)
	}
}

// failDuringFanOut starts the outage once a few copies have been updated.
func (f *failing) failDuringFanOut() {
	var updates atomic.Int32
	f.proxy.SetFault(func(r *http.Request) testcluster.Fault {
		isUpdate := (r.Method == http.MethodPut || r.Method == http.MethodPatch) && strings.HasSuffix(r.URL.Path, "/secrets/pull")
		if !isUpdate {
			return testcluster.Pass
		}
		const passing = 3
		count := updates.Add(1)
		if count <= passing {
			return testcluster.Pass
		}
		if count == passing+1 {
			outages[f.name](f.proxy)
		}
		return testcluster.Refuse
	})
}

func (f *failing) recover() {
	f.proxy.SetFault(nil)
	f.proxy.SetDelay(0)
	f.proxy.Up()
}

// Every outage takes many seconds to notice, so one Berth meets them all at once. That takes the
// whole pool, so the test does not run in parallel.
func TestOutagesCostNothingAndSpareTheOtherCluster(t *testing.T) {
	clusters := take(t, 2+len(outages))
	hub, healthy := clusters[0], newSpoke(clusters[1], "healthy")
	healthy.registerOn(hub)
	var spokes []*spoke
	for name := range outages {
		s := newSpoke(clusters[2+len(spokes)], name)
		s.registerOn(hub)
		spokes = append(spokes, s)
	}
	source := hub.Secret("berth-system", "pull", "token=one")
	sync := hub.Sync("pull", "sourceNamespace: berth-system, sourceSecretName: pull, targetClusters: ['*'], "+
		"targetApplications: {projects: ['*']}, targetNamespaces: ['team-*']")
	flags := []string{"--clusters=*", "--teardown-timeout=8s", "--settle=2s"}
	c := hub.Run(flags...)
	healthy.preview(hub, "staying")
	var failings []*failing
	for _, s := range spokes {
		failings = append(failings, newFailing(hub, s))
	}
	each := func(do func(*failing)) {
		for _, f := range failings {
			do(f)
		}
	}
	expectServed := func(name, token string) {
		t.Helper()
		app := healthy.preview(hub, name)
		healthy.AwaitData(name, "pull", "token="+token)
		healthy.AwaitData("staying", "pull", "token="+token)
		hub.Delete(app)
		awaitDeleted(healthy.Kit, name)
		hub.Expect(c.Ready()).To(Succeed())
		hub.Expect(c.Alive()).To(Succeed())
	}

	t.Log("The outages begin in the middle of a fan-out and of two teardowns.")
	each(func(f *failing) { f.awaitFanOut("one") })
	each(func(f *failing) {
		hub.Delete(f.cascading)
		hub.Delete(f.terminating)
		awaitDeleted(f.Kit, f.terminating.Name)
		f.failDuringFanOut()
	})
	hub.Rotate(source, "token=two")
	expectServed("before-restart", "two")
	each(func(f *failing) {
		awaitDisconnected(hub, c, f.name)
		hub.Strip(f.cascading, cascadeFinalizer)
		hub.Delete(f.survived)
	})
	each(func(f *failing) {
		hub.AwaitEvent(f.staying, "Warning ClusterUnavailable", f.name)
		hub.AwaitEvent(f.secret, "Warning ClusterUnavailable")
		hub.AwaitGone(f.terminating)
		hub.AwaitGone(f.cascading)
		hub.AwaitEvent(f.cascading, "Warning TeardownTimedOut")
	})
	hub.AwaitStatus(sync, "ClusterUnavailable", 1, 1, 0)

	t.Log("Berth restarts during the outages.")
	hub.Must(c.Stop())
	each(func(f *failing) { hub.Delete(f.unseen) })
	hub.Rotate(source, "token=three")
	c = hub.Run(flags...)
	expectServed("after-restart", "three")
	each(func(f *failing) {
		hub.AwaitGone(f.survived)
		hub.AwaitGone(f.unseen)
		hub.AwaitEvent(f.unseen, "Warning TeardownTimedOut")
		hub.Expect(hub.Finalizers(f.staying)).To(ConsistOf(teardownFinalizer))
		f.ExpectKept(f.unseen.Name)
	})

	t.Log("The clusters return.")
	each(func(f *failing) {
		f.Strip(f.blocker, blockingFinalizer)
		f.recover()
	})
	each(func(f *failing) {
		f.awaitFanOut("three")
		for _, app := range []*argocd.Application{f.terminating, f.cascading, f.unseen} {
			f.AwaitGone(kit.NamespaceNamed(app.Name))
		}
		f.AwaitEvent(f.FetchNamespace(f.survived.Name), "Normal NamespaceKept")
		f.ExpectKept(f.survived.Name)
		f.Expect(f.hubWrites()).NotTo(ContainElement(MatchRegexp(`^delete \w+ (team-|%s)`, f.staying.Name)))
	})
	targets := 1 + len(failings)*(1+fanOut)
	hub.AwaitStatus(sync, "Synced", targets, targets, 0)
	expectQuietRestart(hub, c, append(spokes, healthy), flags...)
}

// expectQuietRestart restarts the controller, and checks that it then writes to no cluster.
func expectQuietRestart(hub *kit.Kit, c *kit.Controller, spokes []*spoke, flags ...string) {
	hub.T.Helper()
	hub.Settle(c)
	hub.Must(c.Stop())
	onHub, onSpokes := len(hub.Writes()), map[*spoke]int{}
	for _, s := range spokes {
		onSpokes[s] = len(s.hubWrites())
	}
	c = hub.Run(flags...)
	for _, s := range spokes {
		awaitConnected(hub, c, s.name)
	}
	hub.Settle(c)
	hub.Expect(hub.Writes()[onHub:]).To(BeEmpty())
	for s, before := range onSpokes {
		hub.Expect(s.hubWrites()[before:]).To(BeEmpty(), "cluster %s", s.name)
	}
}

func TestADistantClusterIsServedWithoutAWarning(t *testing.T) {
	hub, east := arrange(t)
	east.proxy.SetDelay(400 * time.Millisecond)
	source := hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east")
	staying, leaving := east.preview(hub, "staying"), east.preview(hub, "leaving")
	east.AwaitData("staying", "pull", "token=one")

	hub.Rotate(source, "token=two")
	hub.Close(leaving)
	east.ExpectNoNamespace("leaving")
	east.AwaitData("staying", "pull", "token=two")
	// The start is long enough here for Berth to take the cluster for an empty or unreachable one.
	expectQuietRestart(hub, c, []*spoke{east}, "--clusters=east")
	hub.Expect(append(hub.Events(staying), hub.Events(leaving)...)).NotTo(ContainElement(HavePrefix("Warning")))
}

func TestARegistrationIsDeletedAndComesBack(t *testing.T) {
	hub, east := arrange(t)
	source := hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east", "--settle=5s")
	staying, leaving := east.preview(hub, "staying"), east.preview(hub, "leaving")
	survived := east.preview(hub, "survived", kit.Finalized(cascadeFinalizer))
	east.Apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: survived, name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}`)
	before := east.AwaitData("staying", "pull", "token=one")

	hub.Delete(east.secret)
	hub.AwaitEvent(staying, "Warning ClaimSuspended")
	hub.Rotate(source, "token=two")
	hub.Close(leaving)
	hub.AwaitEvent(leaving, "Warning Released", "leaving")
	// With no registration, Argo CD lets go of an Application and leaves its workloads running.
	hub.Delete(survived)
	hub.Strip(survived, cascadeFinalizer)
	hub.AwaitGone(survived)
	hub.Eventually(hub.Finalizers).WithArguments(staying).Should(BeEmpty())

	// Berth has dropped the credentials with their Secret.
	hub.Eventually(east.proxy.OpenWatches).WithArguments("namespaces").Should(BeZero())
	expectUnchanged(east.Kit, before)
	east.ExpectKept("leaving")
	hub.Expect(c.Ready()).To(Succeed())

	east.registerOn(hub)
	hub.Expect(east.AwaitData("staying", "pull", "token=two").UID).To(Equal(before.UID))
	hub.Eventually(hub.Finalizers).WithArguments(staying).Should(ConsistOf(teardownFinalizer))
	awaitDeleted(east.Kit, "leaving")
	east.AwaitEvent(east.FetchNamespace("survived"), "Normal NamespaceKept")
	east.ExpectKept("survived")

	// The namespace is still Berth's to delete.
	hub.Close(staying)
	east.ExpectNoNamespace("staying")
}

func TestAKeepOrAnOptOutWhileTheRegistrationIsGoneCounts(t *testing.T) {
	hub, east := arrange(t)
	hub.Run("--clusters=east", "--settle=3s")
	kept, optedOut, leaving := east.preview(hub, "kept"), east.preview(hub, "opted-out"), east.preview(hub, "leaving")
	hub.Delete(east.secret)
	hub.AwaitEvent(kept, "Warning ClaimSuspended")
	hub.Patch(kept, "metadata: {annotations: {berth.dev/on-delete: keep}}")
	hub.Patch(optedOut, "metadata: {labels: {berth.dev/managed: null}}")
	for _, app := range []*argocd.Application{kept, optedOut, leaving} {
		hub.Close(app)
	}

	east.registerOn(hub)
	east.AwaitGone(kit.NamespaceNamed("leaving"))
	east.ExpectKept("kept")
	east.ExpectKept("opted-out")
}

func TestAKeepOrAnOptOutDuringAnOutageOutlastsARestart(t *testing.T) {
	hub, east := arrange(t)
	flags := []string{"--clusters=east", "--teardown-timeout=2s", "--settle=1s"}
	c := hub.Run(flags...)
	kept, optedOut, leaving := east.preview(hub, "kept"), east.preview(hub, "opted-out"), east.preview(hub, "leaving")
	storedKeys := func() []string {
		memory := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth-clusters"}}
		hub.Exists(memory)
		return slices.Collect(maps.Keys(memory.Data))
	}

	east.proxy.Down()
	awaitDisconnected(hub, c, "east")
	hub.Patch(kept, "metadata: {annotations: {berth.dev/on-delete: keep}}")
	hub.Patch(optedOut, "metadata: {labels: {berth.dev/managed: null}}")
	for _, app := range []*argocd.Application{kept, optedOut, leaving} {
		hub.Close(app)
		hub.Expect(storedKeys()).To(ContainElement(HaveSuffix(string(app.UID))), "it is stored before the finalizer goes")
	}

	hub.Must(c.Stop())
	east.proxy.Up()
	c = hub.Run(flags...)
	awaitDeleted(east.Kit, "leaving")
	east.AwaitEvent(east.FetchNamespace("kept"), "Normal NamespaceKept", "on-delete is keep")
	east.AwaitEvent(east.FetchNamespace("opted-out"), "Normal ClaimEnded", "opted out")
	hub.Eventually(storedKeys).Should(ConsistOf("clusters.json"))
	hub.Settle(c)
	east.ExpectKept("kept")
	east.ExpectKept("opted-out")
}
