// Package templates_test checks what makes a namespace ready to run: a NamespaceTemplate's
// objects and passwords, and the replacement of Pods that came before their pull secret.
package templates_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
)

// Objects for a template, in YAML's flow style.
const (
	quota    = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: main}, spec: {hard: {pods: "10"}}}`
	limits   = `{apiVersion: v1, kind: LimitRange, metadata: {name: main}, spec: {limits: [{type: Container, max: {cpu: "2"}}]}}`
	policy   = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: main}, spec: {podSelector: {}}}`
	settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: main}, data: {level: info}}`
	account  = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: main}, automountServiceAccountToken: false}`
	binding  = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: main},
		roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: developers}]}`
)

var (
	shippedKinds = []string{quota, limits, policy, settings, account, binding}
	shared       = kit.Share(kit.Argo3)
)

func TestMain(m *testing.M) {
	kit.SetPoolSize(1)
	kit.Main(m)
}

// arrange gives a test the shared cluster and a namespace with the label test=NAME.
func arrange(t *testing.T, name string) *kit.Kit {
	t.Helper()
	t.Parallel()
	k := shared(t)
	k.Namespace(name, "test="+name)
	return k
}

// labelled targets the namespaces with the label test=NAME.
func labelled(name string) string {
	return "targetNamespaceSelector: {matchLabels: {test: " + name + "}}"
}

// applications targets the Applications with the label test=NAME.
func applications(name string) string {
	return "targetApplications: {selector: {matchLabels: {test: " + name + "}}}"
}

// template creates or replaces a NamespaceTemplate. spec is all of its spec but the objects.
func template(k *kit.Kit, name, spec string, objects ...string) *v1alpha1.NamespaceTemplate {
	k.T.Helper()
	k.Apply(templateManifest(name, spec, objects...))
	stored := &v1alpha1.NamespaceTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}}
	k.Exists(stored)
	return stored
}

func templateManifest(name, spec string, objects ...string) string {
	return fmt.Sprintf("{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: %s}, spec: {%s, objects: [%s]}}",
		name, spec, strings.Join(objects, ", "))
}

// awaitStatus waits until the current generation has a Ready condition with a reason, and the counts. It returns the message.
func awaitStatus(k *kit.Kit, template *v1alpha1.NamespaceTemplate, reason string, synced, failed int) (message string) {
	k.T.Helper()
	const form = "%s synced=%d failed=%d "
	k.Eventually(func() string {
		k.Exists(template)
		ready := meta.FindStatusCondition(template.Status.Conditions, "Ready")
		if ready == nil || template.Status.ObservedGeneration != template.Generation {
			return "no status for this generation"
		}
		message = ready.Message
		return fmt.Sprintf(form, ready.Reason, template.Status.Synced, template.Status.Failed) + message
	}).Should(HavePrefix(form, reason, synced, failed), "NamespaceTemplate %s", template.Name)
	return message
}

// awaitPass waits until Berth has been over a namespace, knowing of every change to a template so far.
func awaitPass(k *kit.Kit, namespace string) {
	k.T.Helper()
	marker := template(k, "marker-"+strings.ToLower(rand.Text()), "targetNamespaces: ["+namespace+"]")
	awaitStatus(k, marker, "Synced", 1, 0)
	k.Delete(marker)
}

func awaitFailure(k *kit.Kit, template *v1alpha1.NamespaceTemplate, reason string) (message string) {
	k.T.Helper()
	awaitStatus(k, template, "CopiesFailed", 0, 1)
	k.Expect(template.Status.Failures).To(ConsistOf(HaveField("Reason", reason)))
	return template.Status.Failures[0].Message
}

func expectUnchanged(k *kit.Kit, objects ...client.Object) {
	k.T.Helper()
	for _, object := range objects {
		now, _ := object.DeepCopyObject().(client.Object)
		k.Expect(k.Exists(now)).To(BeTrue(), "%s is gone", describe(object))
		k.Expect(now.GetUID()).To(Equal(object.GetUID()), "%s was replaced", describe(object))
		// Kubernetes writes a quota's status, so its version proves nothing.
		k.Expect(contentOf(k, now)).To(Equal(contentOf(k, object)), "%s has changed", describe(object))
	}
}
