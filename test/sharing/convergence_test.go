package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func TestRotatedValuesAndRemovedKeysFollow(t *testing.T) {
	bothWays(t, "rotate", func(k *kit.Kit, name string, source *corev1.Secret, rule client.Object) {
		k.AwaitEvent(rule, "Normal Synced", "2 in all")
		k.Rotate(source, "token=two", "extra=\x00\xff")
		k.AwaitData(name+"-a", name, "token=two", "extra=\x00\xff")
		k.Rotate(source, "extra=")
		k.AwaitData(name+"-a", name, "extra=")
		k.AwaitData(name+"-b", name, "extra=")
	})
}

func TestEditsAndDeletionsAreRepaired(t *testing.T) {
	bothWays(t, "repair", func(k *kit.Kit, name string, _ *corev1.Secret, _ client.Object) {
		secret := kit.SecretNamed(name+"-a", name)
		k.Rotate(secret, "token=tampered", "more=x")
		k.AwaitData(name+"-a", name, "token=one")
		k.Delete(secret)
		k.AwaitData(name+"-a", name, "token=one")

		k.Patch(secret, "{metadata: {labels: {berth.dev/copy: null, added: by-another}}, stringData: {token: tampered}}")
		k.Expect(k.AwaitData(name+"-a", name, "token=one").Labels).To(And(HaveKeyWithValue("berth.dev/copy", "true"), HaveKey("added")))
	})
}

func TestAnImmutableCopyIsReplaced(t *testing.T) {
	bothWays(t, "immutable", func(k *kit.Kit, name string, source *corev1.Secret, _ client.Object) {
		k.Patch(kit.SecretNamed(name+"-a", name), "immutable: true")
		k.Rotate(source, "token=two")
		k.AwaitData(name+"-a", name, "token=two")
	})
}

func TestAChangedTypeIsReplacedOnlyOnceTheReplacementIsValid(t *testing.T) {
	k := arrange(t, "retype")
	k.Secret("retype-src", "retype", "username=ann")
	sync := k.Sync("retype", from("retype"))
	before := k.AwaitData("retype-b", "retype", "username=ann")
	binding := k.Deny("retype", "CREATE", "secrets", "request.namespace == 'retype-b' && object.type != 'Opaque'", "'only Opaque'")
	awaitDenial(k, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "retype-b", Name: "probe"}, Type: "example.com/probe"})

	k.Patch(sync, "spec: {targetType: kubernetes.io/tls}")
	k.Expect(k.AwaitStatus(sync, "InvalidContent", 2, 0, 0)).To(ContainSubstring("tls.crt"))
	k.Patch(sync, "spec: {targetType: kubernetes.io/basic-auth}")
	k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)
	k.Expect(k.AwaitData("retype-a", "retype", "username=ann").Type).To(Equal(corev1.SecretTypeBasicAuth))
	k.Expect(k.AwaitData("retype-b", "retype", "username=ann").UID).To(Equal(before.UID))

	k.Delete(binding)
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Expect(k.AwaitData("retype-b", "retype", "username=ann").Type).To(Equal(corev1.SecretTypeBasicAuth))
}

func TestNamespacesGainAndLoseTheirCopy(t *testing.T) {
	bothWays(t, "follow", func(k *kit.Kit, name string, _ *corev1.Secret, _ client.Object) {
		k.Namespace(name+"-c", "test="+name)
		k.AwaitData(name+"-c", name, "token=one")
		k.Patch(kit.NamespaceNamed(name+"-a"), "metadata: {labels: {test: other}}")
		k.AwaitGone(kit.SecretNamed(name+"-a", name))
		k.Patch(kit.NamespaceNamed(name+"-b"), `metadata: {annotations: {berth.dev/isolated: "Yes"}}`)
		k.AwaitGone(kit.SecretNamed(name+"-b", name))
		k.ExpectData(name+"-c", name, "token=one")
	})
}

func TestDeletingTheRuleRemovesItsCopies(t *testing.T) {
	bothWays(t, "deleted", func(k *kit.Kit, name string, _ *corev1.Secret, rule client.Object) {
		label := "/" + name + `"`
		k.Eventually(func() float64 { return k.Scrape(k.Controller).Sum("berth_copies", label, `state="synced"`) }).Should(BeEquivalentTo(2))
		k.Delete(rule)
		k.AwaitGone(kit.SecretNamed(name+"-a", name))
		k.AwaitGone(kit.SecretNamed(name+"-b", name))
		k.Eventually(func() bool { return k.Scrape(k.Controller).Has("berth_copies", label) }).Should(BeFalse())
	})
}

func TestUnlabellingASecretRemovesItsCopies(t *testing.T) {
	k := arrange(t, "unlabel")
	source := k.Shared("unlabel", "berth.dev/namespaces=unlabel-a")
	for _, value := range []string{"null", `"False"`} {
		k.Patch(source, `metadata: {labels: {berth.dev/share: "YES"}}`)
		secret := k.AwaitData("unlabel-a", "unlabel", "token=one")
		k.Patch(source, "metadata: {labels: {berth.dev/share: "+value+"}}")
		k.AwaitGone(secret)
	}
}

func TestRetainedCopiesOutliveTheirSecretSync(t *testing.T) {
	k := arrange(t, "retain")
	source, sync := k.Secret("retain-src", "retain", "token=one"), k.Sync("retain", from("retain"))
	k.Sync("retain-witness", from("retain")+", targetSecretName: witness")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Patch(sync, "spec: {deletionPolicy: Retain}")
	k.Delete(sync)
	k.Eventually(func() map[string]string { return k.AwaitData("retain-a", "retain", "token=one").Annotations }).
		Should(HaveKeyWithValue("berth.dev/deletion-policy", "Retain"))
	k.Eventually(func() bool { return k.Scrape(k.Controller).Has("berth_rule_ready", `"secretsync/retain"`) }).Should(BeFalse())

	k.Rotate(source, "token=two")
	k.AwaitData("retain-a", "witness", "token=two")
	k.ExpectData("retain-a", "retain", "token=one")
}

func TestASourceMayComeLateGoAndComeBack(t *testing.T) {
	k := arrange(t, "late")
	sync := k.Sync("late", from("late"))
	k.Expect(k.AwaitStatus(sync, "SourceMissing", 2, 0, 0)).To(ContainSubstring("late-src/late"))
	k.AwaitEvent(sync, "Warning SourceMissing")
	source := k.Secret("late-src", "late", "token=one")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)

	k.Delete(source)
	k.AwaitStatus(sync, "SourceMissing", 2, 0, 0)
	k.ExpectData("late-a", "late", "token=one")
	source = k.Secret("late-src", "late", "token=two")
	secret := k.AwaitData("late-a", "late", "token=two")

	k.Patch(sync, "spec: {onSourceMissing: Delete}")
	k.Delete(source)
	k.AwaitGone(secret)
}

func TestANewTargetNameMovesTheCopies(t *testing.T) {
	k := arrange(t, "rename")
	source := k.Shared("rename", "berth.dev/namespaces=rename-a")
	old := k.AwaitData("rename-a", "rename", "token=one")
	k.Patch(source, `metadata: {annotations: {berth.dev/target-name: " Renamed\r\n"}}`)
	k.AwaitGone(old)
	k.ExpectData("rename-a", "renamed", "token=one")
}

func TestTheOldCopyStaysWhereTheNewNameCannotBeWritten(t *testing.T) {
	k := arrange(t, "move")
	k.Secret("move-src", "move", "token=one")
	sync := k.Sync("move", from("move")+", imagePullSecretServiceAccounts: [default]")
	for _, namespace := range []string{"move-a", "move-b"} {
		k.Eventually(k.PullSecrets).WithArguments(namespace, "default").Should(ConsistOf("move"))
	}
	stranger := k.Secret("move-a", "moved", "token=theirs")
	binding := k.Deny("move", "CREATE", "secrets", "request.namespace == 'move-b'", "'no'")
	awaitDenial(k, kit.SecretNamed("move-b", "probe"))

	k.Patch(sync, "spec: {targetSecretName: moved}")
	k.AwaitStatus(sync, "CopiesFailed", 2, 0, 2)
	for _, namespace := range []string{"move-a", "move-b"} {
		k.ExpectData(namespace, "move", "token=one")
		k.Expect(k.PullSecrets(namespace, "default")).To(ConsistOf("move"))
	}

	k.Delete(stranger)
	k.Delete(binding)
	k.AwaitStatus(sync, "InvalidContent", 2, 2, 0) // An Opaque Secret is no pull secret.
	for _, namespace := range []string{"move-a", "move-b"} {
		k.ExpectNoSecret(namespace, "move")
		k.Expect(k.PullSecrets(namespace, "default")).To(ConsistOf("moved"))
	}
}
