package faults_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestAnApplicationThatTheWatchHasNotShownKeepsTheNamespace(t *testing.T) {
	k, _ := arrange(t)
	proxy := k.Through()
	k.RunAs(proxy.Identity)
	for name, newcomer := range map[string][]kit.AppOption{"managed": nil, "unmanaged": {kit.Unmanaged}} {
		// The deletion is due at a time, so it needs no word from the watch.
		k.Close(k.Preview(name+"-1", kit.Into(name), kit.Annotated("berth.dev/grace-period=6s")))
		proxy.PauseWatches(about("applications"))
		k.App(name+"-2", append(newcomer, kit.Into(name))...)
		k.Eventually(func() bool {
			r := k.Record(name)
			return r == nil || r.Pending == nil || !r.Pending.BlockedUntil.IsZero()
		}).Should(BeTrue())
		k.ExpectKept(name)
		proxy.ResumeWatches()
	}
}

func TestAProtectionThatTheWatchHasNotShownKeepsTheNamespace(t *testing.T) {
	k, _ := arrange(t)
	proxy := k.Through()
	k.RunAs(proxy.Identity)
	app := k.Preview("preview")
	proxy.PauseWatches(about("namespaces"))
	k.Patch(kit.NamespaceNamed("preview"), `metadata: {labels: {berth.dev/protected: "true"}}`)
	k.Close(app)
	k.ExpectKept("preview")
	k.AwaitEvent(app, "Normal NamespaceKept", "protected")
}

func TestAWatchThatExpiresMissesNoDeletion(t *testing.T) {
	k, source := arrange(t)
	extra := k.Shared("extra")
	proxy := k.Through()
	k.RunAs(proxy.Identity, "--settle=1s")
	staying, leaving, vanishing := open(k, "staying", 3), open(k, "leaving", 3), k.Preview("vanishing")
	awaitCopies(k, 14, "one")

	proxy.PauseWatches(nil)
	closeAll(k, leaving)
	k.Strip(vanishing, "berth.dev/teardown")
	k.Close(vanishing)
	k.Delete(extra)
	k.Delete(kit.SecretNamed("staying-0", "pull"))
	k.Rotate(source, "token=two")
	proxy.ExpireWatches()

	awaitTeardown(k, leaving)
	k.AwaitGone(kit.NamespaceNamed("vanishing"))
	awaitCopies(k, len(staying), "two")
	k.Expect(k.Writes()).NotTo(ContainElement(MatchRegexp(`^delete (namespaces staying|secrets staying.*/pull)`)))
}

func TestASetThatTheWatchHasNotShownStillKeeps(t *testing.T) {
	k, _ := arrange(t)
	proxy := k.Through()
	k.RunAs(proxy.Identity)
	proxy.PauseWatches(about("applicationsets"))
	k.Close(k.Preview("preview", kit.OwnedBy(k.Set("late", "metadata: {annotations: {berth.dev/on-delete: keep}}"))))
	k.ExpectKept("preview")
}
