package upgrade_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// testHubRecord has the old release run on a cluster that a Berth on another cluster serves.
func testHubRecord(t *testing.T, old, current version) {
	k := old.newCluster(t, "serviceaccount")
	spoke := filepath.Join(current.config, "spoke")
	_, err := k.Kubectl(k.Ctx, "apply", "-k", spoke)
	k.Must(err)
	// This replaces the policy that both have with the old one.
	old.install(k)
	old.start(k)

	ns := k.Namespace("theirs")
	hubs := fmt.Sprintf(`{"version":3,"installation":"hub","uid":%q,"owned":true}`, ns.UID)
	k.Patch(ns, fmt.Sprintf(`metadata: {annotations: {berth.dev/record: %q}}`, hubs))
	stored := func() string { return k.FetchNamespace(ns.Name).Annotations["berth.dev/record"] }
	k.AwaitEvent(k.App(ns.Name), "Warning WriteFailed")
	k.Expect(stored()).To(Equal(hubs))

	if old.name == firstRelease {
		// Only the policy has stopped it.
		_, err = k.Kubectl(k.Ctx, "delete", "-f", filepath.Join(spoke, "records.yaml"))
		k.Must(err)
		k.Eventually(stored).ShouldNot(Equal(hubs))
	}
}
