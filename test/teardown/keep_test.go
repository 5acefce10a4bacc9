package teardown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

const undoKeepUntil = "metadata: {annotations: {berth.dev/keep-until: null}}"

func keepUntil(value string) string {
	return `metadata: {annotations: {berth.dev/keep-until: "` + value + `"}}`
}

func TestKeepOnTheNamespaceOutranksForceAndLeavesThePreviewAlone(t *testing.T) {
	k := withDefaults(t)
	app, ns := seeded(k, "pinned", kit.Annotated("berth.dev/on-delete=force")), kit.NamespaceNamed("pinned")
	k.Patch(ns, "metadata: {annotations: {berth.dev/on-delete: keep}}")
	expectServed(k, "pinned")
	k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))

	k.Close(app)
	k.ExpectKept("pinned")
	k.AwaitEvent(app, "Normal NamespaceKept", "berth.dev/on-delete")
	k.Expect(append(k.Events(app), k.Events(ns)...)).NotTo(ContainElement(HavePrefix("Warning")))
}

func TestKeepUntilOutranksForceAndLeavesThePreviewAlone(t *testing.T) {
	k := withDefaults(t)
	app, ns := seeded(k, "until-date", kit.Annotated("berth.dev/on-delete=force")), kit.NamespaceNamed("until-date")
	k.Patch(ns, keepUntil("2999-01-31"))
	expectServed(k, "until-date")
	k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))

	k.Close(app)
	k.ExpectKept("until-date")
	k.AwaitEvent(app, "Normal DeletionScheduled", "berth.dev/keep-until", "2999-02-01T00:00:00Z")
	k.Expect(append(k.Events(app), k.Events(ns)...)).NotTo(ContainElement(HavePrefix("Warning")))

	k.Patch(ns, undoKeepUntil)
	k.AwaitGone(ns)
}

func TestKeepUntilDelaysADeletionThatIsAlreadyScheduled(t *testing.T) {
	k := withDefaults(t)
	app, visitor := seeded(k, "until-time"), k.App("until-time-visitor", kit.Into("until-time"), kit.Unmanaged)
	k.Close(app)
	deadline := time.Now().Add(6 * time.Second).Truncate(time.Second)
	k.Patch(kit.NamespaceNamed("until-time"), keepUntil(deadline.In(time.FixedZone("", -7*60*60)).Format(time.RFC3339)))
	k.Close(visitor)

	k.AwaitGone(kit.NamespaceNamed("until-time"))
	k.Expect(k.Times("delete namespaces until-time")).To(HaveEach(BeTemporally(">=", deadline)))
}

func TestAKeepThatIsOverDelaysNothing(t *testing.T) {
	k := withDefaults(t)
	app, ns := seeded(k, "until-past"), kit.NamespaceNamed("until-past")
	k.Patch(ns, "metadata: {annotations: {berth.dev/on-delete: keep}}")
	expectServed(k, "until-past")
	k.Patch(ns, `metadata: {annotations: {berth.dev/on-delete: null, berth.dev/keep-until: "2001-01-01"}}`)
	k.Close(app)
	k.ExpectNoNamespace("until-past")
}

func TestAnUnreadableValueOnTheNamespaceKeepsIt(t *testing.T) {
	each(t, withDefaults, map[string]string{"until-garbled": "berth.dev/keep-until", "pinned-garbled": "berth.dev/on-delete"}, func(k *kit.Kit, name, key string) {
		app, ns := seeded(k, name, kit.Annotated("berth.dev/on-delete=force")), kit.NamespaceNamed(name)
		k.Patch(ns, "metadata: {annotations: {"+key+": next week}}")
		k.AwaitEvent(ns, "Warning InvalidValue", key)
		k.Close(app)
		k.ExpectKept(name)
	})
}

func TestAMarkIsForetoldAndForceOnTheSetClearsWhatItKept(t *testing.T) {
	k := withShortWaits(t)
	set := k.Set("pile", "")
	app, ns := seeded(k, "pile", kit.OwnedBy(set)), kit.NamespaceNamed("pile")
	k.ConfigMap("pile", "state", helmKeep)
	k.Patch(app, `status: {operationState: {phase: Succeeded, startedAt: "2026-01-01T00:00:00Z", finishedAt: "2026-01-01T00:01:00Z", operation: {sync: {}}}}`)
	k.AwaitEvent(app, "Warning NamespaceWillBeKept", "ConfigMap state", "berth.dev/on-delete: force")

	k.Close(app)
	k.ExpectKept("pile")
	k.Expect(k.Scrape(k.Controller).Sum("berth_kept_namespaces")).To(BeNumerically(">=", 1))

	k.Patch(set, "metadata: {annotations: {berth.dev/on-delete: force}}")
	k.AwaitEvent(k.FetchNamespace("pile"), "Normal DeletionScheduled", "withdrawn")
	k.AwaitGone(ns)
}
