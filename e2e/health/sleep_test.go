package health_test

import (
	"fmt"
	"testing"

	"github.com/argoproj/argo-cd/v2/util/lua"
	"github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// healthOf goes by Argo CD's own checks if there are no overrides. Its runner takes only unstructured objects.
func healthOf(t *testing.T, manifest string, overrides lua.ResourceHealthOverrides) health.HealthStatusCode {
	t.Helper()
	var object unstructured.Unstructured
	must(t, yaml.Unmarshal([]byte(manifest), &object))
	got, err := health.GetResourceHealth(&object, overrides)
	must(t, err)
	return got.Status
}

const (
	refusedBySleep = `{type: ReplicaFailure, status: "True", message: 'pods "web-1" is forbidden: exceeded quota: berth-sleep, requested: pods=1'}`
	refusedByOther = `{type: ReplicaFailure, status: "True", message: 'pods "web-1" is forbidden: exceeded quota: compute'}`
	timedOut       = `{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}`
)

func workload(kind, spec, status string) string {
	apiVersion := "apps/v1"
	if kind == "Rollout" {
		apiVersion = "argoproj.io/v1alpha1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web, generation: 2}, spec: {%s}, status: {%s}}", apiVersion, kind, spec, status)
}

func TestASleeperIsProgressingWhereArgoCDCallsItDegraded(t *testing.T) {
	checks := shippedChecks(t, "sleep-health.yaml")
	for _, manifest := range []string{
		workload("ReplicaSet", "replicas: 1", "observedGeneration: 2, conditions: ["+refusedBySleep+"]"),
		workload("Deployment", "replicas: 1", "observedGeneration: 2, conditions: ["+refusedBySleep+", "+timedOut+"]"),
		workload("Rollout", "replicas: 1", `observedGeneration: "2", phase: Degraded, conditions: [`+refusedBySleep+", "+timedOut+"]"),
		autoscaler("unable to get metrics for resource cpu: no metrics returned from resource metrics API"),
	} {
		if stock, got := healthOf(t, manifest, nil), healthOf(t, manifest, checks); stock != health.HealthStatusDegraded || got != health.HealthStatusProgressing {
			t.Errorf("%s is %s, and %s without the check", manifest, got, stock)
		}
	}
}

// autoscaler lists the failure first, since Argo CD before 3.5 reads no further than a healthy condition.
func autoscaler(failure string) string {
	conditions := `{type: AbleToScale, status: "True", reason: SucceededGetScale}`
	if failure != "" {
		conditions = fmt.Sprintf(`{type: ScalingActive, status: "False", reason: FailedGetResourceMetric, message: %q}, %s`, failure, conditions)
	}
	return "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, status: {conditions: [" + conditions + "]}}"
}

func TestAnyOtherObjectIsAsHealthyAsArgoCDFindsIt(t *testing.T) {
	manifests := []string{
		autoscaler(""), autoscaler("the server could not find the requested resource (get pods.metrics.k8s.io)"),
		"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}}",
		workload("Deployment", "paused: true", ""), workload("Deployment", "", ""),
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, generation: 1}, spec: {}}",
		workload("Rollout", "", `observedGeneration: "2", phase: Degraded, abort: true, conditions: [`+refusedBySleep+", "+timedOut+"]"),
	}
	for _, observed := range []int{1, 2} {
		for _, conditions := range []string{"", refusedByOther, timedOut} {
			for _, phase := range []string{"Healthy", "Progressing", "Paused", "Degraded"} {
				manifests = append(manifests, workload("Rollout", "", fmt.Sprintf(`observedGeneration: "%d", phase: %s, conditions: [%s]`, observed, phase, conditions)))
			}
			for counts := range 81 {
				spec := fmt.Sprint("replicas: ", counts%3)
				status := fmt.Sprintf("observedGeneration: %d, conditions: [%s], replicas: %d, availableReplicas: %d", observed, conditions, counts/3%3, counts/9%3)
				manifests = append(manifests, workload("ReplicaSet", spec, status), workload("Deployment", spec, fmt.Sprint(status, ", updatedReplicas: ", counts/27)))
			}
		}
	}
	checks := shippedChecks(t, "sleep-health.yaml")
	for _, manifest := range manifests {
		if got, want := healthOf(t, manifest, checks), healthOf(t, manifest, nil); got != want {
			t.Errorf("%s is %s, want %s", manifest, got, want)
		}
	}
}
