package pods_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/e2e/node"
)

func TestAPodThatCameFirstRunsSoonAfterTheCopy(t *testing.T) {
	parallel(t)
	const name = "came-first"
	app := deploy(t, name, newDeployment("web", node.PrivateImage), newStatefulSet("database", node.PrivateImage))
	web := awaitPod(t, name, "web", failsToPull(unauthorized))
	database := awaitPod(t, name, "database", failsToPull(unauthorized))

	shared := time.Now()
	shareLogin(t, name, node.FirstPassword)

	awaitPod(t, name, "web", isNot(web), isReady)
	awaitPod(t, name, "database", isNot(database), isReady)
	t.Logf("both Pods ran %s after the source was shared", time.Since(shared).Round(100*time.Millisecond))
	awaitEvent(t, web, corev1.EventTypeNormal, "PodReplaced")
	awaitEvent(t, app, corev1.EventTypeNormal, "PodReplaced")
	awaitObject(t, argoNamespace, name, isSyncedAndHealthy)
	expectDeletions(t, name, web, database)
}

func TestOnlyAPodThatALoginWouldCureIsDeleted(t *testing.T) {
	parallel(t)
	const name = "left-alone"
	initialized := newDeployment("initialized", node.PrivateImage)
	initialized.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "migrate", Image: node.OpenImage, Args: []string{"exit"}}}
	started := newDeployment("started", node.PrivateImage)
	started.Spec.Template.Spec.Containers = append(started.Spec.Template.Spec.Containers, corev1.Container{Name: "proxy", Image: node.OpenImage})
	deploy(t, name, initialized, started, newDeployment("running", node.OpenImage), newBarePod("bare", node.PrivateImage),
		newDeployment("misspelt", node.OpenRegistry+"/idel:1"), newDeployment("curable", node.PrivateImage))
	migrated := awaitPod(t, name, "initialized", failsToPull(unauthorized))
	halfRunning := awaitPod(t, name, "started", failsToPull(unauthorized))
	awaitPod(t, name, "running", isReady)
	awaitPod(t, name, "misspelt", failsToPull(noSuchImage))
	bare := awaitPod(t, name, "bare", failsToPull(unauthorized))
	curable := awaitPod(t, name, "curable", failsToPull(unauthorized))

	shareLogin(t, name, node.FirstPassword)

	awaitPod(t, name, "curable", isNot(curable), isReady)
	awaitPod(t, name, "initialized", isNot(migrated), isReady)
	awaitEvent(t, bare, corev1.EventTypeWarning, "PodLacksPullSecret", "no controller")
	awaitEvent(t, halfRunning, corev1.EventTypeWarning, "PodLacksPullSecret", "has started")
	// The kubelet words a failure differently while it backs off.
	awaitPod(t, name, "misspelt", isBackingOff)
	awaitWitness(t, name)
	expectDeletions(t, name, curable, migrated)
}

// A registry that wants a login does not tell a stranger which images it has.
func TestAMisspeltImageBehindALoginCostsOneReplacement(t *testing.T) {
	parallel(t)
	const name = "misspelt"
	deploy(t, name, newDeployment("web", node.PrivateRegistry+"/idel:1"))
	early := awaitPod(t, name, "web", failsToPull(unauthorized))

	shareLogin(t, name, node.FirstPassword)

	awaitPod(t, name, "web", isNot(early), failsToPull(noSuchImage))
	awaitPod(t, name, "web", isBackingOff)
	awaitWitness(t, name)
	expectDeletions(t, name, early)
}

func TestAWrongPasswordCausesNoLoop(t *testing.T) {
	parallel(t)
	const name = "wrong-password"
	deploy(t, name, newDeployment("web", node.PrivateImage))
	early := awaitPod(t, name, "web", failsToPull(unauthorized))

	source := shareLogin(t, name, node.SecondPassword)

	awaitPod(t, name, "web", isNot(early), hasPullSecret, failsToPull(unauthorized))
	awaitPod(t, name, "web", isBackingOff)
	awaitWitness(t, name)
	expectDeletions(t, name, early)

	// The kubelet's own next attempt gets the corrected copy.
	changeLogin(t, source, node.FirstPassword)
	awaitPod(t, name, "web", isReady)
	expectDeletions(t, name, early)
}

// awaitWitness adds a Pod that Berth can only report, and waits for the Warning. Berth has
// then seen the namespace's other Pods as they are now, and has had the chance to delete one.
func awaitWitness(t *testing.T, namespace string) {
	t.Helper()
	witness := newBarePod("witness", node.PrivateImage)
	witness.Namespace, witness.Spec.ImagePullSecrets = namespace, []corev1.LocalObjectReference{{Name: "absent"}}
	create(t, witness)
	awaitEvent(t, witness, corev1.EventTypeWarning, "PodLacksPullSecret")
}
