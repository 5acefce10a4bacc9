package pods_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// night is long enough for a ReplicaSet's next try to be half a minute away, and for a CronJob to be due.
const night = 70 * time.Second

// sleeper is the one preview of a set, and asleep.
type sleeper struct {
	name string
	set  *argov1.ApplicationSet
	app  *argov1.Application
}

// fallAsleep deploys a preview, annotates its set once it runs, and waits until its Pods are gone.
func fallAsleep(t *testing.T, name string, objects ...client.Object) *sleeper {
	t.Helper()
	s := &sleeper{name: name, set: &argov1.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: name, Labels: map[string]string{"berth.dev/managed": "true"}},
		Spec: argov1.ApplicationSetSpec{
			Generators: []argov1.ApplicationSetGenerator{{List: &argov1.ListGenerator{Elements: []apiextensionsv1.JSON{{Raw: []byte("{}")}}}}},
			Template: argov1.ApplicationSetTemplate{
				ApplicationSetTemplateMeta: argov1.ApplicationSetTemplateMeta{Name: name}, Spec: deploying(commit(t, objects...), name),
			},
		},
	}}
	create(t, s.set)
	s.awaitPods(t, isReady)
	awaitObject(t, argoNamespace, name, isSyncedAndHealthy, hasSucceeded)

	change(t, s.set, func() { s.set.Annotations = map[string]string{"berth.dev/sleep-after": "10m"} })
	age(t, name)

	await(t, "the Pods to go", func() error {
		for _, workload := range servingWorkloads {
			if pods := podsOf(t, name, workload); len(pods) > 0 {
				return errors.New(describe(&pods[0]))
			}
		}
		return nil
	})
	s.app = awaitObject[argov1.Application](t, argoNamespace, name)
	awaitEvent(t, s.app, corev1.EventTypeNormal, "Sleeping")
	return s
}

func (s *sleeper) awaitPods(t *testing.T, checks ...func(*corev1.Pod) error) {
	t.Helper()
	for _, workload := range servingWorkloads {
		awaitPod(t, s.name, workload, checks...)
	}
}

func hasSucceeded(app *argov1.Application) error {
	if state := app.Status.OperationState; app.Operation != nil || state == nil || !state.Phase.Successful() {
		return fmt.Errorf("its operation is %v", state)
	}
	return nil
}

// traces are what would show a fight with Argo CD, Jobs that pile up, or a write by Berth.
func (s *sleeper) traces(t *testing.T) string {
	t.Helper()
	app := awaitObject[argov1.Application](t, argoNamespace, s.name)
	var jobs batchv1.JobList
	must(t, kube.List(t.Context(), &jobs, client.InNamespace(s.name)))
	requests, err := cluster.Audit()
	must(t, err)
	writes := slices.DeleteFunc(requests, func(r testcluster.Request) bool {
		return r.User != testcluster.BerthUser || !r.IsWrite() || r.Namespace != s.name && r.Name != s.name
	})
	return fmt.Sprintf("%s since the sync of %s, %d Jobs, %d writes", app.Status.Sync.Status, app.Status.OperationState.StartedAt, len(jobs.Items), len(writes))
}

// sleepUntil checks that nothing happens until then.
func (s *sleeper) sleepUntil(t *testing.T, morning time.Time) {
	t.Helper()
	awaitObject(t, "", s.name, func(ns *corev1.Namespace) error {
		if record := ns.Annotations["berth.dev/record"]; !strings.Contains(record, `"phase":"Asleep"`) {
			return errors.New(record)
		}
		return nil
	})
	// The audit log lags.
	time.Sleep(3 * time.Second)
	before := s.traces(t)
	time.Sleep(time.Until(morning) - 5*time.Second)
	if after := s.traces(t); after != before || !strings.HasPrefix(after, "Synced") {
		t.Errorf("it fell asleep as %q, and is now %q", before, after)
	}
	t.Logf("asleep, Argo CD shows it as %s", awaitObject[argov1.Application](t, argoNamespace, s.name).Status.Health.Status)
	time.Sleep(time.Until(morning))
}

func (s *sleeper) awaitWake(t *testing.T, since time.Time) {
	t.Helper()
	s.awaitPods(t)
	t.Logf("its Pods were there %s after the cause", time.Since(since).Round(100*time.Millisecond))
	s.awaitPods(t, isReady)
	awaitEvent(t, s.app, corev1.EventTypeNormal, "Woken")
}

func TestASleepingPreviewStaysSyncedAndWakes(t *testing.T) {
	parallel(t)
	runWidgetController(t)
	for name, test := range map[string]func(*testing.T, *sleeper){
		"pushed": func(t *testing.T, s *sleeper) {
			// Argo CD starts no sync for a change to the hooks alone.
			settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}
			source := commit(t, append(everyWorkload(), settings, newHook("migrate", "PreSync"), newHook("clean-up", "PostDelete"))...)
			s.sleepUntil(t, time.Now().Add(night))
			pushed := time.Now()
			change(t, s.set, func() { s.set.Spec.Template.Spec.Source = source })
			s.awaitWake(t, pushed)
			awaitObject(t, argoNamespace, s.name, hasSucceeded, func(app *argov1.Application) error {
				if state := app.Status.OperationState; state.SyncResult.Revision != source.TargetRevision || state.RetryCount > 0 {
					return fmt.Errorf("it has synced %s, with %d retries", state.SyncResult.Revision, state.RetryCount)
				}
				return nil
			})
			awaitObject(t, s.name, "migrate", hasCompleted)
		},
		"synced-by-hand": func(t *testing.T, s *sleeper) {
			s.sleepUntil(t, time.Now().Add(night))
			synced := time.Now()
			must(t, kube.Patch(t.Context(), s.app, client.RawPatch(types.MergePatchType, []byte(`{"operation":{"initiatedBy":{"username":"developer"},"sync":{}}}`))))
			s.awaitWake(t, synced)
			awaitObject(t, argoNamespace, s.name, hasSucceeded)
		},
		"by-command": func(t *testing.T, s *sleeper) {
			s.sleepUntil(t, time.Now().Add(night))
			asked := time.Now()
			if output, err := berth(t, "wake", s.name); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			s.awaitWake(t, asked)
			awaitObject(t, argoNamespace, s.name, isSyncedAndHealthy)
		},
		"in-the-morning": func(t *testing.T, s *sleeper) {
			morning := time.Now().Add(night + time.Minute/2).Truncate(time.Minute).UTC()
			change(t, s.set, func() {
				s.set.Annotations["berth.dev/awake-hours"] = morning.Format("15:04-") + morning.Add(time.Hour).Format("15:04")
			})
			s.sleepUntil(t, morning)
			s.awaitWake(t, morning)
		},
		"closed": func(t *testing.T, s *sleeper) {
			awaitObject(t, argoNamespace, s.name, func(app *argov1.Application) error {
				if !app.HasPostDeleteFinalizer() {
					return fmt.Errorf("its finalizers are %q", app.Finalizers)
				}
				return nil
			})
			must(t, kube.Delete(t.Context(), s.set))
			// Argo CD keeps its finalizer until the hook has succeeded, and Berth waits for that.
			awaitGone[corev1.Namespace](t, "", s.name)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, fallAsleep(t, name, append(everyWorkload(), newHook("clean-up", "PostDelete"))...))
		})
	}
}

func hasCompleted(job *batchv1.Job) error {
	if job.Status.Succeeded == 0 {
		return fmt.Errorf("its status is %s", &job.Status)
	}
	return nil
}
