package clusters_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// arrangeRebuild is arrange with a further cluster, which can take the place of "east".
func arrangeRebuild(t *testing.T) (hub *kit.Kit, east, rebuilt *spoke) {
	t.Helper()
	clusters := borrow(t, 3)
	hub, east, rebuilt = clusters[0], newSpoke(clusters[1], "east"), newSpoke(clusters[2], "east")
	east.registerOn(hub)
	return hub, east, rebuilt
}

func TestOnARebuiltClusterBerthOwnsOnlyWhatItCreates(t *testing.T) {
	t.Parallel()
	for name, whileStopped := range map[string]bool{"WhileRunning": false, "AcrossARestart": true} {
		t.Run(name, func(t *testing.T) {
			hub, east, rebuilt := arrangeRebuild(t)
			hub.Shared("pull", everywhere)
			c := hub.Run("--clusters=east")
			found, missing := east.preview(hub, "found"), east.preview(hub, "missing")
			east.AwaitData("found", "pull", "token=one")
			east.AwaitData("missing", "pull", "token=one")
			// It is young enough to be adopted on a cluster that Berth has known all along.
			rebuilt.Namespace("found")

			if whileStopped {
				hub.Settle(c)
				hub.Must(c.Stop())
			}
			hub.Must(east.proxy.SetTarget(rebuilt.account))
			if whileStopped {
				c = hub.Run("--clusters=east")
			}
			hub.AwaitEvent(east.secret, "Warning ClusterReplaced")
			rebuilt.AwaitClaim(found)
			rebuilt.AwaitClaim(missing)
			rebuilt.AwaitData("found", "pull", "token=one")
			rebuilt.AwaitData("missing", "pull", "token=one")

			// The next process sees no change of UID, and must remember that there was one.
			hub.Must(c.Stop())
			rebuilt.Namespace("later")
			hub.Run("--clusters=east")
			later := rebuilt.preview(hub, "later")

			hub.Close(found)
			hub.Close(later)
			hub.Delete(missing)
			rebuilt.ExpectKept("found")
			rebuilt.ExpectKept("later")
			awaitDeleted(rebuilt.Kit, "missing")
			hub.AwaitGone(missing)
			east.ExpectKept("missing")
		})
	}
}

// replaceUnnoticed puts another cluster behind the spoke's URL, and lets no read of its UID through.
// Berth takes it for the cluster that it knew, until it gives up on the probes.
func (s *spoke) replaceUnnoticed(rebuilt *spoke) {
	s.T.Helper()
	s.proxy.SetFault(func(r *http.Request) testcluster.Fault {
		listsNamespaces := r.URL.Path == "/api/v1/namespaces" && !r.URL.Query().Has("watch")
		if listsNamespaces || r.URL.Path == "/api/v1/namespaces/kube-system" {
			return testcluster.Hang
		}
		return testcluster.Pass
	})
	s.Must(s.proxy.SetTarget(rebuilt.account))
}

// revealReplacement ends replaceUnnoticed, once Berth has had all the time that it could take to go wrong.
func (s *spoke) revealReplacement(hub *kit.Kit, c *kit.Controller) {
	s.T.Helper()
	awaitDisconnected(hub, c, s.name)
	s.proxy.SetFault(nil)
	hub.AwaitEvent(s.secret, "Warning ClusterReplaced")
}

// touch changes a namespace in a way that means nothing to Berth, and returns its new resource version.
func (s *spoke) touch(namespace string) int {
	s.T.Helper()
	ns := s.FetchNamespace(namespace)
	s.Patch(ns, fmt.Sprintf("metadata: {annotations: {touched-after: %q}}", ns.ResourceVersion))
	version, err := strconv.Atoi(ns.ResourceVersion)
	s.Must(err)
	return version
}

// alignVersions gives the namespaces of one name on two clusters the same resource version.
func alignVersions(a, b *spoke, namespace string) {
	a.T.Helper()
	for onA, onB := a.touch(namespace), b.touch(namespace); onA != onB; {
		if onA < onB {
			onA = a.touch(namespace)
		} else {
			onB = b.touch(namespace)
		}
	}
}

// A watch that resumes on the new cluster brings the changes after its resource version, and so not kube-system.
func TestANamespaceThatAResumedWatchBringsFromARebuiltClusterIsNotOwned(t *testing.T) {
	hub, east, rebuilt := arrangeRebuild(t)
	c := hub.Run("--clusters=east")
	app := east.preview(hub, "found")
	rebuilt.Namespace("found")
	hub.Settle(c)
	alignVersions(east, rebuilt, "found")
	hub.Settle(c)

	east.replaceUnnoticed(rebuilt)
	for watchedUpTo := east.touch("found"); rebuilt.touch("found") <= watchedUpTo; {
		continue
	}
	east.revealReplacement(hub, c)

	rebuilt.AwaitClaim(app)
	hub.Close(app)
	rebuilt.ExpectKept("found")
}

// The optimistic lock lets such a write through. The record then names another namespace's UID, and does not count.
func TestARecordDoesNotPassToARebuiltClustersNamespaceOfTheSameVersion(t *testing.T) {
	hub, east, rebuilt := arrangeRebuild(t)
	c := hub.Run("--clusters=east")
	first := east.preview(hub, "found")
	rebuilt.Namespace("found")
	hub.Settle(c)
	alignVersions(east, rebuilt, "found")
	hub.Settle(c)

	east.replaceUnnoticed(rebuilt)
	second := hub.App("second", east.byName(), kit.Into("found"))
	east.revealReplacement(hub, c)

	rebuilt.AwaitClaim(first)
	rebuilt.AwaitClaim(second)
	hub.Close(first)
	hub.Close(second)
	rebuilt.ExpectKept("found")
}

func TestASleepThatHasBegunDeletesNoPodOnARebuiltCluster(t *testing.T) {
	hub, east, rebuilt := arrangeRebuild(t)
	rebuilt.Namespace("found")
	rebuilt.Deployment("found", "web", 1)
	east.proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/pods/") {
			return testcluster.ServerError
		}
		return testcluster.Pass
	})
	c := hub.Run("--clusters=east")
	app := east.preview(hub, "found")
	east.Deployment("found", "web", 1)
	hub.Patch(app, "metadata: {annotations: {berth.dev/sleep-after: 1s}}")
	east.Eventually(east.SleepPhase).WithArguments("found").Should(Equal(record.Draining))

	east.replaceUnnoticed(rebuilt)
	east.revealReplacement(hub, c)

	rebuilt.AwaitClaim(app)
	hub.Settle(c)
	hub.Expect(rebuilt.hubWrites()).NotTo(ContainElement(HavePrefix("delete pods")))
}
