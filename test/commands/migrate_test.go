package commands_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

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
	mirror := k.Secret("team-a", "pull", "token="+canary)
	k.Patch(mirror, "metadata: {labels: {team: a}, annotations: {reflector.v1.k8s.emberstack.com/reflects: platform/pull}}")
	k.ConfigMap("platform", "ca", "replicator.v1.mittwald.de/replicate-to: team-b")

	migration := berth(k, "migrate")
	k.Expect(migration.stdout).To(row("# Secret team-a/pull: Its adoption drops these labels, .*: team$"))
	k.Expect(migration.stderr).To(HavePrefix("warning: read the 1 comment"))
	for _, manifests := range []string{migration.stdout, table(k, 0, "migrate", "-o", "json")} {
		k.Expect(piped(k, manifests, "plan", "-f", "-").stdout).To(And(
			row("update copy", "Secret team-a/pull"),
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

func TestMigrateKeepsATargetsOwnKeysAndType(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	for _, name := range []string{"platform", "own-keys", "own-type", "unfit", "empty"} {
		k.Namespace(name)
	}
	data := []string{"tls.crt=" + canary, "tls.key=" + canary, ".dockerconfigjson=" + canary}
	k.Patch(k.Secret("platform", "cert", data...), `metadata: {annotations: {replicator.v1.mittwald.de/replicate-to-matching: ""}}`)
	k.Secret("own-keys", "cert", "tls.crt=old", "local="+canary)
	typed := k.Apply("{apiVersion: v1, kind: Secret, metadata: {namespace: own-type, name: cert}, type: kubernetes.io/tls, stringData: {tls.crt: old, tls.key: old}}")
	k.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: unfit, name: cert}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}`)

	manifests := berth(k, "migrate").stdout
	k.Expect(manifests).To(And(
		row("# Secret own-keys/cert: Left out.* lacks: local. Move them"), row("# Secret unfit/cert: Left out.* would change its type"),
		Not(ContainSubstring("targetNamespaceSelector")),
	))
	_, err := k.KubectlInput(k.Ctx, manifests, "apply", "-f", "-")
	k.Must(err)
	k.Settle(k.Run())
	k.Namespace("later")

	k.Expect(k.AwaitData("own-type", "cert", data...)).To(And(HaveField("Type", corev1.SecretTypeTLS), HaveField("UID", typed.GetUID())))
	k.Expect(k.AwaitData("empty", "cert", data...).Type).To(Equal(corev1.SecretTypeOpaque))
	k.Expect(k.AwaitData("later", "cert", data...).Type).To(Equal(corev1.SecretTypeOpaque))
	k.Expect(k.AwaitData("unfit", "cert", ".dockerconfigjson={}").Type).To(Equal(corev1.SecretTypeDockerConfigJson))
	k.ExpectData("own-keys", "cert", "tls.crt=old", "local="+canary)
}

func TestMigrateNamesTheConflictsThatPlanFinds(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	for _, name := range []string{"platform", "deployed", "plain"} {
		k.Namespace(name)
	}
	k.Namespace("marked", "berth.dev/protected=true")
	k.ConfigMap("platform", "ca", `replicator.v1.mittwald.de/replicate-to: ".*"`)
	for _, name := range []string{"default", "marked", "plain"} {
		k.ConfigMap(name, "ca", "")
	}
	k.ConfigMap("deployed", "ca", `argocd.argoproj.io/tracking-id: "shop:/ConfigMap:deployed/ca", kubectl.kubernetes.io/last-applied-configuration: "{}"`)

	manifests := berth(k, "migrate").stdout
	report := piped(k, manifests, "plan", "-f", "-").stdout
	for _, name := range []string{"default", "marked", "deployed"} {
		k.Expect(manifests).To(row("# ConfigMap " + name + "/ca: Berth will not take it over.* delete it once the old controller is off"))
		k.Expect(report).NotTo(ContainSubstring(name + "/ca"))
	}
	k.Expect(manifests).NotTo(ContainSubstring("plain/ca"))
	k.Expect(report).To(And(row("update copy", "ConfigMap plain/ca"), row("CopiesFailed", "SecretSync platform.ca.*", "3 namespaces fail")))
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
