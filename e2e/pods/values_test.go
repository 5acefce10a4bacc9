package pods_test

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/e2e/node"
)

func TestAPodReadsItsURLFromTheGeneratedSecret(t *testing.T) {
	parallel(t)
	_, err := cluster.KubectlInput(t.Context(), `{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: values}, spec: {targetNamespaces: [values],
		generatedSecrets: [{name: database, keys: [password], stringData: {url: "postgres://shop:${password}@db.${NAMESPACE}/shop"}}]}}`, "create", "--filename=-")
	must(t, err)
	objects := siteObjects("values")
	objects[0].(*appsv1.Deployment).Spec.Template.Spec.Containers[0].Env[0] = corev1.EnvVar{Name: "VALUE", ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "database"}, Key: "url"},
	}}
	openSite(t, "values", objects...)
	want := fmt.Sprintf("postgres://shop:%s@db.values/shop 8080 GET / ", awaitObject[corev1.Secret](t, "values", "database").Data["password"])
	await(t, "the Pod's answer", func() error {
		if got := send(t.Context(), node.Ingress, "values.test", "GET /", ""); got != want {
			return errors.New(got)
		}
		return nil
	})
}
