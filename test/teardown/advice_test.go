package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestTheAdviceForAGeneratedApplicationWorks(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("advised", managedSet)
	app := seeded(k, "advised-1", kit.Unmanaged, kit.OwnedBy(set))
	// A set strips annotations from its Applications, so the advice names what it leaves alone.
	k.AwaitEvent(app, "Normal Claimed", "berth.dev/on-delete=keep")
	k.Expect(k.Events(app)).To(ContainElement(MatchRegexp(`(?i)^Normal Claimed: .*annotate (the )?(namespace|ApplicationSet)`)))

	k.Patch(kit.NamespaceNamed("advised-1"), "metadata: {annotations: {berth.dev/on-delete: keep}}")
	k.Close(app)
	k.ExpectKept("advised-1")
}

func TestOnlyAnApplicationWithoutTheResourcesFinalizerHearsOfNonCascadingDeletes(t *testing.T) {
	k := withDefaults(t)
	without, with := k.Preview("told-without"), k.Preview("told-with", kit.Finalized(resourcesFinalizer))
	k.AwaitEvent(without, "Normal Claimed", "cascad")
	k.AwaitEvent(with, "Normal Claimed")
	k.Expect(k.Events(with)).NotTo(ContainElement(ContainSubstring("cascad")))
}
