package kit

import (
	"fmt"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// SecretNamed is a handle on a Secret, which need not exist.
func SecretNamed(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Secret creates an Opaque Secret with entries, each as key=value.
func (k *Kit) Secret(namespace, name string, entries ...string) *corev1.Secret {
	k.T.Helper()
	secret := SecretNamed(namespace, name)
	secret.StringData = Pairs(entries...)
	k.Create(secret)
	return secret
}

// Shared creates a labelled Secret in berth-system with annotations, each as
// key=value. It holds token=one.
func (k *Kit) Shared(name string, annotations ...string) *corev1.Secret {
	k.T.Helper()
	return k.SharedFrom("berth-system", name, annotations...)
}

// SharedFrom is Shared in another namespace.
func (k *Kit) SharedFrom(namespace, name string, annotations ...string) *corev1.Secret {
	k.T.Helper()
	secret := SecretNamed(namespace, name)
	secret.Labels, secret.Annotations, secret.StringData = Pairs("berth.dev/share=true"), k.RuleAnnotations(annotations...), Pairs("token=one")
	k.Create(secret)
	return secret
}

// Rotate replaces a Secret's data.
func (k *Kit) Rotate(secret *corev1.Secret, entries ...string) {
	k.T.Helper()
	k.Change(secret, func() {
		secret.Data = map[string][]byte{}
		for key, value := range Pairs(entries...) {
			secret.Data[key] = []byte(value)
		}
	})
}

// Data is what a Secret holds, or nil if there is no such Secret.
func (k *Kit) Data(namespace, name string) map[string]string {
	k.T.Helper()
	secret := SecretNamed(namespace, name)
	if !k.Exists(secret) {
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// AwaitData waits until a Secret holds exactly these entries, and returns it.
func (k *Kit) AwaitData(namespace, name string, entries ...string) *corev1.Secret {
	k.T.Helper()
	k.Eventually(k.Data).WithArguments(namespace, name).Should(gomega.Equal(Pairs(entries...)), "Secret %s/%s", namespace, name)
	secret := SecretNamed(namespace, name)
	k.Exists(secret)
	return secret
}

// ExpectData fails the test unless a Secret holds exactly these entries.
func (k *Kit) ExpectData(namespace, name string, entries ...string) {
	k.T.Helper()
	k.Expect(k.Data(namespace, name)).To(gomega.Equal(Pairs(entries...)), "Secret %s/%s", namespace, name)
}

// ExpectNoSecret fails the test if a Secret exists.
func (k *Kit) ExpectNoSecret(namespace, name string) {
	k.T.Helper()
	k.Expect(k.Data(namespace, name)).To(gomega.BeNil(), "Secret %s/%s", namespace, name)
}

// Sync creates a SecretSync from the inside of its spec, in YAML's flow style.
func (k *Kit) Sync(name, spec string) *v1alpha1.SecretSync {
	k.T.Helper()
	if k.toRemote() {
		spec = "targetClusters: [" + remoteName + "], " + spec
	}
	k.Apply(fmt.Sprintf("{apiVersion: berth.dev/v1alpha1, kind: SecretSync, metadata: {name: %s}, spec: {%s}}", name, spec))
	sync := &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: name}}
	k.Exists(sync)
	return sync
}

// AwaitStatus waits until a SecretSync's current generation has a Ready condition
// with a reason, and the counts. It returns the condition's message.
func (k *Kit) AwaitStatus(sync *v1alpha1.SecretSync, reason string, desired, synced, failed int) string {
	k.T.Helper()
	const form = "%s desired=%d synced=%d failed=%d "
	var message string
	k.Eventually(func() string {
		k.Exists(sync)
		s := sync.Status
		ready := meta.FindStatusCondition(s.Conditions, "Ready")
		if ready == nil || s.ObservedGeneration != sync.Generation || ready.ObservedGeneration != sync.Generation {
			return "no status for this generation"
		}
		if (ready.Status == metav1.ConditionTrue) != (ready.Reason == "Synced") {
			k.T.Errorf("Ready is %s with reason %s", ready.Status, ready.Reason)
		}
		message = ready.Message
		return fmt.Sprintf(form, ready.Reason, s.Desired, s.Synced, s.Failed) + message
	}).Should(gomega.HavePrefix(form, reason, desired, synced, failed), "SecretSync %s", sync.Name)
	return message
}

// PullSecrets are the entries of a ServiceAccount, if there is one.
func (k *Kit) PullSecrets(namespace, name string) []string {
	k.T.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	k.Exists(account)
	var entries []string
	for _, entry := range account.ImagePullSecrets {
		entries = append(entries, entry.Name)
	}
	return entries
}
