package templates_test

import (
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

func policyAndBinding(namespace string) (*networkingv1.NetworkPolicy, *rbacv1.RoleBinding) {
	named := metav1.ObjectMeta{Namespace: namespace, Name: "main"}
	return &networkingv1.NetworkPolicy{ObjectMeta: named}, &rbacv1.RoleBinding{ObjectMeta: named}
}

func TestAnApplicationBringsNoTemplateToAnotherTeamsNamespace(t *testing.T) {
	k := arrange(t, "payments")
	k.Project("services", "{clusterResourceWhitelist: [], namespaceResourceWhitelist: [{group: '', kind: Service}]}")
	template(k, "payments", "targetApplications: {projects: [services]}", policy, binding)
	app := k.Preview("payments", kit.InProject("services"))
	k.AwaitEvent(app, "Warning NotSeeded", "namespacetemplate/payments", "targetNamespaces")
	denyAll, access := policyAndBinding("payments")
	k.Expect(k.Exists(denyAll) || k.Exists(access)).To(BeFalse())
}

func TestARoleBindingGoesWhenItsProjectIsNarrowedAndThePolicyStays(t *testing.T) {
	t.Parallel()
	k := shared(t)
	project := k.Project("narrowed", "")
	stored := template(k, "narrowed", "targetApplications: {projects: [narrowed]}", policy, binding)
	k.Preview("narrowed", kit.InProject("narrowed"))
	awaitStatus(k, stored, "Synced", 1, 0)

	k.Patch(project, "spec: {destinations: [{server: '*', namespace: other}]}")
	denyAll, access := policyAndBinding("narrowed")
	k.AwaitGone(access)
	k.Delete(stored)
	awaitPass(k, "narrowed")
	k.Expect(k.Exists(denyAll)).To(BeTrue())
}

func TestAnApplicationCannotMarkItsWayOutOfATemplate(t *testing.T) {
	t.Parallel()
	k := shared(t)
	stored := template(k, "shedding", applications("shedding"), policy)
	k.Preview("shedding-a", kit.Labelled("test=shedding"), func(app *argocd.Application) {
		app.Spec.SyncPolicy.ManagedNamespaceMetadata.Labels = kit.Pairs("berth.dev/isolated=true")
	})
	k.Preview("shedding-b", kit.Labelled("test=shedding"))
	awaitStatus(k, stored, "Synced", 2, 0)

	// This is what a Namespace among the manifests does.
	k.Must(k.Client.Patch(k.Ctx, kit.NamespaceNamed("shedding-b"),
		client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"berth.dev/protected":"true"}}}`)), client.FieldOwner("argocd-controller")))
	awaitPass(k, "shedding-b")
	denyAll, _ := policyAndBinding("shedding-b")
	k.Delete(denyAll)
	k.Eventually(k.Exists).WithArguments(denyAll).Should(BeTrue())
}
