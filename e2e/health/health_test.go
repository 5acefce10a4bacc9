// Package health_test runs the shipped health checks and notification triggers in Argo CD's own code.
package health_test

import (
	"os"
	"testing"

	"github.com/argoproj/argo-cd/v2/util/lua"
	"github.com/argoproj/argo-cd/v2/util/settings"
	"github.com/argoproj/gitops-engine/pkg/health"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"
)

func shipped(t *testing.T, file string) (configMap corev1.ConfigMap) {
	t.Helper()
	text, err := os.ReadFile("../../config/argocd/" + file)
	must(t, err)
	must(t, yaml.UnmarshalStrict(text, &configMap))
	return configMap
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shippedChecks goes through Argo CD's settings, so a misspelt key fails too.
func shippedChecks(t *testing.T, file string) lua.ResourceHealthOverrides {
	t.Helper()
	configMap := shipped(t, file)
	configMap.Namespace = "argocd"
	configMap.Labels = map[string]string{"app.kubernetes.io/part-of": "argocd"}
	overrides, err := settings.NewSettingsManager(t.Context(), fake.NewSimpleClientset(&configMap), "argocd").GetResourceOverrides()
	if err != nil {
		t.Fatal(err)
	}
	return overrides
}

func TestHealthFollowsTheConditions(t *testing.T) {
	for _, kind := range []string{"SecretSync", "NamespaceTemplate"} {
		t.Run(kind, func(t *testing.T) { checkHealth(t, kind) })
	}
}

func checkHealth(t *testing.T, kind string) {
	const (
		ready    = `{type: Ready, status: "True", message: all synced}`
		notReady = `{type: Ready, status: "False", message: one failed}`
		stalled  = `{type: Stalled, status: "True", message: bad selector}`
	)
	waiting := "Waiting for Berth to report on this " + kind
	current := func(conditions string) string {
		return "status: {observedGeneration: 2, conditions: [" + conditions + "]}"
	}
	checks := shippedChecks(t, "argocd-cm.yaml")

	for name, test := range map[string]struct {
		status  string
		want    health.HealthStatusCode
		message string
	}{
		"no status":         {"", health.HealthStatusProgressing, waiting},
		"empty status":      {"status: {}", health.HealthStatusProgressing, waiting},
		"no conditions":     {"status: {observedGeneration: 2}", health.HealthStatusProgressing, waiting},
		"older generation":  {"status: {observedGeneration: 1, conditions: [" + ready + "]}", health.HealthStatusProgressing, waiting},
		"readiness unknown": {current(`{type: Ready, status: Unknown}`), health.HealthStatusProgressing, waiting},
		"synced":            {current(ready), health.HealthStatusHealthy, "all synced"},
		"no message":        {current(`{type: Ready, status: "True"}`), health.HealthStatusHealthy, ""},
		"copies failed":     {current(notReady), health.HealthStatusDegraded, "one failed"},
		"broken rule":       {current(stalled + `, {type: Ready, status: "False", message: bad selector}`), health.HealthStatusDegraded, "bad selector"},
	} {
		t.Run(name, func(t *testing.T) {
			// The runner takes only unstructured objects.
			var object unstructured.Unstructured
			manifest := "apiVersion: berth.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: registry, generation: 2}\n" + test.status
			if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
				t.Fatal(err)
			}
			got, err := checks.GetResourceHealth(&object)
			if err != nil || got == nil {
				t.Fatalf("got %v, %v", got, err)
			}
			if got.Status != test.want || got.Message != test.message {
				t.Errorf("got %+v, want %s with %q", *got, test.want, test.message)
			}
		})
	}
}
