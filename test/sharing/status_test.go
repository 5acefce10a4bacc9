package sharing_test

import (
	"fmt"
	"path"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestKubectlWaitsForAndShowsASecretSync(t *testing.T) {
	k := arrange(t, "kubectl")
	k.Secret("kubectl-src", "kubectl", "token=one")
	sync := k.Sync("kubectl", from("kubectl"))
	_, err := k.Kubectl(k.Ctx, "wait", "--for=condition=Ready", "secretsync/kubectl", "--timeout="+kit.Patience.String())
	k.Must(err)
	k.ExpectData("kubectl-b", "kubectl", "token=one")
	k.Expect(k.Kubectl(k.Ctx, "get", "secretsync", "kubectl")).To(MatchRegexp(`READY +DESIRED +SYNCED +FAILED +REASON.*\nkubectl +True +2 +2 +0 +Synced`))
	k.AwaitEvent(sync, "Normal Synced")
	k.Expect(k.Kubectl(k.Ctx, "describe", "secretsync", "kubectl")).To(MatchRegexp(`Normal +Synced +\S+ +berth +Every target`))
	k.Exists(sync)
	k.Expect(sync.Status.LastSyncTime.Time).To(BeTemporally("~", time.Now(), kit.Patience))
	k.Expect(sync.Finalizers).To(BeEmpty())
}

func TestAStatusListsAHundredNamespacesAtMost(t *testing.T) {
	k := arrange(t, "many")
	for i := range 208 {
		name := fmt.Sprintf("many-%03d", i)
		k.Namespace(name, "test=many")
		if i%2 == 0 {
			k.Secret(name, "many")
		}
	}
	k.Secret("many-src", "many", "token=one")
	sync := k.Sync("many", from("many"))
	k.AwaitStatus(sync, "CopiesFailed", 210, 106, 104)
	for _, list := range [][]string{sync.Status.SyncedNamespaces, sync.Status.FailedNamespaces} {
		k.Expect(list).To(And(HaveLen(100), Satisfy(slices.IsSorted[[]string])))
	}
	k.Expect(sync.Status.Failures).To(HaveLen(100))
}

func TestARefusalInOneNamespaceShowsAndHoldsUpNoOther(t *testing.T) {
	k := arrange(t, "refused")
	k.Namespace("refused-c", "test=refused")
	quota := k.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight, namespace: refused-a}, spec: {hard: {secrets: "0"}}}`)
	binding := k.Deny("no-secrets", "CREATE", "secrets", "request.namespace == 'refused-b'", "'no'")
	awaitDenial(k, kit.SecretNamed("refused-b", "probe"))
	source := k.Secret("refused-src", "refused", "token=one")
	sync := k.Sync("refused", from("refused"))
	k.AwaitStatus(sync, "CopiesFailed", 3, 1, 2)
	k.Expect(sync.Status.Failures).To(HaveExactElements(
		And(HaveField("Namespace", "refused-a"), HaveField("Reason", "QuotaExceeded"), HaveField("Message", ContainSubstring("tight"))),
		And(HaveField("Namespace", "refused-b"), HaveField("Reason", "Forbidden"), HaveField("Message", ContainSubstring("no-secrets")))))
	for _, failure := range sync.Status.Failures {
		k.Expect(path.Join(failure.Cluster, failure.Namespace)).To(Equal(k.Qualified(failure.Namespace)))
	}
	k.Rotate(source, "token=two")
	k.AwaitData("refused-c", "refused", "token=two")
	metrics := k.Scrape(k.Controller)
	k.Expect(metrics.Sum("berth_copies", `"secretsync/refused"`, `state="failed"`)).To(BeEquivalentTo(2))
	k.Expect(metrics.Sum("berth_sync_total", `result="error"`)).To(BeNumerically(">=", 2))

	k.Delete(quota)
	k.Delete(binding)
	k.AwaitStatus(sync, "Synced", 3, 3, 0)
	k.Expect(sync.Status.Failures).To(BeEmpty())
}

func TestARefusalThatIsRetriedGivesOneWarning(t *testing.T) {
	k := arrange(t, "retried")
	k.Deny("retried", "CREATE", "secrets", "request.namespace == 'retried-a'", "'no'")
	awaitDenial(k, kit.SecretNamed("retried-a", "probe"))
	source := k.Shared("retried", "berth.dev/namespaces=retried-a")
	k.AwaitEvent(source, "Warning CopiesFailed")
	// From the fourth failure on, Berth takes the trouble for persistent.
	k.Eventually(func() int { return len(k.Times("create secrets retried-a/retried")) }).
		WithPolling(time.Second).Should(BeNumerically(">=", 5))
	k.Expect(k.Events(source)).To(ConsistOf(HavePrefix("Warning CopiesFailed")))
}
