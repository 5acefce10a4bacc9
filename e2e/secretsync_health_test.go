package e2e_test

import (
	"fmt"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/gitops-engine/pkg/health"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestArgoCDShowsTheHealthThatBerthReportsForASecretSync(t *testing.T) {
	t.Parallel()
	const name = "health"
	app := newApplication(name, commit(t, `
apiVersion: berth.dev/v1alpha1
kind: SecretSync
metadata: {name: health}
spec:
  sourceNamespace: health
  sourceSecretName: token
  targetSecretName: token-copy
  targetNamespaces: [health-target]`))
	app.Labels = nil
	create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "health-target"}})
	create(t, app)
	awaitHealth := func(want health.HealthStatusCode) {
		t.Helper()
		awaitObject(t, argoNamespace, name, synced, func(app *argov1.Application) error {
			if app.Status.Health.Status != want {
				return fmt.Errorf("it is %s, want %s: %+v", app.Status.Health.Status, want, app.Status.Resources[0].Health)
			}
			return nil
		})
	}

	awaitHealth(health.HealthStatusDegraded) // The source is missing.

	create(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "token"}, StringData: map[string]string{"token": "example"}})
	awaitHealth(health.HealthStatusHealthy)
}
