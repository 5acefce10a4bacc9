package faults_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func readable(k *kit.Kit, c *kit.Controller) func() float64 {
	return func() float64 { return k.Scrape(c).Sum("berth_cluster_readable") }
}

func TestLastingReadErrorsShowEverywhereAndClear(t *testing.T) {
	reads := func(resource string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.Method == http.MethodGet && about(resource)(r) }
	}
	watchesOfSecrets := func(r *http.Request) bool {
		isArgoCDs := strings.Contains(r.URL.Path, "/namespaces/argocd/")
		return about("secrets")(r) && r.URL.Query().Has("watch") && !isArgoCDs
	}
	for name, c := range map[string]struct {
		affects       func(*http.Request) bool
		fault         testcluster.Fault
		reason, words string
	}{
		"500 for Applications":     {reads("applications"), testcluster.ServerError, "ArgoCDUnreadable", "Applications"},
		"401 for Namespaces":       {reads("namespaces"), testcluster.Unauthorized, "ClusterUnreadable", "Namespaces"},
		"no answer for the rules":  {reads("secretsyncs"), testcluster.Hang, "ClusterUnreadable", "does not answer"},
		"a watch that keeps dying": {watchesOfSecrets, testcluster.ServerError, "ClusterUnreadable", "cannot watch"},
	} {
		t.Run(name, func(t *testing.T) {
			k, _ := arrange(t)
			proxy := k.Through()
			controller := k.RunAs(proxy.Identity, "--leader-elect")
			k.Preview("preview")
			sync := k.Sync("renamed", "sourceNamespace: berth-system, sourceSecretName: pull, targetSecretName: renamed, targetApplications: {projects: ['*']}")
			k.AwaitStatus(sync, "Synced", 1, 1, 0)
			doctor := func() string {
				output, _ := k.Command("doctor")
				return output
			}

			proxy.SetFault(when(c.affects, c.fault))
			proxy.ExpireWatches()
			k.Eventually(readable(k, controller)).Should(BeZero())
			k.Expect(k.AwaitStatus(sync, c.reason, 1, 1, 0)).To(ContainSubstring(c.words))
			k.Eventually(doctor).Should(ContainSubstring("The controller cannot read"))

			proxy.SetFault(nil)
			k.Eventually(readable(k, controller)).Should(BeEquivalentTo(1))
			k.AwaitStatus(sync, "Synced", 1, 1, 0)
			k.Eventually(doctor).ShouldNot(ContainSubstring("cannot read"))
			expectUntouched(k, "")
		})
	}
}

func TestAFrozenAPIServerShowsAndALeaderWithALongLeaseSitsItOut(t *testing.T) {
	k, source := arrange(t)
	proxy := k.Through()
	c := k.RunAs(proxy.Identity, "--leader-elect", "--leader-elect-lease-duration=3m", "--leader-elect-renew-deadline=2m")
	k.Preview("preview")
	k.AwaitData("preview", "pull", "token=one")

	proxy.PauseWatches(nil)
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if about("leases/berth")(r) {
			return testcluster.Refuse
		}
		return testcluster.Hang
	})
	k.Eventually(readable(k, c)).Should(BeZero())

	proxy.SetFault(nil)
	proxy.ResumeWatches()
	k.Rotate(source, "token=two")
	k.AwaitData("preview", "pull", "token=two")
	k.Eventually(readable(k, c)).Should(BeEquivalentTo(1))
}
