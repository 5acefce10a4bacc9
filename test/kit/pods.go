package kit

import (
	"fmt"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/record"
)

// Deployment creates one whose Pods each request 250m CPU and 64Mi, and waits for those. No node runs them.
func (k *Kit) Deployment(namespace, name string, replicas int) {
	k.T.Helper()
	k.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: %s, name: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: registry.example.com/web, resources: {requests: {cpu: 250m, memory: 64Mi}}}]}`, namespace, name, replicas))
	k.Eventually(k.PodNames).WithArguments(namespace).Should(gomega.ContainElement(gomega.HavePrefix(name + "-")))
}

// PodNames are those of all Pods in a namespace.
func (k *Kit) PodNames(namespace string) (names []string) {
	k.T.Helper()
	var pods corev1.PodList
	k.Must(k.Client.List(k.Ctx, &pods, client.InNamespace(namespace)))
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	return names
}

// SleepQuota is a handle on a namespace's berth-sleep, which need not exist.
func SleepQuota(namespace string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "berth-sleep"}}
}

// SleepPhase is that in a namespace's record. It is empty for one that is awake.
func (k *Kit) SleepPhase(namespace string) record.Phase {
	k.T.Helper()
	if r := k.Record(namespace); r != nil && r.Sleep != nil {
		return r.Sleep.Phase
	}
	return ""
}

// Age moves a namespace's last activity a day back, which saves a test the wait.
func (k *Kit) Age(namespace string) {
	k.T.Helper()
	k.Eventually(func() *record.Sleep { return k.Record(namespace).Sleep }).ShouldNot(gomega.BeNil())
	ns := NamespaceNamed(namespace)
	k.Change(ns, func() {
		r, err := record.Parse(ns.Annotations["berth.dev/record"])
		k.Must(err)
		r.Sleep.ActiveAt = r.Sleep.ActiveAt.AddDate(0, 0, -1)
		ns.Annotations["berth.dev/record"], err = r.Encode()
		k.Must(err)
	})
}
