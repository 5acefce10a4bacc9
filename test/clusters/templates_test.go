package clusters_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
)

const previewsTemplate = `
apiVersion: berth.dev/v1alpha1
kind: NamespaceTemplate
metadata: {name: previews}
spec:
  targetClusters: [east]
  targetApplications: {projects: ['*']}
  generatedSecrets: [{name: db, keys: [password]}]
  objects:
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: main}}
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: main}, spec: {hard: {cpu: 0.5}}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: main}, spec: {limits: [{type: Container, max: {cpu: 2}}]}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: main}, data: {level: info}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: main}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: main}, roleRef: {kind: ClusterRole, name: view}}`

// awaitPreviewsObjects waits until a namespace has the objects of previewsTemplate, and returns them.
func awaitPreviewsObjects(k *kit.Kit, namespace string) []client.Object {
	k.T.Helper()
	main := metav1.ObjectMeta{Namespace: namespace, Name: "main"}
	objects := []client.Object{
		&networkingv1.NetworkPolicy{ObjectMeta: main}, &corev1.ResourceQuota{ObjectMeta: main}, &corev1.LimitRange{ObjectMeta: main},
		&corev1.ConfigMap{ObjectMeta: main}, &corev1.ServiceAccount{ObjectMeta: main}, &rbacv1.RoleBinding{ObjectMeta: main},
	}
	for _, object := range objects {
		k.Eventually(k.Exists).WithArguments(object).Should(BeTrue(), "namespace %s has no %T", namespace, object)
	}
	return objects
}

// awaitTemplate waits until a template's current status has so many synced namespaces, and failures of these reasons.
func awaitTemplate(hub *kit.Kit, name string, synced int, reasons ...string) {
	hub.T.Helper()
	template := &v1alpha1.NamespaceTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}}
	hub.Eventually(func(g Gomega) {
		hub.Exists(template)
		g.Expect(template.Status.ObservedGeneration).To(Equal(template.Generation))
		g.Expect(template.Status.Synced).To(BeEquivalentTo(synced), "%+v", template.Status)
		var failures []string
		for _, failure := range template.Status.Failures {
			failures = append(failures, failure.Reason)
		}
		g.Expect(failures).To(Equal(reasons), "%+v", template.Status)
	}).Should(Succeed())
}

func TestATemplateAndAConfigMapOnAnotherCluster(t *testing.T) {
	hub, east := arrange(t)
	first := hub.Run("--clusters=east")
	hub.Apply(`{apiVersion: v1, kind: ConfigMap, data: {ca.crt: x},
  metadata: {namespace: berth-system, name: ca, labels: {berth.dev/share: "true"}, annotations: {berth.dev/clusters: east}}}`)
	template := hub.Apply(previewsTemplate)
	hub.Preview("on-hub")
	east.preview(hub, "open")
	kept, deleted := east.preview(hub, "kept", kit.Annotated("berth.dev/on-delete=keep")), east.preview(hub, "deleted")
	awaitTemplate(hub, "previews", 3)
	hub.ExpectNoSecret("on-hub", "db")
	copied := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kept", Name: "ca"}}
	east.Eventually(east.Exists).WithArguments(copied).Should(BeTrue())
	east.Expect(copied.Data).To(Equal(kit.Pairs("ca.crt=x")))
	password := east.Data("open", "db")
	east.Expect(password).To(And(HaveKey("password"), Not(Equal(east.Data("kept", "db")))))

	open := awaitPreviewsObjects(east.Kit, "open")
	policy, _ := open[0].(*networkingv1.NetworkPolicy)
	east.Patch(policy, "spec: {ingress: [{}]}")
	east.Eventually(func() bool { return east.Exists(policy) && policy.Spec.Ingress == nil }).Should(BeTrue())
	east.Delete(open[1])
	open = awaitPreviewsObjects(east.Kit, "open")

	hub.Close(deleted)
	east.ExpectNoNamespace("deleted")
	objectsOfKept := awaitPreviewsObjects(east.Kit, "kept")
	limitsOfKept, binding := objectsOfKept[:len(objectsOfKept)-1], objectsOfKept[len(objectsOfKept)-1]
	hub.Close(kept)
	east.AwaitGone(copied)
	east.AwaitGone(binding)
	hub.Settle(first)
	hub.Must(first.Stop())
	writes := east.hubWrites()
	east.Expect(writes).To(HaveEach(Or(Not(MatchRegexp(`^delete \w+ \w+/(main|db)`)), Equal("delete rolebindings kept/main"))))
	second := hub.Run("--clusters=east")
	awaitConnected(hub, second, "east")
	hub.Settle(second)
	east.Expect(east.hubWrites()).To(Equal(writes))

	hub.Must(second.Stop())
	hub.Delete(template)
	third := hub.Run("--clusters=east")
	for _, object := range open {
		east.AwaitGone(object)
	}
	hub.Settle(third)
	for _, object := range limitsOfKept {
		east.Expect(east.Exists(object)).To(BeTrue(), "%T is gone", object)
	}
	east.Expect(east.Data("open", "db")).To(Equal(password))
}

func TestAKindAndARightThatOnlyAnotherClusterGetsAreNoticed(t *testing.T) {
	hub, east := arrange(t)
	hub.Run("--clusters=east")
	east.Namespace("team")
	template := hub.Apply(`{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: widgets},
  spec: {targetClusters: [east], targetNamespaces: [team], objects: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: main}}]}}`)
	awaitTemplate(hub, "widgets", 0, "UnknownKind")
	east.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	awaitTemplate(hub, "widgets", 0, "Forbidden")
	hub.AwaitEvent(template, "Warning CopiesFailed", "east", "berth.dev/aggregate-to-templates")
	east.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets, labels: {berth.dev/aggregate-to-templates: "true"}}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list, watch, create, update, patch, delete]}]`)
	awaitTemplate(hub, "widgets", 1)
	east.Expect(east.hubWrites()).To(ContainElement("create widgets team/main"))
}

func TestAPodThatCameFirstIsReplacedOnAnotherCluster(t *testing.T) {
	hub, east := arrange(t)
	// The role of an earlier release may not watch Pods, and is enough.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth-hub"}}
	east.Change(role, func() {
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, "pods") {
				role.Rules[i].Verbs = []string{"list", "delete"}
			}
		}
	})
	hub.Run("--clusters=east")
	app := east.preview(hub, "early")
	east.Apply(`
apiVersion: apps/v1
kind: ReplicaSet
metadata: {namespace: early, name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: registry.example.com/web}]}}`)
	var pods corev1.PodList
	east.Eventually(func() []corev1.Pod {
		east.Must(east.Client.List(east.Ctx, &pods, client.InNamespace("early")))
		return pods.Items
	}).Should(HaveLen(1))
	pod := &pods.Items[0]
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "web", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
	}
	hub.Shared("pull", everywhere, attached)
	east.Eventually(east.PullSecrets).WithArguments("early", "default").Should(ConsistOf("pull"))

	east.Must(east.Client.Status().Update(east.Ctx, pod))
	east.AwaitGone(pod)
	east.AwaitEvent(pod, "Normal PodReplaced")
	hub.AwaitEvent(app, "Normal PodReplaced", "On cluster east: ", pod.Name)
}
