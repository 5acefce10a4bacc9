package e2e_test

import (
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const templateAndConfigMap = `
apiVersion: berth.dev/v1alpha1
kind: NamespaceTemplate
metadata: {name: templated}
spec:
  targetApplications: {projects: [templated]}
  generatedSecrets: [{name: main, keys: [password]}]
  objects:
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: main}, spec: {hard: {pods: "10"}}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: main}, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: main}, data: {level: info}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: main}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: main}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: main}, roleRef: {kind: ClusterRole, name: view}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: berth-system
  name: templated
  labels: {berth.dev/share: "true"}
  annotations: {berth.dev/projects: templated}
data: {ca.crt: public}`

func TestArgoCDNeitherPrunesNorFlagsATemplatesObjectsOrAConfigMapCopy(t *testing.T) {
	t.Parallel()
	const name = "templated"
	_, err := cluster.KubectlInput(t.Context(), templateAndConfigMap, "apply", "-f", "-")
	must(t, err)
	create(t, &argov1.AppProject{
		ObjectMeta: metav1.ObjectMeta{Namespace: argoNamespace, Name: name},
		Spec: argov1.AppProjectSpec{
			SourceRepos:              []string{"*"},
			Destinations:             []argov1.ApplicationDestination{{Server: "*", Namespace: name}, {Server: "*", Namespace: "berth-system"}},
			ClusterResourceWhitelist: []metav1.GroupKind{{Kind: "Namespace"}},
			OrphanedResources:        &argov1.OrphanedResourcesMonitorSettings{Warn: new(true)},
		},
	})
	app := newApplication(name, web)
	app.Spec.Project = name
	app.Spec.SyncPolicy.Automated = &argov1.SyncPolicyAutomated{Prune: true, SelfHeal: true}
	create(t, app)
	preview := awaitPreview(t, name)
	written := []client.Object{
		awaitObject[corev1.Secret](t, name, "main"), awaitObject[corev1.ResourceQuota](t, name, "main"),
		awaitObject[corev1.LimitRange](t, name, "main"), awaitObject[corev1.ConfigMap](t, name, "main"),
		awaitObject[corev1.ServiceAccount](t, name, "main"), awaitObject[networkingv1.NetworkPolicy](t, name, "main"),
		awaitObject[rbacv1.RoleBinding](t, name, "main"), awaitObject[corev1.ConfigMap](t, name, name),
	}

	// A second sync, which prunes.
	pruned, smaller := awaitObject[corev1.ConfigMap](t, name, "web"), commit(t, webDeployment)
	change(t, app, func() { app.Spec.Source = smaller })
	awaitGone(t, pruned)

	// A real orphan shows that the warnings are on, and that Berth's objects are not counted.
	stray := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "stray"}}
	create(t, stray)
	awaitConditions(t, app, "Application has 1 orphaned resources")
	must(t, kube.Delete(t.Context(), stray))
	awaitConditions(t, app)
	expectIntact(t, written...)

	must(t, kube.Delete(t.Context(), app))
	preview.awaitClosed(t)
}
