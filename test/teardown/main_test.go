// Package teardown_test follows Applications from their claim to their release.
// The tests play Argo CD's part themselves, and spell out Berth's public names.
package teardown_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

const (
	finalizer          = "berth.dev/teardown"
	generatedFinalizer = "post-delete-finalizer.argocd.argoproj.io/berth"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	// pull is shared with every managed Application.
	pull = "pull"
	// arn is how Amazon's Argo CD names the cluster that it runs for.
	arn = "arn:aws:eks:eu-west-1:111122223333:cluster/here"
)

var flags = []string{"--protected-namespaces=vault-*", "--local-servers=https://here.example," + arn, "--manage-namespaces-for=delegated-*"}

var clusters = map[string]func(testing.TB) *kit.Kit{
	"argocd2": kit.Share(kit.Argo2, flags...),
	"argocd3": kit.Share(kit.Argo3, flags...),
}

// versions are the clusters to use, the usual one first. Argo CD's CRDs are on the hub whatever the
// destination, so -remote saves the two control planes for a second version.
func versions() []string {
	if kit.Remote() {
		return []string{"argocd3"}
	}
	return []string{"argocd2", "argocd3"}
}

func TestMain(m *testing.M) { kit.Main(m) }

// onBothVersions runs a test with the CRDs of Argo CD 2 and of Argo CD 3. A few tests do,
// which between them cover the fields that Berth reads and writes.
func onBothVersions(t *testing.T, test func(k *kit.Kit)) {
	t.Helper()
	t.Parallel()
	for _, version := range versions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(withPull(clusters[version](t)))
		})
	}
}

// withDefaults gives a test the shared controller that has Berth's default waits.
func withDefaults(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(clusters[versions()[0]](t))
}

// each runs a test for each case, side by side. A case's name is also that of its namespace.
func each[Case any](t *testing.T, cluster func(*testing.T) *kit.Kit, cases map[string]Case, test func(k *kit.Kit, name string, c Case)) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { test(cluster(t), name, c) })
	}
}

// shortWaits has delays short enough for a test to wait for, and adopts no existing namespace.
var shortWaits = kit.Share(kit.Argo2, "--settle=4s", "--brake-period=10s", "--adopt-within=0", "--projects=default,preview-*")

func withShortWaits(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(shortWaits(t))
}

// shortTimeout times a teardown out before Kubernetes can delete a namespace, and has no brake.
var shortTimeout = kit.Share(kit.Argo2, "--teardown-timeout=3s", "--brake-period=0")

// withShortTimeout runs its test alone, since the load of the parallel tests can use up the timeout.
func withShortTimeout(t *testing.T) *kit.Kit {
	t.Helper()
	return withPull(shortTimeout(t))
}

// withOwnCluster is for a test that starts and stops the controller itself.
func withOwnCluster(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(kit.New(t, kit.Argo2))
}

func withPull(k *kit.Kit) *kit.Kit {
	consent := ""
	if kit.Remote() {
		// The hub too, for the tests that stay there.
		consent = `berth.dev/clusters: "*"`
	}
	k.Apply(`
apiVersion: v1
kind: Secret
metadata: {namespace: berth-system, name: pull, labels: {berth.dev/share: "true"}, annotations: {` + consent + `}}
data: {token: b25l}`)
	return k
}

// seeded opens a preview and waits for its copy.
func seeded(k *kit.Kit, name string, options ...kit.AppOption) *argocd.Application {
	k.T.Helper()
	app := k.Preview(name, options...)
	k.AwaitData(app.Spec.Destination.Namespace, pull, "token=one")
	return app
}

// expectServed shows that Berth has made a pass over a namespace and still seeds it.
func expectServed(k *kit.Kit, namespace string) {
	k.T.Helper()
	k.Delete(kit.SecretNamed(namespace, pull))
	k.AwaitData(namespace, pull, "token=one")
}

// cascade plays Argo CD's deletion of an Application that has the resources finalizer.
func cascade(k *kit.Kit, app *argocd.Application, deleted ...client.Object) {
	k.T.Helper()
	k.Delete(app)
	for _, object := range deleted {
		k.Delete(object)
	}
	k.Strip(app, resourcesFinalizer)
	k.AwaitGone(app)
}

// customResource creates an object named main of a kind that has a group and a CRD of its own.
func customResource(k *kit.Kit, kind, namespace, annotations string) (object, crd client.Object) {
	k.T.Helper()
	group, plural := namespace+".example.com", strings.ToLower(kind)+"s"
	crd = k.Apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, plural, group, kind))
	k.Eventually(func() error {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: group + "/v1", Kind: kind + "List"}}
		return k.Client.List(k.Ctx, list)
	}).Should(Succeed())
	return k.Apply(fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {namespace: %s, name: main, annotations: {%s}}}", group, kind, namespace, annotations)), crd
}

func deployment(k *kit.Kit, namespace string) {
	k.T.Helper()
	k.Apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: ` + namespace + `}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}`)
}

// blocker keeps a namespace Terminating until its finalizer example.com/hold is stripped.
func blocker(k *kit.Kit, namespace string) client.Object {
	k.T.Helper()
	return k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: blocker, namespace: " + namespace + ", finalizers: [example.com/hold]}}")
}
