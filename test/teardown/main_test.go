// Package teardown_test follows Applications from their claim to their release.
// The tests play Argo CD's part themselves, and spell out Berth's public names.
package teardown_test

import (
	"testing"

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
)

var clusters = map[string]func(testing.TB) *kit.Kit{
	"argocd2": kit.Share(kit.Argo2, "--protected-namespaces=vault-*", "--local-servers=https://here.example"),
	"argocd3": kit.Share(kit.Argo3, "--protected-namespaces=vault-*", "--local-servers=https://here.example"),
}

func TestMain(m *testing.M) { kit.Main(m) }

// onBoth runs a test with the CRDs of Argo CD 2 and of Argo CD 3, and Berth's default waits.
func onBoth(t *testing.T, test func(k *kit.Kit)) {
	t.Helper()
	t.Parallel()
	for name, cluster := range clusters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(withPull(cluster(t)))
		})
	}
}

// hasty has a --settle that is short enough to sit out, and owns only what it creates.
var hasty = kit.Share(kit.Argo2, "--settle=4s", "--adopt-within=0", "--projects=default,preview-*")

func inHaste(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(hasty(t))
}

// impatient gives up a teardown sooner than a namespace can go.
var impatient = kit.Share(kit.Argo2, "--teardown-timeout=3s")

func outOfPatience(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(impatient(t))
}

func alone(t *testing.T) *kit.Kit {
	t.Helper()
	t.Parallel()
	return withPull(kit.New(t, kit.Argo2))
}

func withPull(k *kit.Kit) *kit.Kit {
	k.Apply(`
apiVersion: v1
kind: Secret
metadata: {namespace: berth-system, name: pull, labels: {berth.dev/share: "true"}}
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
