// Package sharing_test checks the rules for copies, for both ways to write a rule.
package sharing_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

var (
	// selectorMode has no Argo CD at all.
	selectorMode = kit.Share(kit.NoArgo)
	withArgo     = kit.Share(kit.Argo2)
)

func TestMain(m *testing.M) { kit.Main(m) }

// arrange gives a test the namespace NAME-src on the hub, and NAME-a and NAME-b with the label
// test=NAME on the destination.
func arrange(t *testing.T, name string) *kit.Kit {
	t.Helper()
	t.Parallel()
	k := selectorMode(t)
	namespaces(k, name)
	return k
}

// arrangeOnHub is arrange for a test in which a target namespace holds a source.
func arrangeOnHub(t *testing.T, name string) *kit.Kit {
	t.Helper()
	t.Parallel()
	k := selectorMode(t).HubOnly("only there can a target namespace hold a source")
	namespaces(k, name)
	return k
}

// withOwnCluster is arrange for a test that starts and stops the controller itself.
func withOwnCluster(t *testing.T, name string) *kit.Kit {
	t.Helper()
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	namespaces(k, name)
	return k
}

func namespaces(k *kit.Kit, name string) {
	k.HubNamespace(name + "-src")
	k.Namespace(name+"-a", "test="+name)
	k.Namespace(name+"-b", "test="+name)
}

// from is the spec that copies NAME-src/NAME to the namespaces labelled test=NAME.
func from(name string) string {
	return fmt.Sprintf("sourceNamespace: %[1]s-src, sourceSecretName: %[1]s, %s", name, to(name))
}

func to(name string) string { return "targetNamespaceSelector: {matchLabels: {test: " + name + "}}" }

// ruleTest is a test of the rule NAME. rule is what Events are about.
type ruleTest func(k *kit.Kit, name string, source *corev1.Secret, rule client.Object)

// bothWays runs a test once the Secret NAME, with token=one, has reached NAME-a
// and NAME-b: by a SecretSync, and by a label.
func bothWays(t *testing.T, stem string, test ruleTest) {
	t.Helper()
	bothWaysAfter(t, arrange, stem, test)
}

func bothWaysAfter(t *testing.T, arrange func(*testing.T, string) *kit.Kit, stem string, test ruleTest) {
	t.Helper()
	t.Parallel()
	for _, way := range []string{"sync", "label"} {
		t.Run(way, func(t *testing.T) {
			name := stem + "-" + way
			k := arrange(t, name)
			var source *corev1.Secret
			var rule client.Object
			if way == "sync" {
				source, rule = k.Secret(name+"-src", name, "token=one"), k.Sync(name, from(name))
			} else {
				source = k.Shared(name, "berth.dev/namespace-selector=test="+name)
				rule = source
			}
			k.AwaitData(name+"-a", name, "token=one")
			k.AwaitData(name+"-b", name, "token=one")
			test(k, name, source, rule)
		})
	}
}

// awaitDenial waits until an admission policy is in force for a Secret.
func awaitDenial(k *kit.Kit, probe *corev1.Secret) {
	k.T.Helper()
	k.Eventually(func() error { return k.Client.Create(k.Ctx, probe.DeepCopy(), client.DryRunAll) }).
		Should(MatchError(ContainSubstring("ValidatingAdmissionPolicy")))
}
