package templates_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/test/kit"
)

// What a kubelet would report of a Pod.
const (
	deniedPull   = `containerStatuses: [{name: web, state: {waiting: {reason: ImagePullBackOff, message: "401 Unauthorized"}}}]`
	missingImage = `containerStatuses: [{name: web, state: {waiting: {reason: ErrImagePull, message: "registry.example.com/web: not found"}}}]`
	pulling      = `containerStatuses: [{name: web, state: {waiting: {reason: ContainerCreating}}}]`
	initialized  = `{initContainerStatuses: [{name: init, state: {terminated: {exitCode: 0}}}], ` + deniedPull + `}`
	running      = `{phase: Running, containerStatuses: [{name: web, state: {running: {}}}]}`
)

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "registry.example.com/web"}}}
}

// replicaSet creates a ReplicaSet, and returns its Pods.
func replicaSet(k *kit.Kit, namespace, name string, replicas int, spec corev1.PodSpec) []*corev1.Pod {
	k.T.Helper()
	labels := kit.Pairs("app=" + name)
	k.Create(&appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	})
	return awaitPods(k, namespace, name, replicas)
}

func awaitPods(k *kit.Kit, namespace, name string, count int) (pods []*corev1.Pod) {
	k.T.Helper()
	var list corev1.PodList
	k.Eventually(func() int {
		k.Must(k.Client.List(k.Ctx, &list, client.InNamespace(namespace), client.MatchingLabels{"app": name}))
		return len(list.Items)
	}).Should(Equal(count))
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	return pods
}

// barePod creates a Pod with no controller.
func barePod(k *kit.Kit, namespace string) *corev1.Pod {
	k.T.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "bare"}, Spec: podSpec()}
	// Admission refuses it until the namespace has its default ServiceAccount.
	k.Eventually(func() error { return k.Client.Create(k.Ctx, pod) }).Should(Succeed())
	return pod
}

func report(k *kit.Kit, pod *corev1.Pod, status string) *corev1.Pod {
	k.T.Helper()
	k.Must(yaml.UnmarshalStrict([]byte(status), &pod.Status))
	k.Must(k.Client.Status().Update(k.Ctx, pod))
	return pod
}

// pullSecret is a source for one namespace, and has that namespace's name.
func pullSecret(namespace string) *corev1.Secret {
	source := kit.SecretNamed("berth-system", namespace)
	source.Labels = kit.Pairs("berth.dev/share=true")
	source.Annotations = kit.Pairs("berth.dev/namespaces=" + namespace)
	source.Type, source.StringData = corev1.SecretTypeDockerConfigJson, kit.Pairs(`.dockerconfigjson={"auths":{}}`)
	return source
}

// attach gives a namespace's default ServiceAccount that pull secret.
func attach(k *kit.Kit, namespace string) {
	k.T.Helper()
	source := pullSecret(namespace)
	source.Annotations["berth.dev/image-pull-secret-service-accounts"] = "default"
	k.Create(source)
}

func TestOnlyAPodThatALoginWouldCureIsReplaced(t *testing.T) {
	t.Parallel()
	const name = "early"
	k := shared(t)
	app := k.Preview(name)
	k.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: early, name: other}}")
	ownSecrets, otherAccount := podSpec(), podSpec()
	ownSecrets.ImagePullSecrets, otherAccount.ServiceAccountName = []corev1.LocalObjectReference{{Name: "own"}}, "other"
	reporting := func(set string, spec corev1.PodSpec, status string) *corev1.Pod {
		return report(k, replicaSet(k, name, set, 1, spec)[0], status)
	}
	bare, own := report(k, barePod(k, name), deniedPull), reporting("own", ownSecrets, deniedPull)
	failing, slow := reporting("failing", podSpec(), deniedPull), reporting("slow", podSpec(), pulling)
	unconcerned := []*corev1.Pod{reporting("missing", podSpec(), missingImage), reporting("running", podSpec(), running)}
	other := reporting("other", otherAccount, deniedPull)

	attach(k, name)
	k.AwaitGone(failing)
	k.AwaitEvent(failing, "Normal PodReplaced", "pull secret early")
	k.AwaitEvent(app, "Normal PodReplaced", failing.Name)
	k.AwaitEvent(bare, "Warning PodLacksPullSecret", "no controller", "create it again")
	k.AwaitEvent(own, "Warning PodLacksPullSecret", "list this one there too")
	k.AwaitEvent(other, "Warning PodLacksPullSecret", "ServiceAccount other", "name the account")
	k.AwaitEvent(app, "Warning PodLacksPullSecret")
	successor := awaitPods(k, name, "failing", 1)[0]
	k.Expect(successor.Spec.ImagePullSecrets).To(ConsistOf(HaveField("Name", name)))
	unconcerned = append(unconcerned, report(k, successor, deniedPull))

	// A Pod that fails only later is found too.
	k.AwaitGone(report(k, slow, deniedPull))
	expectUnchanged(k, bare, own, other)
	for _, pod := range unconcerned {
		expectUnchanged(k, pod)
		k.Expect(k.Events(pod)).To(BeEmpty())
	}
}

func TestTheLabelAloneGetsAChartsPodsTheirPullSecret(t *testing.T) {
	t.Parallel()
	const name = "chart"
	k := shared(t)
	app := k.Preview(name)
	source := pullSecret(name)
	k.Create(source)
	k.Eventually(k.PullSecrets).WithArguments(name, "default").Should(ConsistOf(name))

	// A later sync brings two accounts. The one with a list of its own is passed over.
	k.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: chart, name: listing}, imagePullSecrets: [{name: own}]}")
	k.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: chart, name: plain}}")
	k.Eventually(k.PullSecrets).WithArguments(name, "plain").Should(ConsistOf(name))
	spec := podSpec()
	spec.ServiceAccountName, spec.InitContainers = "listing", []corev1.Container{{Name: "init", Image: "public.example.com/init"}}
	pod := report(k, replicaSet(k, name, "web", 1, spec)[0], initialized)
	k.AwaitEvent(app, "Warning PodLacksPullSecret", pod.Name, "manifest of that ServiceAccount", "list this one there too")
	k.Expect(k.Times("patch serviceaccounts chart/listing")).To(BeEmpty())
	for _, command := range [][]string{{"status"}, {"explain", name}} {
		output, _ := k.Command(command...)
		k.Expect(output).To(And(ContainSubstring("PodLacksPullSecret"), ContainSubstring(pod.Name)))
	}

	// The cure is enough: Berth then replaces the Pod.
	k.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: chart, name: listing}, imagePullSecrets: [{name: own}, {name: chart}]}")
	k.AwaitGone(pod)
	k.Expect(awaitPods(k, name, "web", 1)[0].Spec.ImagePullSecrets).To(ContainElement(HaveField("Name", name)))

	k.Patch(source, "metadata: {annotations: {berth.dev/image-pull-secret-service-accounts: None}}")
	k.Eventually(k.PullSecrets).WithArguments(name, "plain").Should(BeEmpty())
}

func TestAControllersPodsAreReplacedOnlyOnce(t *testing.T) {
	const name = "in-vain"
	k := arrange(t, name)
	k.Webhook(name, "CREATE", "pods", `[{"op":"add","path":"/spec/imagePullSecrets","value":[{"name":"injected"}]}]`)
	k.Eventually(func() ([]corev1.LocalObjectReference, error) {
		probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "probe"}, Spec: podSpec()}
		err := k.Client.Create(k.Ctx, probe, client.DryRunAll)
		return probe.Spec.ImagePullSecrets, err
	}).ShouldNot(BeEmpty())
	first := report(k, replicaSet(k, name, "web", 1, podSpec())[0], deniedPull)
	attach(k, name)
	k.AwaitGone(first)
	// Admission gets two seconds to learn of the entry.
	attached, deleted := k.Times("patch serviceaccounts in-vain/default")[0], k.Times("delete pods in-vain/" + first.Name)[0]
	k.Expect(deleted).To(BeTemporally(">=", attached.Add(2*time.Second)))

	second := report(k, awaitPods(k, name, "web", 1)[0], deniedPull)
	k.AwaitEvent(second, "Warning PodLacksPullSecret", "to no avail", "webhook")
	expectUnchanged(k, second)
}

func TestManyPodsAreReplacedAtABoundedPace(t *testing.T) {
	const name = "paced"
	k := arrange(t, name)
	pods := replicaSet(k, name, "web", 60, podSpec())
	var deletions []string
	for _, pod := range pods {
		deletions = append(deletions, fmt.Sprintf("delete pods %s/%s", name, report(k, pod, deniedPull).Name))
	}
	attach(k, name)
	for _, pod := range pods {
		k.AwaitGone(pod)
	}
	// Twenty may go at once, and the rest take two seconds. A busy machine only makes that longer.
	times := k.Times(deletions...)
	k.Expect(times).To(HaveLen(len(pods)))
	k.Expect(slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare))).To(BeNumerically(">", time.Second))
}

func TestPodsThatAreLeftShowInTheCommandsAndAreFoundAtTheNextStart(t *testing.T) {
	t.Parallel()
	const name = "left"
	k := kit.New(t, kit.Argo3)
	k.Namespace(name)
	bare, owned := report(k, barePod(k, name), deniedPull), report(k, replicaSet(k, name, "web", 1, podSpec())[0], deniedPull)
	attach(k, name)
	first := k.Run("--replace-pods=false")
	k.AwaitEvent(owned, "Warning PodLacksPullSecret", "--replace-pods=false")
	k.Must(first.Stop())

	// The commands go by the Deployment, which has the default.
	for command, want := range map[string]struct {
		code    int
		pattern string
	}{
		"status": {1, `PodLacksPullSecret +Pod left/bare`},
		"plan":   {0, `replace pod +Pod left/` + owned.Name},
		"doctor": {1, `Pod left/bare.*create it again`},
	} {
		output, code := k.Command(command)
		k.Expect(output).To(MatchRegexp(want.pattern))
		k.Expect(code).To(Equal(want.code), output)
	}
	expectUnchanged(k, bare, owned)

	k.Run()
	k.AwaitGone(owned)
	k.Delete(bare)
	k.Eventually(func() (output string) {
		output, _ = k.Command("status")
		return output
	}).Should(And(ContainSubstring("Synced"), Not(ContainSubstring("Pod"))))
}
