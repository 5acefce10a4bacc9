package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
)

func account(namespace, name string, pullSecrets ...string) *corev1.ServiceAccount {
	a := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	for _, entry := range pullSecrets {
		a.ImagePullSecrets = append(a.ImagePullSecrets, corev1.LocalObjectReference{Name: entry})
	}
	return a
}

func awaitPullSecrets(k *kit.Kit, a *corev1.ServiceAccount, want ...string) {
	k.T.Helper()
	k.Eventually(func() []corev1.LocalObjectReference {
		k.Exists(a)
		return a.ImagePullSecrets
	}).Should(Equal(account("", "", want...).ImagePullSecrets), a.Name)
}

func TestBerthAddsAndRemovesOnlyItsOwnPullSecretEntry(t *testing.T) {
	k := arrange(t, "pull")
	builder, listing, other := account("pull-a", "ci-builder", "theirs"), account("pull-a", "ci-listing", "pull"), account("pull-a", "other")
	k.Create(builder)
	k.Create(listing)
	k.Create(other)
	source := k.Shared("pull", "berth.dev/namespaces=pull-a", "berth.dev/image-pull-secret-service-accounts=default, ci-*")
	standard := account("pull-a", "default")
	awaitPullSecrets(k, standard, "pull")
	awaitPullSecrets(k, builder, "theirs", "pull")

	later := account("pull-a", "ci-later")
	k.Create(later)
	awaitPullSecrets(k, later, "pull")
	k.Patch(builder, "imagePullSecrets: [{name: theirs}, {name: more}]")
	awaitPullSecrets(k, builder, "theirs", "more", "pull")

	k.Delete(source)
	awaitPullSecrets(k, builder, "theirs", "more")
	awaitPullSecrets(k, standard)
	k.Expect(standard.Labels).To(BeEmpty())
	k.Expect(standard.Annotations).To(BeEmpty())
	for _, untouched := range []*corev1.ServiceAccount{listing, other} {
		version := untouched.ResourceVersion
		k.Exists(untouched)
		k.Expect(untouched.ResourceVersion).To(Equal(version))
	}
}
