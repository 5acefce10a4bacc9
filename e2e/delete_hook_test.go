package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const farewellJob = `
apiVersion: batch/v1
kind: Job
metadata:
  name: farewell
  annotations: {argocd.argoproj.io/hook: PostDelete}
spec:
  template:
    spec:
      restartPolicy: Never
      imagePullSecrets: [{name: registry}]
      containers: [{name: farewell, image: registry.example.com/farewell}]`

func TestPostDeleteHookRunsWithItsNamespaceAndPullSecret(t *testing.T) {
	t.Parallel()
	source := commit(t, webDeployment, farewellJob)

	t.Run("plain Application", func(t *testing.T) {
		t.Parallel()
		app := newApplication("hook-plain", source)
		create(t, app)
		expectHookToRun(t, app.Name, func() { must(t, kube.Delete(t.Context(), app)) })
	})
	// Here Berth's finalizer shares its prefix with the hook's.
	t.Run("generated Application", func(t *testing.T) {
		t.Parallel()
		set := newSet("hook-generated", onTemplate, "hook-generated")
		set.Spec.Template.Spec.Source = source
		create(t, set)
		expectHookToRun(t, set.Name, func() { setElements(t, set) })
	})
}

func expectHookToRun(t *testing.T, name string, remove func()) {
	t.Helper()
	preview := awaitOpen(t, name, held, heldForHook)

	remove()

	job := awaitObject[batchv1.Job](t, name, "farewell")
	letBerthCatchUp(t)
	expectIntact(t, preview.namespace, preview.copy)

	completeJob(t, kube, job)
	preview.awaitClosed(t)
}

func heldForHook(app *argov1.Application) error {
	if !slices.Contains(app.Finalizers, argov1.PostDeleteFinalizerName) {
		return fmt.Errorf("the hook's finalizer is not among %q", app.Finalizers)
	}
	return nil
}

// completeJob stands in for a kubelet and the Job controller.
func completeJob(t *testing.T, on client.Client, job *batchv1.Job) {
	t.Helper()
	now := metav1.Now()
	job.Status = batchv1.JobStatus{
		StartTime: &now, CompletionTime: &now, Succeeded: 1,
		Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		},
	}
	must(t, on.Status().Update(t.Context(), job))
}
