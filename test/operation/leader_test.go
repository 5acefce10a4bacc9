package operation_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func leads(k *kit.Kit, c *kit.Controller) func() bool {
	return func() bool { return k.Scrape(c).Sum("leader_election_master_status") == 1 }
}

func TestTheStandbyTakesOver(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	source := k.Shared("pull")
	first := k.Run("--leader-elect")
	app := k.Preview("preview")
	second := k.Run("--leader-elect")
	k.AwaitData("preview", "pull", "token=one")
	k.Expect(k.Scrape(second).Sum("berth_sync_total")).To(BeZero())
	k.Expect(k.Scrape(second).Has("berth_namespaces")).To(BeFalse())
	k.Expect(k.Scrape(first).Sum("berth_namespaces", `state="owned"`)).To(BeEquivalentTo(1))

	k.Must(first.Stop())
	k.Rotate(source, "token=two")
	k.AwaitData("preview", "pull", "token=two")

	k.Run("--leader-elect")
	second.Kill()
	k.Close(app)
	k.ExpectNoNamespace("preview")
}

// The leader nearly always tries a write before it exits, but not if it was stopped in the middle
// of a renewal. So the write guard itself has a unit test, in internal/kube.
func TestALeaderThatHasLostItsLeaseWritesNoMore(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	source := k.Shared("pull", "berth.dev/namespaces=default")
	proxy := k.Through()
	old := k.RunAs(proxy.Identity, "--leader-elect", "--compat=deckhouse")
	k.AwaitData("default", "pull", "token=one")
	k.Settle(old)
	standby := k.Run("--leader-elect")

	// The leader is frozen until the standby has taken its Lease.
	k.Must(old.Signal(syscall.SIGSTOP))
	defer old.Kill()
	k.Rotate(source, "token=two")
	k.Eventually(leads(k, standby)).Should(BeTrue())
	k.AwaitData("default", "pull", "token=two")
	var writes atomic.Int32
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
			writes.Add(1)
		}
		return testcluster.Pass
	})
	// The standby ignores this source, so the work is still there when the old leader resumes.
	k.Apply(`{apiVersion: v1, kind: Secret, stringData: {token: one},
metadata: {name: pending, namespace: default, labels: {secret-copier.deckhouse.io/enabled: ""}}}`)
	k.Delete(kit.SecretNamed("default", "pull"))
	k.Must(old.Signal(syscall.SIGCONT))

	k.Eventually(old.Done()).Should(BeClosed())
	k.Expect(old.Stop()).To(HaveOccurred(), "it exits with an error, so that it is restarted")
	k.Expect(old.Output()).To(ContainSubstring("leader election lost"))
	k.Expect(writes.Load()).To(BeZero())
	k.ExpectNoSecret("kube-public", "pending")
	k.AwaitData("default", "pull", "token=two")
}
