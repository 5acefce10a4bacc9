package pods_test

import (
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/e2e/node"
)

// servingWorkloads name those of everyWorkload that always have one Pod.
var servingWorkloads = []string{"web", "database", "agent", "widget"}

var widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

// widgetManifests have a custom kind, and give Berth the right to wake it.
const widgetManifests = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-widgets, labels: {berth.dev/aggregate-to-templates: "true"}}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [patch]}]`

// everyWorkload has one of each kind that makes Pods, and a budget that forbids the eviction of one.
func everyWorkload() []client.Object {
	widget := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "widget"}}
	widget.SetGroupVersionKind(widgetKind)
	return []client.Object{
		newDeployment("web", node.OpenImage), newStatefulSet("database", node.OpenImage), widget,
		&appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Name: "agent"},
			Spec:       appsv1.DaemonSetSpec{Selector: selecting("agent"), Template: podTemplate("agent", node.OpenImage)},
		},
		&batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Name: "report"},
			Spec:       batchv1.CronJobSpec{Schedule: "* * * * *", Suspend: new(false), JobTemplate: batchv1.JobTemplateSpec{Spec: newJob("report").Spec}},
		},
		&policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selecting("web"), MaxUnavailable: new(intstr.FromInt32(0))},
		},
	}
}

// newJob succeeds at once.
func newJob(name string) *batchv1.Job {
	template := podTemplate(name, node.OpenImage)
	template.Spec.RestartPolicy, template.Spec.Containers[0].Args = corev1.RestartPolicyNever, []string{"exit"}
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: batchv1.JobSpec{Template: template}}
}

func newHook(name, phase string) *batchv1.Job {
	job := newJob(name)
	job.Annotations = map[string]string{"argocd.argoproj.io/hook": phase}
	return job
}

// runWidgetController gives each Widget a Pod until the test ends. It acts only when a Widget
// changes, as a controller does that has backed off for a long time.
func runWidgetController(t *testing.T) {
	t.Helper()
	_, err := cluster.KubectlInput(t.Context(), widgetManifests, "apply", "--filename=-")
	must(t, err)
	kubectl(t, "wait", "--for=condition=Established", "crd/widgets.example.com")
	makePod := func(object any) {
		widget := object.(*metav1.PartialObjectMetadata)
		pod := newBarePod(widget.Name, node.OpenImage)
		pod.Namespace, pod.OwnerReferences = widget.Namespace, []metav1.OwnerReference{*metav1.NewControllerRef(widget, widgetKind)}
		if err := kube.Create(t.Context(), pod); client.IgnoreAlreadyExists(err) != nil {
			t.Logf("the Widget in %s has no Pod: %v", widget.Namespace, err)
		}
	}
	widgets := metadatainformer.NewFilteredMetadataInformer(
		metadata.NewForConfigOrDie(cluster.Admin.Config), widgetKind.GroupVersion().WithResource("widgets"), "", 0, nil, nil).Informer()
	_, err = widgets.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: makePod, UpdateFunc: func(_, object any) { makePod(object) }})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { widgets.Run(t.Context().Done()) })
	t.Cleanup(running.Wait)
}
