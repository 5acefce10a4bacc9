package sleep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
)

const podSpec = "spec: {containers: [{name: main, image: registry.example.com/web}]}"

// member creates a Pod of a StatefulSet, whose controller does not run here. It goes only once its finalizer is stripped.
// It is on a Node, since Kubernetes would otherwise mark it as Failed while it is Terminating.
func member(k *kit.Kit, set, node client.Object, ordinal int) client.Object {
	k.T.Helper()
	return k.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s-%d, finalizers: [example.com/stopping],
		ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: %[2]s, uid: %[4]s, controller: true}]},
		spec: {nodeName: %s, terminationGracePeriodSeconds: 0, containers: [{name: main, image: registry.example.com/db}]}}`,
		set.GetNamespace(), set.GetName(), ordinal, set.GetUID(), node.GetName()))
}

func workload(k *kit.Kit, kind, namespace, name, metadata, podMetadata string) client.Object {
	k.T.Helper()
	return k.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {namespace: %s, name: %s, %s},
		spec: {selector: {matchLabels: {app: %[3]s}}, template: {metadata: {labels: {app: %[3]s}, %[5]s}, %[6]s}}}`, kind, namespace, name, metadata, podMetadata, podSpec))
}

func TestAStatefulSetStopsInOrderAndItIsAsleepOnlyAfterThat(t *testing.T) {
	k, name := arrange(t), "ordered"
	app := running(k, name)
	set := workload(k, "StatefulSet", name, "db", "", "")
	node := k.Destination().Apply("{apiVersion: v1, kind: Node, metadata: {name: ordered}}")
	pods := []client.Object{member(k, set, node, 0), member(k, set, node, 1), member(k, set, node, 2)}
	isTerminating := func(pod client.Object) bool { return k.Exists(pod) && pod.GetDeletionTimestamp() != nil }
	k.Age(name)

	for i, pod := range slices.Backward(pods) {
		k.Eventually(isTerminating).WithArguments(pod).Should(BeTrue())
		k.Eventually(k.Conditions).WithArguments(app).Should(HaveKeyWithValue("BerthAsleep", ContainSubstring("has been falling asleep")))
		k.Expect(slices.ContainsFunc(pods[:i], isTerminating)).To(BeFalse())
		k.Strip(pod, "example.com/stopping")
	}
	k.Eventually(k.Conditions).WithArguments(app).Should(HaveKeyWithValue("BerthAsleep", ContainSubstring("has been asleep since")))
	k.Expect(k.PodNames(name)).To(BeEmpty())
}

func TestAWorkloadThatSaysNeverKeepsItsPods(t *testing.T) {
	k, name := arrange(t), "exempt"
	app := running(k, name)
	workload(k, "Deployment", name, "annotated", "annotations: {berth.dev/sleep-after: never}", "")
	workload(k, "Deployment", name, "labelled", "labels: {berth.dev/sleep-after: Never}", "")
	workload(k, "Deployment", name, "template", "", "annotations: {berth.dev/sleep-after: never}")
	k.Eventually(k.PodNames).WithArguments(name).Should(HaveLen(5))

	putToSleep(k, name)
	k.Expect(k.PodNames(name)).To(ConsistOf(HavePrefix("annotated-"), HavePrefix("labelled-"), HavePrefix("template-")))
	k.AwaitEvent(app, "Normal Sleeping", "That frees 2 Pods", "It keeps 3 Pods")
}

func TestRefusedDeletionsFreeNothingAndBackOff(t *testing.T) {
	k, name := arrange(t), "refused"
	app := running(k, name)
	binding := k.Deny("keep-pods", "DELETE", "pods", "request.namespace == 'refused'", "'Pods stay'")
	pods := k.PodNames(name)
	k.Eventually(func() error {
		return k.Client.Delete(k.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: pods[0]}}, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("Pods stay")))
	k.Age(name)

	k.Eventually(k.Conditions).WithArguments(app).Should(HaveKeyWithValue("BerthWarning", ContainSubstring("Pods stay")))
	var tries []time.Time
	k.Eventually(func() []time.Time { tries = k.Times("delete pods refused/" + pods[0]); return tries }).
		Should(Satisfy(func(times []time.Time) bool {
			return len(times) > 1 && times[len(times)-1].Sub(times[len(times)-2]) > 1500*time.Millisecond
		}))
	k.Expect(len(tries)).To(BeNumerically("<", 12))
	k.Expect(k.Times("delete pods refused/" + pods[1])).To(BeEmpty())
	k.Expect(output(k, "explain", name)).To(And(ContainSubstring("has been falling asleep"), Not(ContainSubstring("freed"))))
	k.Expect(k.Events(app)).NotTo(ContainElement(HavePrefix("Normal Sleeping")))

	k.Delete(binding)
	k.Eventually(k.SleepPhase).WithArguments(name).Should(Equal(record.Asleep))
	k.Eventually(k.Conditions).WithArguments(app).ShouldNot(HaveKey("BerthWarning"))
}

func TestAWakeEndsADeletionThatAWebhookHolds(t *testing.T) {
	k, name := arrange(t), "held"
	running(k, name)
	pods := k.PodNames(name)
	held := k.HoldingWebhook(name, "DELETE", "pods")
	k.Eventually(func() int64 {
		// A dry run shows when the API server has learnt of the webhook.
		_ = k.Client.Delete(k.Ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: pods[0]}}, client.DryRunAll)
		return held.DryRuns.Load()
	}).ShouldNot(BeZero())
	k.Age(name)
	k.Eventually(held.Waiting.Load).ShouldNot(BeZero())

	output(k, "wake", name)
	k.Eventually(k.SleepPhase).WithArguments(name).Should(BeEmpty())
	k.Eventually(held.Waiting.Load).Should(BeZero())
	k.Expect(held.Longest.Load()).To(BeNumerically("<", kit.HoldLimit), "the API server ended the deletion, and not Berth")
	k.Expect(k.PodNames(name)).To(Equal(pods))
}

func TestWakeTellsTheTruthWhenItIsRunAgainstTheNamespacesOwnCluster(t *testing.T) {
	k, name := arrange(t), "direct"
	running(k, name)
	putToSleep(k, name)
	text, code := k.Destination().CommandAsTyped("wake", name, "-o", "json")
	k.Expect(code).To(BeZero(), text)
	k.Expect(text).To(ContainSubstring(`"wasAsleep": true`))
	awaitAwake(k, name)
}
