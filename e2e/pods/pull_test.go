package pods_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/e2e/node"
)

func TestAPreviewCannotPullWithoutTheCopy(t *testing.T) {
	parallel(t)
	const name = "no-copy"
	deploy(t, name, newDeployment("web", node.PrivateImage))

	awaitPod(t, name, "web", failsToPull(unauthorized))
	awaitPod(t, name, "web", isBackingOff)
	expectDeletions(t, name)
}

func TestAPreviewPullsWithTheCopyBeforeAndAfterARotation(t *testing.T) {
	parallel(t)
	const name = "rotation"
	source := shareLogin(t, name, node.FirstPassword)
	deploy(t, name, newDeployment("web", node.PrivateImage))
	first := awaitPod(t, name, "web", isReady)
	awaitObject(t, argoNamespace, name, isSyncedAndHealthy)

	// A Pod that fails in between shows that the old password is of no use any more.
	must(t, cluster.Logins.Set(name, node.SecondPassword))
	must(t, kube.Delete(t.Context(), first))
	between := awaitPod(t, name, "web", isNot(first), hasPullSecret, failsToPull(unauthorized))

	changeLogin(t, source, node.SecondPassword)
	must(t, kube.Delete(t.Context(), between))
	awaitPod(t, name, "web", isNot(between), isReady)
	awaitObject(t, argoNamespace, name, isSyncedAndHealthy)
}

func TestAPodThatNamesTheCopyPullsOnceThatComes(t *testing.T) {
	parallel(t)
	const name = "named-copy"
	web := newDeployment("web", node.PrivateImage)
	web.Spec.Template.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pullSecret}}
	deploy(t, name, web)
	awaitPod(t, name, "web", failsToPull(unauthorized))

	shareLogin(t, name, node.FirstPassword)

	awaitPod(t, name, "web", isReady)
	expectDeletions(t, name)
}
