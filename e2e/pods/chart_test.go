package pods_test

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/common"
	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/e2e/node"
)

//go:embed testdata/shop
var testdata embed.FS

// A Secret with the label alone goes to every preview, so this test runs beside no other.
func TestAStockChartNeedsOnlyTheTwoLabels(t *testing.T) {
	useBerth(t, fromChart)
	shareAsInTheReadme(t)

	for name, test := range map[string]func(*testing.T, string){
		"default-account": func(t *testing.T, name string) {
			r := openRequest(t, name, "")
			r.awaitRunning(t)
			r.close(t)
			r.awaitGone(t)
		},
		"own-account": func(t *testing.T, name string) {
			r := openRequest(t, name, "serviceAccount: {create: true}\nmigration: true")
			r.awaitRunning(t)
			awaitObject(t, r.name, "migration", hasCompleted)
			r.close(t)
			r.awaitGone(t)
		},
		"public-init-container": func(t *testing.T, name string) {
			r := openRequest(t, name, "serviceAccount: {create: true}\ninitImage: "+node.OpenImage)
			r.awaitRunning(t)
			r.close(t)
			r.awaitGone(t)
		},
		"own-pull-secrets": testAnAccountWithItsOwnPullSecrets,
		"kept-volume":      testAVolumeThatTheChartKeeps,
		"endless-sync":     testASyncThatNeverEnds,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

func testAnAccountWithItsOwnPullSecrets(t *testing.T, name string) {
	r := openRequest(t, name, "serviceAccount: {create: true, imagePullSecrets: [{name: vendor}]}")
	pod := awaitPod(t, r.name, "web", failsToPull(unauthorized))

	cure := []string{"ServiceAccount web", "imagePullSecrets", pullSecret}
	awaitEvent(t, pod, corev1.EventTypeWarning, "PodLacksPullSecret", cure...)
	awaitOutput(t, []string{"explain", r.name}, cure...)
	awaitOutput(t, []string{"status"}, cure...)

	awaitObject(t, argoNamespace, r.name, isSynced, hasSucceeded)
	for _, request := range slices.Concat(berthRequests(t, "patch", "serviceaccounts", r.name), berthRequests(t, "update", "serviceaccounts", r.name)) {
		if request.Name == "web" {
			t.Errorf("Berth has written to the account, which self-heal would undo: %+v", request)
		}
	}
	expectDeletions(t, r.name)
	r.close(t)
	r.awaitGone(t)
}

func testAVolumeThatTheChartKeeps(t *testing.T, name string) {
	r := openRequest(t, name, "persistence: true")
	awaitEvent(t, r.app, corev1.EventTypeWarning, "NamespaceWillBeKept", "uploads", "berth.dev/on-delete: force")

	r.close(t)
	awaitGone[argov1.Application](t, argoNamespace, r.name)
	awaitEvent(t, awaitObject[corev1.Namespace](t, "", r.name), corev1.EventTypeNormal, "NamespaceKept", "uploads")
	if volume := awaitObject[corev1.PersistentVolumeClaim](t, r.name, "uploads"); volume.DeletionTimestamp != nil {
		t.Fatal("the volume is being deleted")
	}

	r.annotateSet(t, "berth.dev/on-delete", "force")
	r.awaitGone(t)
}

// Argo CD runs the hook once the Deployment is healthy, and deletes nothing while it waits for that.
func testASyncThatNeverEnds(t *testing.T, name string) {
	r := openRequest(t, name, "smokeTest: true\ninitImage: "+node.OpenRegistry+"/idel:1")
	awaitPod(t, r.name, "web")
	awaitObject(t, argoNamespace, r.name, func(app *argov1.Application) error {
		if state := app.Status.OperationState; state == nil || !strings.Contains(state.Message, "waiting for healthy state") {
			return fmt.Errorf("its operation is %v", state)
		}
		return nil
	})

	r.close(t)
	awaitEvent(t, r.app, corev1.EventTypeNormal, "SyncTerminated")
	r.awaitGone(t)
}

// shareAsInTheReadme shares a login with a label and no annotation, until the test ends.
func shareAsInTheReadme(t *testing.T) {
	t.Helper()
	must(t, cluster.Logins.Set("previews", node.FirstPassword))
	kubectl(t, "-n", berthNamespace, "create", "secret", "docker-registry", pullSecret,
		"--docker-server="+node.PrivateRegistry, "--docker-username=previews", "--docker-password="+string(node.FirstPassword))
	t.Cleanup(func() {
		must(t, kube.Delete(context.WithoutCancel(t.Context()), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: berthNamespace, Name: pullSecret}}))
	})
	kubectl(t, "-n", berthNamespace, "label", "secret", pullSecret, "berth.dev/share=true")
}

// request is the one pull request of a labelled set.
type request struct {
	// name is that of its Application and its namespace.
	name string
	set  *argov1.ApplicationSet
	app  *argov1.Application
}

// openRequest has a set deploy the chart with a private image and those further values.
func openRequest(t *testing.T, repository, values string) *request {
	t.Helper()
	chart, err := fs.Sub(testdata, "testdata/shop")
	must(t, err)
	source, err := cluster.Repository.CommitChart(t.Context(), repository, chart)
	must(t, err)
	source.Helm = &argov1.ApplicationSourceHelm{Values: "image: " + node.PrivateImage + "\n" + values}
	cluster.Gitea.SetOpen(repository, 1)

	generated := repository + "-pr-{{number}}"
	r := &request{name: repository + "-pr-1", set: &argov1.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: repository, Labels: map[string]string{"berth.dev/managed": "true"}},
		Spec: argov1.ApplicationSetSpec{
			Generators: []argov1.ApplicationSetGenerator{{PullRequest: &argov1.PullRequestGenerator{
				Gitea: &argov1.PullRequestGeneratorGitea{API: cluster.Gitea.URL(), Owner: "acme", Repo: repository},
			}}},
			Template: argov1.ApplicationSetTemplate{
				ApplicationSetTemplateMeta: argov1.ApplicationSetTemplateMeta{Name: generated}, Spec: deploying(source, generated),
			},
		},
	}}
	create(t, r.set)
	r.app = awaitObject[argov1.Application](t, argoNamespace, r.name)
	return r
}

func (r *request) awaitRunning(t *testing.T) {
	t.Helper()
	awaitPod(t, r.name, "web", hasPullSecret, isReady)
	awaitObject(t, argoNamespace, r.name, isSyncedAndHealthy, hasSucceeded)
}

// close also refreshes the set, as the git server's webhook would.
func (r *request) close(t *testing.T) {
	t.Helper()
	cluster.Gitea.SetOpen(r.set.Name)
	r.annotateSet(t, common.AnnotationApplicationSetRefresh, "true")
}

func (r *request) annotateSet(t *testing.T, key, value string) {
	t.Helper()
	change(t, r.set, func() { metav1.SetMetaDataAnnotation(&r.set.ObjectMeta, key, value) })
}

func (r *request) awaitGone(t *testing.T) {
	t.Helper()
	awaitGone[corev1.Namespace](t, "", r.name)
	awaitGone[argov1.Application](t, argoNamespace, r.name)
}

// awaitOutput waits until one of Berth's commands mentions all that is given.
func awaitOutput(t *testing.T, command []string, mentions ...string) {
	t.Helper()
	await(t, "berth "+command[0], func() error {
		output, _ := berth(t, command...) // status fails while a Warning applies.
		for _, mention := range mentions {
			if !strings.Contains(output, mention) {
				return fmt.Errorf("it does not mention %q: %s", mention, output)
			}
		}
		return nil
	})
}
