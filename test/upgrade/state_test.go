package upgrade_test

import (
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// state is what the old release has made of a cluster. An Application's namespace has its name, but for lastInShared.
type state struct {
	// token goes to every managed Application, and named to the namespace team alone.
	token, named *corev1.Secret
	// registry merges two pull secrets. opaque attaches a Secret that the kubelet ignores.
	registry, opaque *v1alpha1.SecretSync

	plain, generated, stray *argocd.Application
	// closing has a short grace period, and is still open.
	closing *argocd.Application
	// lastInShared claims the namespace shared, which an Application with on-delete: keep has left.
	lastInShared *argocd.Application

	// checks are those of the release's scenarios, by name.
	checks map[string]check
}

func makeState(k *kit.Kit, old version) state {
	s := state{checks: map[string]check{}}
	k.Namespace("team")
	s.token = k.Shared("token")
	s.named = k.Shared("named", "berth.dev/namespaces=team")
	pullSecret(k, "first", "one.example.com")
	pullSecret(k, "second", "two.example.com")
	s.registry = k.Sync("registry", `
  sources: [{secret: {namespace: berth-system, name: first}}, {secret: {namespace: berth-system, name: second}}],
  targetSecretName: registry, targetApplications: {}, targetNamespaces: [team], targetLabels: {tier: pull},
  deletionPolicy: Retain, imagePullSecretServiceAccounts: [default]`)
	k.Secret("berth-system", "opaque", "token=one")
	s.opaque = k.Sync("opaque", "sourceNamespace: berth-system, sourceSecretName: opaque, targetNamespaces: [team], imagePullSecretServiceAccounts: [default]")
	k.Secret("team", "taken", "owner=team")
	conflict := k.Sync("conflict", "sourceNamespace: berth-system, sourceSecretName: opaque, targetSecretName: taken, targetNamespaces: [team]")

	s.plain = seeded(k, "plain")
	set := k.Set("previews", `metadata: {labels: {berth.dev/managed: "true"}}`)
	s.generated = seeded(k, "generated", kit.OwnedBy(set), kit.Unmanaged)
	s.stray = seeded(k, "stray", kit.Annotated("berth.dev/ondelete=keep"))
	s.closing = seeded(k, "grace-short", kit.Annotated("berth.dev/grace-period=15s"))
	k.Close(seeded(k, "grace-long", kit.Annotated("berth.dev/grace-period=1d")))

	s.lastInShared = seeded(k, "shared-web", kit.Into("shared"))
	k.Close(seeded(k, "shared-db", kit.Into("shared"), kit.Annotated("berth.dev/on-delete=keep")))
	k.Expect(k.Record("shared").Retention.KeptBy).To(Equal("argocd/shared-db"))

	preserving := k.Set("preserving", "spec: {syncPolicy: {preserveResourcesOnDeletion: true}}")
	k.Close(seeded(k, "frozen", kit.OwnedBy(preserving)))
	k.Expect(k.Record("frozen").Frozen).To(ConsistOf("registry", "token"))

	k.Eventually(k.PullSecrets).WithArguments("team", "default").Should(ConsistOf("registry", "opaque"))
	k.AwaitData("team", "named", "token=one")
	k.AwaitStatus(conflict, "CopiesFailed", 1, 0, 1)

	k.Apply(`{apiVersion: v1, kind: ConfigMap, data: {mode: preview},
  metadata: {namespace: berth-system, name: settings, labels: {berth.dev/share: "true"}, annotations: {berth.dev/namespaces: team}}}`)
	if old.commit == firstRelease {
		k.AwaitStatus(s.opaque, "Synced", 1, 1, 0)
	} else {
		k.AwaitStatus(s.opaque, "InvalidContent", 1, 1, 0)
		k.Eventually(k.Writes).Should(ContainElement("create configmaps team/settings"))
	}

	for _, scenario := range old.scenarios {
		s.checks[scenario.name] = scenario.prepare(k, old)
	}
	return s
}

// seeded opens a preview, and waits for its copies and its ServiceAccount's entry.
func seeded(k *kit.Kit, name string, options ...kit.AppOption) *argocd.Application {
	k.T.Helper()
	app := k.Preview(name, options...)
	namespace := app.Spec.Destination.Namespace
	k.AwaitData(namespace, "token", "token=one")
	k.Eventually(k.PullSecrets).WithArguments(namespace, "default").Should(ConsistOf("registry"))
	return app
}

func pullSecret(k *kit.Kit, name, registry string) {
	k.T.Helper()
	secret := kit.SecretNamed("berth-system", name)
	secret.Type = corev1.SecretTypeDockerConfigJson
	secret.StringData = kit.Pairs(dockerConfig(registry))
	k.Create(secret)
}

// dockerConfig is a pull secret's entry, as key=value.
func dockerConfig(registry string) string {
	return `.dockerconfigjson={"auths": {"` + registry + `": {"username": "previews", "password": "placeholder"}}}`
}
