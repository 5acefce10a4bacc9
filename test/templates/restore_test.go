package templates_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

func TestARestoredNamespaceGetsItsOldPasswordBack(t *testing.T) {
	t.Parallel()
	const name = "restored"
	k := shared(t)
	generating := template(k, name, applications(name)+database)
	app := k.Preview(name, kit.Labelled("test="+name))
	awaitStatus(k, generating, "Synced", 1, 0)
	namespace, secret, values := k.FetchNamespace(name), kit.SecretNamed(name, "db"), k.Data(name, "db")
	k.Expect(k.Exists(secret)).To(BeTrue())
	k.Close(app)
	k.ExpectNoNamespace(name)

	backupOf := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: m.Labels, Annotations: m.Annotations}
	}
	k.Create(&corev1.Namespace{ObjectMeta: backupOf(namespace.ObjectMeta)})
	k.AwaitEvent(k.App(name, kit.Labelled("test="+name)), "Warning NotSeeded", "berth.dev/adopt")
	k.Patch(kit.NamespaceNamed(name), `metadata: {labels: {berth.dev/adopt: "true"}}`)
	k.Expect(awaitFailure(k, generating, "AwaitingRestore")).To(ContainSubstring("looks restored"))
	k.ExpectNoSecret(name, "db")

	k.Create(&corev1.Secret{ObjectMeta: backupOf(secret.ObjectMeta), Data: secret.Data})
	awaitStatus(k, generating, "Synced", 1, 0)
	k.Expect(k.Data(name, "db")).To(And(HaveKey("password"), Equal(values)))
}
