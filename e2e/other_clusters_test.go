package e2e_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// The steps share one set and two control planes, since those take long to start.
func TestOneSetHasPreviewsOnTwoOtherClusters(t *testing.T) {
	t.Parallel()
	east, west := startSpoke(t, "east"), startSpoke(t, "west")
	// far-2 is a preview on both. Every other use of these names is a bystander's.
	eastOnly, eastTwin := byName(east, "far-1"), byName(east, "far-2")
	westTwin, westOnly := byURL(west, "far-2"), byURL(west, "far-3")
	all := []placement{eastOnly, eastTwin, westTwin, westOnly}
	bystanders := []bystander{
		createBystander(t, cluster.Cluster, kube, "far-1"),
		createBystander(t, cluster.Cluster, kube, "far-2"),
		createBystander(t, cluster.Cluster, kube, "far-3"),
		createBystander(t, west.Cluster, west.kube, "far-1"),
		createBystander(t, east.Cluster, east.kube, "far-3"),
	}
	source := shareWithClusters(t, east.Name+","+west.Name)
	set := newSet("far", onSet)
	set.Spec.Template.Spec.Destination = argov1.ApplicationDestination{Name: "{{cluster}}", Server: "{{server}}", Namespace: "{{namespace}}"}
	set.Spec.Template.Spec.SyncPolicy.SyncOptions = argov1.SyncOptions{skipValidation}
	create(t, set)

	previews := map[placement]remotePreview{}
	open := func(t *testing.T, checks ...func(*argov1.Application) error) {
		t.Helper()
		setPlacements(t, set, all...)
		for _, p := range all {
			previews[p] = p.on.awaitPreview(t, p.Application, source, checks...)
		}
	}
	step := func(name string, do func(*testing.T)) {
		passed := t.Run(name, func(t *testing.T) {
			do(t)
			for _, b := range bystanders {
				b.expectUntouched(t)
			}
		})
		if !passed {
			t.FailNow()
		}
	}

	step("each is seeded with the Secret that names its cluster, and no other", func(t *testing.T) {
		open(t)
		for _, preview := range previews {
			awaitEvent(t, preview.app, "Claimed", "On cluster "+preview.on.Name)
			awaitWarning(t, preview.app, "NotSeeded", pullSecret, "berth.dev/clusters")
			if names := secretsIn(t, preview.on.kube, preview.namespace.Name); !slices.Equal(names, []string{source.Name}) {
				t.Errorf("%s has the Secrets %q", preview.app.Name, names)
			}
		}
	})

	step("a rotation reaches each", func(t *testing.T) {
		change(t, source, func() { source.Data[corev1.DockerConfigJsonKey] = []byte(`{"auths":{"rotated.example.com":{}}}`) })
		for _, preview := range previews {
			awaitObjectOn(t, preview.on.kube, preview.namespace.Name, source.Name, copyOf(source))
		}
	})

	// Neither cluster alone has the three namespaces that the Warning needs.
	step("the volumes on both clusters wait for an emptied set", func(t *testing.T) {
		for _, preview := range previews {
			must(t, preview.on.kube.Create(t.Context(), newVolume(preview.namespace.Name)))
		}
		setPlacements(t, set)
		for _, preview := range previews {
			awaitGone(t, preview.app)
			expectIntactOn(t, preview.on.kube, preview.namespace)
		}
		if t.Failed() {
			return
		}
		awaitWarning(t, set, "MassDeletion")
		for _, preview := range previews {
			preview.on.awaitEvent(t, preview.namespace, "DeletionScheduled")
		}
	})

	step("they come back to the same namespaces, now with a hook", func(t *testing.T) {
		withHook := commit(t, webDeployment, farewellJob)
		change(t, set, func() { set.Spec.Template.Spec.Source = withHook })
		before := maps.Clone(previews)
		open(t, heldForHook)
		for _, preview := range before {
			preview.on.awaitEvent(t, preview.namespace, "DeletionCancelled")
			expectIntactOn(t, preview.on.kube, preview.namespace)
			volume := newVolume(preview.namespace.Name)
			// No controller runs here that would take its finalizer off.
			must(t, preview.on.kube.Patch(t.Context(), volume, client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"finalizers":null}}`))))
			must(t, preview.on.kube.Delete(t.Context(), volume))
		}
	})

	step("closing one on each cluster runs its hook and spares its twin", func(t *testing.T) {
		setPlacements(t, set, eastOnly, westTwin)
		expectHooksAndTeardown(t, previews[eastTwin], previews[westOnly])
		for _, preview := range []remotePreview{previews[eastOnly], previews[westTwin]} {
			expectIntactOn(t, preview.on.kube, preview.namespace, preview.copy, preview.deployment)
		}
	})

	step("deleting the set closes the rest", func(t *testing.T) {
		must(t, kube.Delete(t.Context(), set))
		expectHooksAndTeardown(t, previews[eastOnly], previews[westTwin])
	})
}

func expectHooksAndTeardown(t *testing.T, previews ...remotePreview) {
	t.Helper()
	for _, preview := range previews {
		preview.runHook(t)
	}
	for _, preview := range previews {
		preview.awaitClosed(t)
	}
}

// shareWithClusters shares a pull secret with the managed Applications on those clusters, until the test ends.
func shareWithClusters(t *testing.T, clusters string) *corev1.Secret {
	t.Helper()
	source := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "berth-system", Name: "far-pull",
			Labels:      map[string]string{"berth.dev/share": "true"},
			Annotations: map[string]string{"berth.dev/clusters": clusters},
		},
		Type: corev1.SecretTypeDockerConfigJson,
		Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(dockerConfig)},
	}
	create(t, source)
	t.Cleanup(func() { must(t, kube.Delete(context.Background(), source)) })
	return source
}

// placement is an element of the set's list: a preview, and how it names its cluster.
type placement struct {
	Application string `json:"name"`
	Namespace   string `json:"namespace"`
	Cluster     string `json:"cluster"`
	Server      string `json:"server"`
	on          spoke
}

func byName(on spoke, namespace string) placement {
	return placement{Application: on.Name + "-" + namespace, Namespace: namespace, Cluster: on.Name, on: on}
}

func byURL(on spoke, namespace string) placement {
	return placement{Application: on.Name + "-" + namespace, Namespace: namespace, Server: on.Server, on: on}
}

func setPlacements(t *testing.T, set *argov1.ApplicationSet, placements ...placement) {
	t.Helper()
	list := &argov1.ListGenerator{Elements: []apiextensionsv1.JSON{}}
	for _, p := range placements {
		element, err := json.Marshal(p)
		must(t, err)
		list.Elements = append(list.Elements, apiextensionsv1.JSON{Raw: element})
	}
	change(t, set, func() { set.Spec.Generators = []argov1.ApplicationSetGenerator{{List: list}} })
}

// bystander is an empty namespace with the name of a preview on another cluster. It is young
// enough for Berth to own it, were it to take one cluster for the other.
type bystander struct {
	cluster   *testcluster.Cluster
	kube      client.Client
	namespace *corev1.Namespace
}

func createBystander(t *testing.T, on *testcluster.Cluster, admin client.Client, name string) bystander {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, admin.Create(t.Context(), namespace))
	return bystander{cluster: on, kube: admin, namespace: namespace}
}

// expectUntouched also fails for a write that was refused. On a spoke, Argo CD's writes count as Berth's.
func (b bystander) expectUntouched(t *testing.T) {
	t.Helper()
	name, server := b.namespace.Name, b.cluster.Admin.Config.Host
	expectIntactOn(t, b.kube, b.namespace)
	requests, err := b.cluster.Audit()
	must(t, err)
	for _, r := range requests {
		byBerth := r.User == testcluster.BerthUser || r.User == testcluster.HubUser
		if byBerth && r.IsWrite() && concerns(r, name) {
			t.Errorf("namespace %s on %s got %s %s from %s", name, server, r.Verb, r.URI, r.UserAgent)
		}
	}
}

func secretsIn(t *testing.T, on client.Reader, namespace string) []string {
	t.Helper()
	var secrets corev1.SecretList
	must(t, on.List(t.Context(), &secrets, client.InNamespace(namespace)))
	var names []string
	for _, secret := range secrets.Items {
		names = append(names, secret.Name)
	}
	return names
}
