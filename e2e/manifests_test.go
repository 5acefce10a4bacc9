package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// annotation is one line of YAML, or empty for none.
type annotation string

const (
	deleteFalse       annotation = "argocd.argoproj.io/sync-options: Delete=false"
	deleteFalseInList annotation = `argocd.argoproj.io/sync-options: "Prune=false, Delete=false"`
	deleteConfirm     annotation = "argocd.argoproj.io/sync-options: Delete=confirm"
	pruneFalse        annotation = "argocd.argoproj.io/sync-options: Prune=false"
	helmKeep          annotation = "helm.sh/resource-policy: keep"

	preSyncHook    annotation = "argocd.argoproj.io/hook: PreSync"
	postSyncHook   annotation = "argocd.argoproj.io/hook: PostSync"
	postDeleteHook annotation = "argocd.argoproj.io/hook: PostDelete"
)

// kind has the least that an object needs beside its metadata. Workloads ask for no
// Pods, so that they are healthy without a kubelet.
type kind struct{ apiVersion, name, body string }

const idleWorkload = `spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template:
    metadata: {labels: {app: idle}}
    spec: {containers: [{name: idle, image: registry.example.com/idle}]}`

var (
	namespaceKind      = kind{"v1", "Namespace", ""}
	configMapKind      = kind{"v1", "ConfigMap", "data: {greeting: hello}"}
	secretKind         = kind{"v1", "Secret", "data: {token: ZXhhbXBsZQ==}"}
	serviceKind        = kind{"v1", "Service", "spec: {ports: [{port: 80}]}"}
	serviceAccountKind = kind{"v1", "ServiceAccount", ""}
	volumeKind         = kind{"v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"}
	deploymentKind     = kind{"apps/v1", "Deployment", idleWorkload}
	roleKind           = kind{"rbac.authorization.k8s.io/v1", "Role", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`}
	databaseKind       = kind{"example.com/v1", "Database", ""}
)

const databaseCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}`

// installDatabaseCRD runs after Berth has started, as the install of an operator may.
func installDatabaseCRD(ctx context.Context) error {
	if _, err := cluster.KubectlInput(ctx, databaseCRD, "apply", "--filename=-"); err != nil {
		return err
	}
	_, err := cluster.Kubectl(ctx, "wait", "--for=condition=Established", "crd/databases.example.com")
	return err
}

// manifest is an object in git. It always names its namespace, which is empty for a Namespace.
type manifest struct {
	kind            kind
	namespace, name string
	// mark tells Argo CD or Helm whether to delete the object.
	mark annotation
	hook annotation
}

func (m manifest) yaml() string {
	annotations := slices.DeleteFunc([]string{string(m.mark), string(m.hook)}, func(line string) bool { return line == "" })
	metadata := "name: " + m.name
	if m.namespace != "" {
		metadata += ", namespace: " + m.namespace
	}
	if len(annotations) > 0 {
		metadata += ", annotations: {" + strings.Join(annotations, ", ") + "}"
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", m.kind.apiVersion, m.kind.name, metadata, m.kind.body)
}

// live returns the object that Argo CD has made of the manifest.
func (m manifest) live(t *testing.T) *metav1.PartialObjectMetadata {
	t.Helper()
	object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: m.kind.apiVersion, Kind: m.kind.name}}
	await(t, m.kind.name+" "+m.name, func() error {
		return kube.Get(t.Context(), client.ObjectKey{Namespace: m.namespace, Name: m.name}, object)
	})
	return object
}

// createVolume makes a claim that Argo CD knows nothing of, as an operator or a StatefulSet does.
func createVolume(t *testing.T, namespace string, owners ...metav1.OwnerReference) *corev1.PersistentVolumeClaim {
	t.Helper()
	volume := newVolume(namespace, owners...)
	create(t, volume)
	return volume
}

func newVolume(namespace string, owners ...metav1.OwnerReference) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "data", OwnerReferences: owners},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}
}
