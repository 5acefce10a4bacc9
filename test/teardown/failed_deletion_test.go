package teardown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func awaitFailingDeletion(k *kit.Kit, name string) {
	k.T.Helper()
	k.Eventually(func() error { return k.Client.Delete(k.Ctx, kit.NamespaceNamed(name), client.DryRunAll) }).Should(HaveOccurred())
}

func TestANamespaceWhoseDeletionFailsGetsItsCopiesBackMeanwhile(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "outage")
	source := k.Shared("outage", "berth.dev/namespaces=outage")
	k.AwaitData("outage", "outage", "token=one")
	webhook := k.BrokenWebhook("outage", "DELETE", "namespaces")
	awaitFailingDeletion(k, "outage")

	k.Delete(app)
	k.AwaitEvent(app, "Warning WriteFailed", "webhook")
	k.AwaitData("outage", "outage", "token=one")
	k.Rotate(source, "token=two")
	k.AwaitData("outage", "outage", "token=two")

	k.Delete(webhook)
	k.AwaitGone(app)
	k.ExpectNoNamespace("outage")
}

func TestADeletionThatFailsUntilTheTimeoutIsGivenUpForGood(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "long-outage")
	k.Shared("long-outage", "berth.dev/namespaces=long-outage")
	k.AwaitData("long-outage", "long-outage", "token=one")
	k.BrokenWebhook("long-outage", "DELETE", "namespaces")
	awaitFailingDeletion(k, "long-outage")

	k.Close(app)
	k.AwaitEvent(app, "Normal NamespaceKept", "--teardown-timeout")
	k.AwaitEvent(app, "Warning TeardownTimedOut")
	k.AwaitData("long-outage", "long-outage", "token=one")
	k.Expect(k.Record("long-outage").Active()).To(BeFalse())
}

// refuseScheduledDeletion leaves a deletion that is due, refused, and has no Application to count from.
func refuseScheduledDeletion(k *kit.Kit, name string) (binding client.Object) {
	k.T.Helper()
	app, visitor := seeded(k, name), k.App(name+"-visitor", kit.Into(name), kit.Unmanaged)
	binding = k.Deny(name, "DELETE", "namespaces", "oldObject.metadata.name == '"+name+"'", "'not today'")
	awaitFailingDeletion(k, name)
	k.Close(app)
	k.Close(visitor)
	return binding
}

func TestAFewRefusalsDoNotCancelAScheduledDeletion(t *testing.T) {
	k := withDefaults(t)
	binding := refuseScheduledDeletion(k, "refused-briefly")
	k.Eventually(func() int { return len(k.Times("delete namespaces refused-briefly")) }).WithPolling(time.Second).Should(BeNumerically(">=", 5))
	k.Delete(binding)
	k.AwaitGone(kit.NamespaceNamed("refused-briefly"))
}

func TestTheTimeoutOfAScheduledDeletionCountsFromTheFirstRefusal(t *testing.T) {
	k := withShortTimeout(t)
	refuseScheduledDeletion(k, "refused-always")
	k.Eventually(func() bool { return k.Record("refused-always").Active() }).Should(BeFalse())
	k.AwaitEvent(k.FetchNamespace("refused-always"), "Normal NamespaceKept", "--teardown-timeout", "not today")
	firstRefusal, patches := k.Times("delete namespaces refused-always")[0], k.Times("patch namespaces refused-always")
	k.Expect(patches[len(patches)-1]).To(BeTemporally(">=", firstRefusal.Truncate(time.Second).Add(3*time.Second)))
}
