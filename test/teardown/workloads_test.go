package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func TestANonCascadingDeleteLeavesTheCopiesFrozen(t *testing.T) {
	onBothVersions(t, func(k *kit.Kit) {
		source := k.Shared("frozen", "berth.dev/application-selector=frozen")
		app := seeded(k, "orphaned", kit.Labelled("frozen=yes"), kit.Finalized(resourcesFinalizer))
		seeded(k, "thawed", kit.Labelled("frozen=yes"))
		k.AwaitData("orphaned", "frozen", "token=one")

		k.Strip(app, resourcesFinalizer)
		k.Close(app)
		k.AwaitEvent(app, "Normal NamespaceKept", "--cascade=false")

		k.Rotate(source, "token=two")
		k.AwaitData("thawed", "frozen", "token=two")
		k.ExpectData("orphaned", "frozen", "token=one")
		k.ExpectData("orphaned", pull, "token=one")
		k.ExpectKept("orphaned")
	})
}

func TestAWorkloadThatSurvivesTheCascadeKeepsTheNamespace(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "survivor", kit.Finalized(resourcesFinalizer))
	deployment(k, "survivor")
	k.Patch(app, "status: {resources: [{group: apps, version: v1, kind: Deployment, namespace: survivor, name: web}]}")
	k.Delete(app)
	k.Strip(app, resourcesFinalizer)
	k.AwaitGone(app)
	k.ExpectKept("survivor")
	k.ExpectData("survivor", pull, "token=one")
	k.AwaitEvent(app, "Normal NamespaceKept", "Deployment/web")
}

func TestWithNoResourcesFinalizerTheLabelIsTheRequest(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "no-cascade")
	deployment(k, "no-cascade")
	k.Patch(app, "status: {resources: [{group: apps, version: v1, kind: Deployment, namespace: no-cascade, name: web}]}")
	k.Close(app)
	k.ExpectNoNamespace("no-cascade")
}

func volume(k *kit.Kit, namespace, annotation string) client.Object {
	k.T.Helper()
	claim := k.Apply(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: ` + namespace + `, annotations: {` + annotation + `}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	// No controller runs here that would take this finalizer off.
	k.Strip(claim, "kubernetes.io/pvc-protection")
	return claim
}

func TestAVolumeThatIsMarkedKeepsTheNamespace(t *testing.T) {
	k := withDefaults(t)
	for name, annotation := range map[string]string{
		"volume-argo": `argocd.argoproj.io/sync-options: "Prune=false, Delete=false"`, "volume-helm": "helm.sh/resource-policy: keep",
	} {
		app := seeded(k, name)
		volume(k, name, annotation)
		k.Close(app)
		k.ExpectKept(name)
		k.ExpectNoSecret(name, pull)
		k.AwaitEvent(app, "Normal NamespaceKept", "PersistentVolumeClaim data")
	}
	app := seeded(k, "volume-plain")
	volume(k, "volume-plain", "")
	k.Close(app)
	k.ExpectNoNamespace("volume-plain")
}

func TestForceDeletesDespiteWorkloadsAndVolumes(t *testing.T) {
	k := withDefaults(t)
	app := seeded(k, "forced", kit.Annotated("berth.dev/on-delete=FORCE"), kit.Finalized(resourcesFinalizer))
	deployment(k, "forced")
	volume(k, "forced", "helm.sh/resource-policy: keep")
	k.Strip(app, resourcesFinalizer)
	k.Close(app)
	k.ExpectNoNamespace("forced")
	k.Eventually(k.Events).WithArguments(app).Should(ContainElement(ContainSubstring("workloads and volumes included")))
}
