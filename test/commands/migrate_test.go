package commands_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestAMigrationFromReflectorAndReplicator(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	for _, name := range []string{"platform", "team-a", "team-b", "team-private"} {
		k.Namespace(name)
	}
	k.Patch(k.Secret("platform", "pull", "token="+canary), `
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: team-a,team-b
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: team-.*`)
	mirror := k.Secret("team-a", "pull", "token="+canary, "local="+canary)
	k.Patch(mirror, "metadata: {annotations: {reflector.v1.k8s.emberstack.com/reflects: platform/pull}}")
	k.ConfigMap("platform", "ca", "replicator.v1.mittwald.de/replicate-to: team-b")

	migration := berth(k, "migrate")
	k.Expect(migration.stdout).To(row("# Secret team-a/pull: Its adoption drops the keys that Secret platform/pull lacks: local$"))
	k.Expect(migration.stderr).To(HavePrefix("warning: read the 1 comment"))
	for _, manifests := range []string{migration.stdout, table(k, 0, "migrate", "-o", "json")} {
		k.Expect(piped(k, manifests, "plan", "-f", "-").stdout).To(And(
			row("update copy", "Secret team-a/pull", ".*loses the keys that the source lacks: local"),
			row("create copy", "Secret team-b/pull"), row("create copy", "ConfigMap team-b/ca"), Not(ContainSubstring("team-private")),
		))
	}
	k.Expect(kubectl(k, "get", "secretsyncs", "-o", "name")).To(BeEmpty())

	_, err := k.KubectlInput(k.Ctx, migration.stdout, "apply", "-f", "-")
	k.Must(err)
	k.Settle(k.Run())
	k.Expect(k.AwaitData("team-a", "pull", "token="+canary).UID).To(Equal(mirror.UID))
	awaitCopy(k, "team-b", "pull")
	k.ExpectNoSecret("team-private", "pull")

	typo := strings.Replace(migration.stdout, "- team-a", "- taem-a", 1)
	k.Expect(piped(k, typo, "plan", "-f", "-").stdout).To(And(row("delete copy", "Secret team-a/pull"), row("1 of them would delete a copy")))
	k.Expect(berth(k, "migrate").stdout).To(And(ContainSubstring("has taken its copies over already"), Not(ContainSubstring("kind: SecretSync"))))
}

func TestPlanWarnsOfCopiesThatDeckhouseGuards(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	k.Namespace("team")
	k.Namespace("d8-system")
	const enabled = `secret-copier.deckhouse.io/enabled: ""`
	k.Patch(k.Secret("default", "cluster-key", "token="+canary), "metadata: {labels: {"+enabled+"}}")
	k.Patch(k.Secret("team", "cluster-key", "token="+canary),
		"metadata: {labels: {heritage: deckhouse, "+enabled+`}, annotations: {secret-copier.deckhouse.io/created-at: "2026-01-01T00:00:00Z"}}`)

	k.Expect(table(k, 0, "plan", "--compat=deckhouse")).To(And(
		row("Forbidden", "Secret default/cluster-key", ".*heritage=deckhouse"), Not(ContainSubstring("d8-system/cluster-key")),
	))
}
