package sharing_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestWhatChangesWhileBerthIsDownIsCaughtUpWith(t *testing.T) {
	k := withOwnCluster(t, "down")
	source := k.Secret("down-src", "down", "token=one")
	narrowed, deleted := k.Sync("narrowed", from("down")), k.Sync("deleted", from("down")+", targetSecretName: deleted")
	retained := k.Sync("retained", from("down")+", targetSecretName: retained, deletionPolicy: Retain")
	labelled := k.Shared("labelled", "berth.dev/namespaces=down-a", "berth.dev/image-pull-secret-service-accounts=default")
	first := k.Run()
	k.Settle(first)
	awaitPullSecrets(k, account("down-a", "default"), "labelled")
	k.Must(first.Stop())

	k.Patch(narrowed, "spec: {excludeNamespaces: [down-b]}")
	k.Delete(deleted)
	k.Delete(retained)
	k.Delete(labelled)
	k.Rotate(source, "token=two")
	// A restore from a backup brings a copy back with a new UID.
	restored := k.AwaitData("down-a", "down", "token=one")
	k.Delete(restored)
	restored.UID, restored.ResourceVersion, restored.OwnerReferences = "", "", nil
	k.Create(restored)

	k.Settle(k.Run())
	k.Expect(k.AwaitData("down-a", "down", "token=two").UID).To(Equal(restored.UID))
	k.ExpectNoSecret("down-b", "down")
	k.ExpectNoSecret("down-a", "deleted")
	k.AwaitGone(kit.SecretNamed("down-a", "labelled"))
	k.ExpectData("down-a", "retained", "token=one")
	awaitPullSecrets(k, account("down-a", "default"))
}

func TestRemovingOrReinstallingBerthLeavesTheCopies(t *testing.T) {
	k := withOwnCluster(t, "gone")
	k.HubNamespace("sources")
	k.Secret("gone-src", "gone", "token=one")
	k.Sync("gone", from("gone"))
	k.SharedFrom("sources", "labelled", "berth.dev/namespaces=gone-a")
	first := k.Run("--source-namespaces=sources")
	k.Settle(first)
	expectCopies := func(c *kit.Controller) {
		t.Helper()
		k.Settle(c)
		k.ExpectData("gone-a", "gone", "token=one")
		k.ExpectData("gone-a", "labelled", "token=one")
	}

	_, err := k.Kubectl(k.Ctx, "delete", "crd/secretsyncs.berth.dev", "namespace/sources")
	k.Must(err)
	expectCopies(first)
	k.HubNamespace("sources")
	_, err = k.InstallBerth(k.Ctx)
	k.Must(err)
	expectCopies(first)
	k.Must(first.Stop())
	expectCopies(k.Run("--source-namespaces=sources"))

	// The same rule in the new install takes its copies back.
	sync := k.Sync("gone", from("gone"))
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Delete(sync)
	k.AwaitGone(kit.SecretNamed("gone-a", "gone"))
}

func TestTheResyncCatchesWhatADeafWatchMisses(t *testing.T) {
	k := withOwnCluster(t, "deaf")
	source := k.Shared("deaf", "berth.dev/namespaces=deaf-a, deaf-b")
	proxy := k.ThroughAll()
	k.RunAs(proxy.Identity, "--resync=2s")
	secret := k.AwaitData("deaf-a", "deaf", "token=one")
	proxy.PauseWatches(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/secrets") })

	k.Delete(secret)
	k.Expect(k.AwaitData("deaf-a", "deaf", "token=one").UID).NotTo(Equal(secret.UID))
	k.Rotate(source, "token=two")
	k.AwaitData("deaf-b", "deaf", "token=two")
}
