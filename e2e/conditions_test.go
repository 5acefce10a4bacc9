package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v2/common"
	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/gitops-engine/pkg/health"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const bareReplicaSet = `
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: bare}
spec:
  selector: {matchLabels: {app: bare}}
  template:
    metadata: {labels: {app: bare}}
    spec: {containers: [{name: bare, image: registry.example.com/web}]}`

// hasConditions wants exactly these types, in Argo CD's order.
func hasConditions(want ...string) func(*argov1.Application) error {
	return func(app *argov1.Application) error {
		var got []string
		for _, condition := range app.Status.Conditions {
			got = append(got, condition.Type)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("its conditions are %v, want %q", app.Status.Conditions, want)
		}
		return nil
	}
}

func isAsleep(app *argov1.Application) error {
	if !slices.ContainsFunc(app.Status.Conditions, func(c argov1.ApplicationCondition) bool { return strings.Contains(c.Message, "has been asleep since") }) {
		return fmt.Errorf("its conditions are %v", app.Status.Conditions)
	}
	return nil
}

func TestBerthsConditionsLiveBesideArgoCDsAndCauseNothing(t *testing.T) {
	t.Parallel()
	const name = "conditions"
	set := newSet(name, onSet, name)
	set.Spec.Template.Spec.Source, set.Spec.Template.Spec.Project = commit(t, webDeployment, bareReplicaSet), name
	project := &argov1.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: name}, Spec: argov1.AppProjectSpec{
		SourceRepos: []string{"*"}, Destinations: []argov1.ApplicationDestination{{Server: "*", Namespace: "*"}},
		ClusterResourceWhitelist: []metav1.GroupKind{{Kind: "Namespace"}},
	}}
	create(t, project)
	create(t, set)
	awaitPreview(t, name)
	app := awaitObject(t, argoNamespace, name, succeeded, hasConditions())
	syncedAt := app.Status.OperationState.StartedAt

	change(t, set, func() { set.Annotations = map[string]string{"berth.dev/sleep-after": "3s"} })
	awaitObject(t, name, "bare", func(bare *appsv1.ReplicaSet) error {
		if len(bare.Status.Conditions) == 0 {
			return errors.New("the quota has not refused its Pod")
		}
		return nil
	})
	awaitObject(t, argoNamespace, name, isAsleep)
	refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeHard))
	if app = awaitObject(t, argoNamespace, name, synced, hasConditions("BerthAsleep")); app.Status.Health.Status != health.HealthStatusProgressing {
		t.Errorf("asleep, it is %s", app.Status.Health.Status)
	}

	// An error of Argo CD's own comes and goes, and a Warning of Berth's meanwhile.
	change(t, project, func() { project.Spec.SourceRepos = nil })
	await(t, "Argo CD's error", func() error {
		refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
		return hasConditions("BerthAsleep", "InvalidSpecError")(awaitObject[argov1.Application](t, argoNamespace, name))
	})
	change(t, set, func() { set.Annotations["berth.dev/grace-period"] = "soon" })
	awaitObject(t, argoNamespace, name, hasConditions("BerthAsleep", "BerthWarning", "InvalidSpecError"))
	change(t, project, func() { project.Spec.SourceRepos = []string{"*"} })
	await(t, "the end of Argo CD's error", func() error {
		refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
		return hasConditions("BerthAsleep", "BerthWarning")(awaitObject[argov1.Application](t, argoNamespace, name))
	})

	// A condition that comes or goes makes Argo CD neither compare nor sync. It stamps each comparison in whole seconds.
	letBerthCatchUp(t)
	compared := awaitObject(t, argoNamespace, name, synced).Status.ReconciledAt
	time.Sleep(time.Until(compared.Add(time.Second)))
	change(t, set, func() { delete(set.Annotations, "berth.dev/grace-period") })
	awaitObject(t, argoNamespace, name, hasConditions("BerthAsleep"))
	letBerthCatchUp(t)
	if app = awaitObject(t, argoNamespace, name, synced); !app.Status.ReconciledAt.Equal(compared) || !app.Status.OperationState.StartedAt.Equal(&syncedAt) {
		t.Errorf("Argo CD last compared it at %s and synced it at %s, want %s and %s", app.Status.ReconciledAt, app.Status.OperationState.StartedAt, compared, syncedAt)
	}

	writes := len(berthWrites(t, name))
	refresh(t, set, common.AnnotationApplicationSetRefresh, "true")
	refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeHard))
	letBerthCatchUp(t)
	for _, write := range berthWrites(t, name)[writes:] {
		t.Errorf("Berth wrote: %s %s (%d)", write.Verb, write.URI, write.Code)
	}
	change(t, set, func() { set.Annotations = nil })
	awaitObject(t, argoNamespace, name, hasConditions())
}

func TestTheSamplesLabelsKeepAPreviewAwakeAndKeepItsData(t *testing.T) {
	t.Parallel()
	const name = "labelled"
	text, err := os.ReadFile("../config/samples/pull-request-previews.yaml")
	must(t, err)
	var sample argov1.ApplicationSet
	must(t, yaml.Unmarshal([]byte(strings.Split(string(text), "\n---\n")[3]), &sample))

	set := newSet(name, onSet)
	set.Spec.GoTemplate, set.Spec.GoTemplateOptions = true, sample.Spec.GoTemplateOptions
	set.Spec.Generators = []argov1.ApplicationSetGenerator{{PullRequest: &argov1.PullRequestGenerator{
		Gitea: &argov1.PullRequestGeneratorGitea{API: cluster.Gitea.URL(), Owner: "acme", Repo: name}, RequeueAfterSeconds: new(int64(2)),
	}}}
	set.Spec.Template.Name, set.Spec.Template.Spec, set.Spec.Template.Annotations = name, deploying(web, name), sample.Spec.Template.Annotations
	set.Spec.Template.Annotations["berth.dev/sleep-after"] = strings.Replace(set.Spec.Template.Annotations["berth.dev/sleep-after"], "1h", "3s", 1)
	cluster.Gitea.SetOpen(name, 1)
	create(t, set)
	open := awaitPreview(t, name)
	awaitObject(t, argoNamespace, name, isAsleep)

	cluster.Gitea.SetLabels(name, "keep-awake", "keep-data")
	awaitEvent(t, open.app, "Woken")
	awaitObject(t, argoNamespace, name, hasConditions())
	cluster.Gitea.SetOpen(name)
	awaitEvent(t, open.app, "DeletionScheduled")
	expectIntact(t, open.namespace)
}
