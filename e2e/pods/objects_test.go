package pods_test

import (
	"fmt"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/gitops-engine/pkg/health"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/e2e/node"
)

const (
	argoNamespace  = "argocd"
	berthNamespace = "berth-system"

	// nameLabel is on the Pods of each workload, Berth's among them.
	nameLabel = "app.kubernetes.io/name"
	// pullSecret is the name of each copy.
	pullSecret = "registry"
)

// podTemplate always pulls, since the node keeps an image that another test has pulled.
func podTemplate(workload, image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{nameLabel: workload}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image, ImagePullPolicy: corev1.PullAlways}}},
	}
}

func selecting(workload string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: workload}}
}

func newDeployment(name, image string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Selector: selecting(name), Template: podTemplate(name, image)},
	}
}

func newStatefulSet(name, image string) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.StatefulSetSpec{Selector: selecting(name), Template: podTemplate(name, image)},
	}
}

func newBarePod(name, image string) *corev1.Pod {
	template := podTemplate(name, image)
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: template.Labels}, Spec: template.Spec}
}

// deploy has Argo CD deploy the objects from git, with self-heal. The Application is managed, and
// its namespace has the same name.
func deploy(t testing.TB, name string, objects ...client.Object) *argov1.Application {
	t.Helper()
	app := &argov1.Application{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: argoNamespace, Name: name,
			Labels: map[string]string{"berth.dev/managed": "true"}, Finalizers: []string{argov1.ResourcesFinalizerName},
		},
		Spec: deploying(commit(t, objects...), name),
	}
	create(t, app)
	return app
}

func deploying(source *argov1.ApplicationSource, namespace string) argov1.ApplicationSpec {
	return argov1.ApplicationSpec{
		Project:     "default",
		Source:      source,
		Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: namespace},
		SyncPolicy: &argov1.SyncPolicy{
			Automated: &argov1.SyncPolicyAutomated{Prune: true, SelfHeal: true},
			// Validation is much of the work of a sync.
			SyncOptions: argov1.SyncOptions{"Validate=false"},
			// A sync fails until Berth has made the namespace.
			Retry: &argov1.RetryStrategy{Limit: 100, Backoff: &argov1.Backoff{Duration: "1s", MaxDuration: "2s"}},
		},
	}
}

func commit(t testing.TB, objects ...client.Object) *argov1.ApplicationSource {
	t.Helper()
	var manifests []string
	for _, object := range objects {
		manifests = append(manifests, manifestOf(t, object))
	}
	source, err := cluster.Repository.Commit(t.Context(), manifests...)
	must(t, err)
	return source
}

// manifestOf leaves out the status, whose zeros Argo CD 2 would compare with the live object's.
func manifestOf(t testing.TB, object client.Object) string {
	t.Helper()
	kind, err := kube.GroupVersionKindFor(object)
	must(t, err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	must(t, err)
	delete(fields, "status")
	manifest, err := yaml.Marshal(fields)
	must(t, err)
	return string(manifest)
}

func isSynced(app *argov1.Application) error {
	if app.Status.Sync.Status != argov1.SyncStatusCodeSynced {
		return fmt.Errorf("it is %s, with the conditions %v", app.Status.Sync.Status, app.Status.Conditions)
	}
	return nil
}

func isSyncedAndHealthy(app *argov1.Application) error {
	if app.Status.Sync.Status != argov1.SyncStatusCodeSynced || app.Status.Health.Status != health.HealthStatusHealthy {
		return fmt.Errorf("it is %s and %s, with the conditions %v", app.Status.Sync.Status, app.Status.Health.Status, app.Status.Conditions)
	}
	return nil
}

// shareLogin makes a user of the private registry, whose password is node.FirstPassword. It shares a
// pull secret that says password with the namespace of the same name, and returns the source.
func shareLogin(t testing.TB, name string, password node.Password) *corev1.Secret {
	t.Helper()
	must(t, cluster.Logins.Set(name, node.FirstPassword))
	source := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: berthNamespace, Name: name,
			Labels:      map[string]string{"berth.dev/share": "true"},
			Annotations: map[string]string{"berth.dev/namespaces": name, "berth.dev/target-name": pullSecret},
		},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: node.DockerConfig(name, password)},
	}
	create(t, source)
	return source
}

// changeLogin puts another password into a source, and waits for the copy to have it.
func changeLogin(t testing.TB, source *corev1.Secret, password node.Password) {
	t.Helper()
	want := node.DockerConfig(source.Name, password)
	change(t, source, func() { source.Data[corev1.DockerConfigJsonKey] = []byte(want) })
	awaitObject(t, source.Name, pullSecret, func(secret *corev1.Secret) error {
		if got := string(secret.Data[corev1.DockerConfigJsonKey]); got != want {
			return fmt.Errorf("it holds %s", got)
		}
		return nil
	})
}
