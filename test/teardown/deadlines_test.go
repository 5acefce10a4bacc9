package teardown_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestAGracePeriodReleasesAtOnceAndSurvivesARestart(t *testing.T) {
	k := withOwnCluster(t)
	first := k.Run()
	app, patient := seeded(k, "grace", kit.Annotated("berth.dev/grace-period=8 seconds")), seeded(k, "patient", kit.Annotated("berth.dev/grace-period=1d"))
	closed := time.Now()
	k.Close(patient)
	k.Close(app)
	k.ExpectNoSecret("patient", pull)
	k.AwaitEvent(patient, "Normal DeletionScheduled", "grace period")
	k.Expect(k.Scrape(first).Sum("berth_teardowns_total", `outcome="deferred"`)).To(BeEquivalentTo(2))
	deadline := k.Record("patient").Retention.NotBefore
	k.Expect(deadline).To(BeTemporally("~", closed.Add(24*time.Hour), kit.Patience))
	first.Kill()

	second := k.Run()
	k.AwaitGone(kit.NamespaceNamed("grace"))
	requests := k.Requests()
	deletion := requests[slices.IndexFunc(requests, func(r testcluster.Request) bool { return kit.Describe(r) == "delete namespaces grace" })]
	k.Expect(deletion.Time).To(BeTemporally(">=", closed.Add(8*time.Second)))
	k.ExpectKept("patient")
	k.Expect(k.Record("patient").Retention.NotBefore).To(Equal(deadline))
	k.Expect(k.Scrape(second).Sum("berth_namespaces", `state="pending"`)).To(BeEquivalentTo(1))
}

func TestANewClaimCancelsADeletionAndInheritsOnlyTheOwnership(t *testing.T) {
	k := withShortWaits(t)
	k.Close(seeded(k, "cancelled", kit.Annotated("berth.dev/grace-period=1d")))
	uid := k.Record("cancelled").UID

	app := seeded(k, "cancelled")
	k.AwaitEvent(app, "Normal DeletionCancelled")
	k.Expect(k.Record("cancelled").UID).To(Equal(uid))
	k.Close(app)
	k.ExpectNoNamespace("cancelled")
}

func TestWhatHappensWhileBerthIsDownIsCaughtUpWith(t *testing.T) {
	k := withOwnCluster(t)
	first := k.Run()
	closed, vanished := seeded(k, "closed"), seeded(k, "vanished")
	orphaned := seeded(k, "orphaned", kit.Finalized(resourcesFinalizer))
	deployment(k, "orphaned")
	k.Must(first.Stop())

	k.Delete(closed)
	k.Strip(vanished, finalizer)
	k.Close(vanished)
	k.Strip(orphaned, finalizer, resourcesFinalizer)
	k.Close(orphaned)
	k.Namespace("unrecorded")
	unrecorded, unborn := k.App("unrecorded", kit.Finalized(finalizer)), k.App("unborn", kit.Finalized(finalizer))
	k.Delete(unrecorded)
	k.Delete(unborn)

	k.Run("--settle=3s")
	k.AwaitEvent(vanished, "Normal DeletionScheduled", "vanished")
	k.AwaitEvent(orphaned, "Normal NamespaceKept", "Deployment/web")
	k.AwaitGone(closed)
	k.AwaitGone(unrecorded)
	k.AwaitGone(unborn)
	k.AwaitGone(kit.NamespaceNamed("vanished"))
	k.ExpectNoNamespace("closed")
	k.ExpectNoNamespace("unrecorded")
	k.Expect(k.Writes()).NotTo(ContainElement("create namespaces unborn"))
	k.ExpectKept("orphaned")
	k.ExpectData("orphaned", pull, "token=one")
}

func TestAStuckNamespaceIsNamedWhileBerthWaits(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "stuck")
	hold := blocker(k, "stuck")
	k.Delete(app)
	k.AwaitEvent(app, "Warning NamespaceStuck", "example.com/hold")
	k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))
	k.Strip(hold, "example.com/hold")
	k.AwaitGone(app)
}

func TestTheWaitForAStuckNamespaceEnds(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "timed-out")
	hold := blocker(k, "timed-out")
	k.Close(app)
	k.AwaitEvent(app, "Warning TeardownTimedOut", "Terminating")
	k.Expect(k.Finalizers(hold)).To(ConsistOf("example.com/hold"))
	k.Expect(k.Scrape(k.Controller).Sum("berth_teardowns_total", `outcome="timed_out"`)).To(BeNumerically(">=", 1))
}

func TestTheWaitForADeadOperationEnds(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "dead-sync")
	k.Patch(app, "operation: {sync: {}}")
	k.Close(app)
	k.Expect(k.Live("dead-sync")).To(BeFalse())
}

func TestASyncThatOutlastsTheTimeoutIsTerminated(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "endless-sync", kit.Finalized(resourcesFinalizer))
	k.Patch(app, `{operation: {sync: {}}, status: {operationState: {phase: Running, message: waiting for a hook, startedAt: "2026-01-01T00:00:00Z", operation: {sync: {}}}}}`)
	k.Delete(app)
	k.AwaitEvent(app, "Normal SyncTerminated")
	state, err := k.Kubectl(k.Ctx, "get", "-n", "argocd", "application", app.Name, "-o", "jsonpath={.status.operationState.phase}, {.status.operationState.message}")
	k.Must(err)
	k.Expect(state).To(Equal("Terminating, waiting for a hook"))
	k.ExpectKept("endless-sync")
}

func TestADeletionThatIsRefusedLeavesNoApplicationStuck(t *testing.T) {
	k := withShortTimeout(t)
	app := seeded(k, "undeletable")
	k.Shared("undeletable", "berth.dev/namespaces=undeletable")
	k.AwaitData("undeletable", "undeletable", "token=one")
	k.Deny("undeletable", "DELETE", "namespaces", "oldObject.metadata.name == 'undeletable'", "'ask the platform team'")
	awaitFailingDeletion(k, "undeletable")

	k.Close(app)
	k.ExpectKept("undeletable")
	k.AwaitEvent(app, "Normal NamespaceKept", "--teardown-timeout", "ask the platform team")
	warnings := slices.DeleteFunc(k.Events(app), func(event string) bool { return !strings.HasPrefix(event, "Warning WriteFailed") })
	k.Expect(warnings).To(HaveLen(1))

	// Berth stops trying, and the namespace gets what selects it by name again.
	k.Expect(k.Record("undeletable").Active()).To(BeFalse())
	k.AwaitData("undeletable", "undeletable", "token=one")
	k.ExpectNoSecret("undeletable", pull)
}
