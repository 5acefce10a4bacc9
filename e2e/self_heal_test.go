package e2e_test

import (
	"fmt"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBerthBacksOffFromAServiceAccountThatSelfHealResets(t *testing.T) {
	t.Parallel()
	const name = "contested"
	// The first write, two repairs, and the few tries of a back-off that grows to minutes.
	const mostWrites = 8
	create(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "berth-system", Name: "attached",
			Labels: map[string]string{"berth.dev/share": "true"},
			Annotations: map[string]string{
				"berth.dev/application-selector":               "example.com/test=" + name,
				"berth.dev/image-pull-secret-service-accounts": "web",
			},
		},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: dockerConfig},
	})
	app := newApplication(name, commit(t, webDeployment, `
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
imagePullSecrets: [{name: own}]`))
	app.Labels["example.com/test"] = name
	t.Cleanup(func() { logBerthOnFailure(t, name) })
	create(t, app)

	awaitWarning(t, app, "Contested", "ServiceAccount", "web")

	// Self-heal backs off too, so the test goes on for it. Each round would draw a
	// write from a controller that kept up the fight.
	account := awaitObject[corev1.ServiceAccount](t, name, "web")
	for range mostWrites {
		change(t, account, func() { account.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "own"}} })
		letBerthCatchUp(t)
	}
	if got := countBerthWrites(t, name, "serviceaccounts"); got > mostWrites {
		t.Errorf("Berth wrote the ServiceAccount %d times, want at most %d", got, mostWrites)
	}
	awaitObject(t, name, "attached", equalsSource)
}

func TestBerthYieldsToASecretThatTheApplicationDeploysUnderACopysName(t *testing.T) {
	t.Parallel()
	const own = `{"auths":{"own.example.com":{}}}`
	for name, test := range map[string]struct {
		namespace  string
		secretType corev1.SecretType
		key        string
		copyFirst  bool
	}{
		"same type, from the start":    {"yield-same", corev1.SecretTypeDockerConfigJson, corev1.DockerConfigJsonKey, false},
		"same type, over the copy":     {"yield-same-later", corev1.SecretTypeDockerConfigJson, corev1.DockerConfigJsonKey, true},
		"another type, from the start": {"yield-other", corev1.SecretTypeOpaque, "config", false},
		"another type, over the copy":  {"yield-other-later", corev1.SecretTypeOpaque, "config", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() { logBerthOnFailure(t, test.namespace) })
			source := commit(t, webDeployment, fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %s}
type: %s
stringData: {%s: %q}`, pullSecret, test.secretType, test.key, own))
			isOwn := func(secret *corev1.Secret) error {
				if secret.Type != test.secretType || len(secret.Data) != 1 || string(secret.Data[test.key]) != own {
					return fmt.Errorf("it has type %s and data %q", secret.Type, secret.Data)
				}
				return nil
			}
			app := newApplication(test.namespace, source)
			if test.copyFirst {
				app.Spec.Source = web
				create(t, app)
				awaitPreview(t, app.Name)
				change(t, app, func() { app.Spec.Source = source })
			} else {
				create(t, app)
			}

			awaitWarning(t, app, "NotSeeded", "Secret", pullSecret)
			awaitObject(t, app.Name, pullSecret, isOwn)
			awaitObject(t, argoNamespace, app.Name, synced, succeeded)

			letBerthCatchUp(t)
			secret, writes := awaitObject(t, app.Name, pullSecret, isOwn), countBerthWrites(t, app.Name, "secrets")
			syncByHand(t, app)
			// The end of a claim removes its copies, and this Secret is not one.
			change(t, app, func() { app.Labels = nil })
			awaitEvent(t, app, "ClaimEnded")
			letBerthCatchUp(t)

			if got := countBerthWrites(t, app.Name, "secrets") - writes; got > 0 {
				t.Errorf("Berth wrote the Secret %d more times after it had yielded", got)
			}
			expectIntact(t, secret)
			refresh(t, app, argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeNormal))
			awaitObject(t, argoNamespace, app.Name, synced)
		})
	}
}
