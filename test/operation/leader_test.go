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
	k.Expect(k.Scrape(second).Sum("berth_namespaces")).To(BeZero())
	k.Expect(k.Scrape(first).Sum("berth_namespaces", `state="owned"`)).To(BeEquivalentTo(1))

	k.Must(first.Stop())
	k.Rotate(source, "token=two")
	k.AwaitData("preview", "pull", "token=two")

	k.Run("--leader-elect")
	second.Kill()
	k.Close(app)
	k.ExpectNoNamespace("preview")
}

func TestALeaderThatHasLostItsLeaseWritesNoMore(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	source := k.Shared("pull", "berth.dev/namespaces=default")
	proxy := k.Through()
	old := k.RunAs(proxy.Identity, "--leader-elect")
	k.AwaitData("default", "pull", "token=one")
	k.Settle(old)
	standby := k.Run("--leader-elect")

	// It sleeps through its lease, and wakes to a change that it would act on.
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
	k.Must(standby.Signal(syscall.SIGSTOP))
	k.Delete(kit.SecretNamed("default", "pull"))
	k.Must(old.Signal(syscall.SIGCONT))
	// If it fell asleep in the middle of a renewal, it exits before it can try.
	k.Eventually(old.Output).Should(Or(ContainSubstring("lease has lapsed"), ContainSubstring("leader election lost")))
	k.Must(standby.Signal(syscall.SIGCONT))

	k.Eventually(old.Done()).Should(BeClosed())
	k.Expect(old.Stop()).To(HaveOccurred(), "it exits with an error, so that it is restarted")
	k.Expect(writes.Load()).To(BeZero())
	k.AwaitData("default", "pull", "token=two")
}
