package teardown_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestANamespaceThatArgoCDHasJustCreatedIsOwned(t *testing.T) {
	k := withDefaults(t)
	ns := k.Namespace("just-made")
	app := seeded(k, "just-made")
	k.AwaitEvent(ns, "Normal Claimed", "argocd/just-made", "will be deleted")
	k.Close(app)
	k.ExpectNoNamespace("just-made")
}

func TestANamespaceThatHoldsAnOlderVolumeIsNotOwned(t *testing.T) {
	k := withDefaults(t)
	k.Namespace("monitoring")
	data := volume(k, "monitoring", "")
	// Timestamps have whole seconds.
	k.Eventually(time.Now).Should(BeTemporally(">", data.GetCreationTimestamp().Add(time.Second)))
	app := seeded(k, "monitoring")
	k.Close(app)
	k.AwaitEvent(app, "Normal NamespaceKept", "does not own")
	k.ExpectKept("monitoring")
}

func TestAnOlderNamespaceIsSeededAndKept(t *testing.T) {
	k := withShortWaits(t)
	k.Namespace("older")
	app := seeded(k, "older", kit.Annotated("berth.dev/on-delete=force"))
	k.AwaitEvent(app, "Normal Claimed", "will be kept", "berth.dev/adopt")
	k.Close(app)
	k.ExpectKept("older")
	k.ExpectNoSecret("older", pull)
	k.AwaitEvent(app, "Normal NamespaceKept", "does not own")
	k.Expect(k.Scrape(k.Controller).Sum("berth_teardowns_total", `outcome="kept"`)).To(BeNumerically(">=", 1))
}

func TestAdoptCountsWheneverItIsThere(t *testing.T) {
	k := withShortWaits(t)
	given, withdrawn := k.Namespace("given"), k.Namespace("withdrawn", "berth.dev/adopt=true")
	first, second := seeded(k, "given"), seeded(k, "withdrawn")
	k.Patch(given, `metadata: {annotations: {berth.dev/adopt: "yes"}}`)
	k.Patch(withdrawn, `metadata: {labels: {berth.dev/adopt: null}}`)
	k.Close(first)
	k.Close(second)
	k.ExpectNoNamespace("given")
	k.ExpectKept("withdrawn")
}

func TestARecordThatIsClonedOrGarbledOwnsNothing(t *testing.T) {
	k := withDefaults(t)
	seeded(k, "original")
	original := kit.NamespaceNamed("original")
	k.Exists(original)
	for name, text := range map[string]string{
		"cloned": original.Annotations["berth.dev/record"], "broken": `{"version":1,"owned":tr`,
	} {
		ns := kit.NamespaceNamed(name)
		ns.Annotations = map[string]string{"berth.dev/record": text}
		k.Create(ns)
		k.AwaitEvent(ns, "Warning RecordIgnored")
		k.Close(seeded(k, name))
		k.ExpectKept(name)
	}
	k.ExpectData("original", pull, "token=one")
}

func TestAnotherApplicationDoesNotOwnAKeptNamespace(t *testing.T) {
	k := withDefaults(t)
	first := seeded(k, "kept", kit.Annotated("berth.dev/on-delete= Keep "))
	k.Close(first)
	k.AwaitEvent(first, "Normal NamespaceKept", "keep")
	k.ExpectNoSecret("kept", pull)
	ns := kit.NamespaceNamed("kept")
	k.Exists(ns)
	k.Expect(ns.Labels).NotTo(HaveKey("berth.dev/claimed"))

	k.Close(seeded(k, "kept-next", kit.Into("kept")))
	k.ExpectKept("kept")
}

func TestANamespaceThatIsProtectedSinceIsKept(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "since", kit.Annotated("berth.dev/on-delete=force"))
	k.Patch(kit.NamespaceNamed("since"), `metadata: {labels: {berth.dev/protected: "true"}}`)
	k.Close(app)
	k.ExpectKept("since")
	k.ExpectNoSecret("since", pull)
	k.AwaitEvent(app, "Normal NamespaceKept", "protected")
}
