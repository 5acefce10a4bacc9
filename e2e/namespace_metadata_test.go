package e2e_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fixedTenantPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: fixed-tenant}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: example.com/tenant, operator: Exists}]}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}]
  validations:
  - expression: object.metadata.?labels[?'example.com/tenant'] == oldObject.metadata.?labels[?'example.com/tenant']
    message: the tenant is fixed at creation
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: fixed-tenant}
spec: {policyName: fixed-tenant, validationActions: [Deny]}`

func TestLabelThatAdmissionAllowsOnlyAtCreationSyncs(t *testing.T) {
	t.Parallel()
	_, err := cluster.KubectlInput(t.Context(), fixedTenantPolicy, "apply", "--filename=-")
	must(t, err)
	bare := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "without-tenant"}}
	create(t, bare)
	await(t, "the policy to be in force", func() error {
		labelled := bare.DeepCopy()
		labelled.Labels["example.com/tenant"] = "shop"
		err := kube.Patch(t.Context(), labelled, client.MergeFrom(bare), client.DryRunAll)
		if err == nil {
			return errors.New("a late label is allowed")
		}
		if !strings.Contains(err.Error(), "fixed at creation") {
			return err
		}
		return nil
	})
	app := createWithNamespaceMetadata(t, "with-tenant", argov1.ManagedNamespaceMetadata{Labels: map[string]string{"example.com/tenant": "shop"}})

	syncByHand(t, app)

	if labels := awaitPreview(t, app.Name).namespace.Labels; labels["example.com/tenant"] != "shop" {
		t.Errorf("the namespace has the labels %q", labels)
	}
}

func TestKeyDroppedFromManagedNamespaceMetadataGoes(t *testing.T) {
	t.Parallel()
	app := createWithNamespaceMetadata(t, "dropped-metadata", argov1.ManagedNamespaceMetadata{
		Labels:      map[string]string{"team": "web", "trial": "true"},
		Annotations: map[string]string{"example.com/trial": "true"},
	})
	syncByHand(t, app)
	preview := awaitPreview(t, app.Name)
	if preview.namespace.Labels["trial"] != "true" || preview.namespace.Annotations["example.com/trial"] != "true" {
		t.Fatalf("the namespace has labels %q and annotations %q", preview.namespace.Labels, preview.namespace.Annotations)
	}

	change(t, app, func() {
		app.Spec.SyncPolicy.ManagedNamespaceMetadata = &argov1.ManagedNamespaceMetadata{Labels: map[string]string{"team": "web"}}
	})
	syncByHand(t, app)

	awaitObject(t, "", app.Name, claimed, func(namespace *corev1.Namespace) error {
		left := metav1.HasLabel(namespace.ObjectMeta, "trial") || metav1.HasAnnotation(namespace.ObjectMeta, "example.com/trial")
		if left || namespace.Labels["team"] != "web" {
			return fmt.Errorf("it has labels %q and annotations %q", namespace.Labels, namespace.Annotations)
		}
		return nil
	})
	preview.expectIntact(t)
}

// createWithNamespaceMetadata leaves the sync to the test, so that it is Berth that creates the namespace.
func createWithNamespaceMetadata(t *testing.T, name string, metadata argov1.ManagedNamespaceMetadata) *argov1.Application {
	t.Helper()
	t.Cleanup(func() { logBerthOnFailure(t, name) })
	app := newApplication(name, web)
	app.Spec.SyncPolicy.Automated = nil
	app.Spec.SyncPolicy.ManagedNamespaceMetadata = &metadata
	create(t, app)
	awaitObject(t, "", name, claimed)
	return app
}
