package commands_test

import (
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// findings are doctor's, each as "CHECK: OBJECT: MESSAGE".
func findings(k *kit.Kit) []string {
	k.T.Helper()
	diagnosis, code := ask[doctor.Diagnosis](k, "doctor")
	var all []string
	for _, check := range diagnosis.Checks {
		for _, finding := range check.Findings {
			all = append(all, check.Name+": "+finding.Object.String()+": "+finding.Message)
		}
	}
	k.Expect(code).To(Equal(min(len(all), 1)))
	k.Expect(diagnosis.Healthy).To(Equal(len(all) == 0))
	return all
}

func inCheckout(k *kit.Kit, path string) string {
	root, err := testcluster.Root()
	k.Must(err)
	return filepath.Join(root, path)
}

func TestDoctorChecksTheInstall(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	expect := func(patterns ...string) {
		t.Helper()
		matchers := make([]OmegaMatcher, len(patterns))
		for i, pattern := range patterns {
			matchers[i] = MatchRegexp("^" + pattern)
		}
		// The authorizer learns of a role a moment after it is written.
		k.Eventually(func() []string { return findings(k) }).Should(ConsistOf(matchers))
	}
	const idle = "controller: Deployment berth-system/berth: No controller is running"
	expect(idle)

	controller := k.Run("--leader-elect")
	expect()
	k.Expect(table(k, 0, "doctor")).To(And(row("rbac", "OK"), row("controller", "OK", ".* holds Lease"), row("projects", "Skipped", "Argo CD is not installed")))
	k.Must(controller.Stop())
	expect(idle)

	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth"}}
	k.Change(role, func() {
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, "namespaces") {
				role.Rules[i].Verbs = []string{"get", "list", "watch"}
			}
		}
	})
	expect(idle, "rbac: ServiceAccount berth-system/berth: It may not create, patch, delete namespaces;")

	kubectl(k, "apply", "-f", inCheckout(k, "config/components/selector-mode/selector-role.yaml"))
	setArgs(k, "run", "--leader-elect", "--metrics-secure", "--argocd=false")
	expect(idle)

	forApplications := share(k, "pull")
	expect(idle, "rules: Secret berth-system/pull: .*--argocd=false")
	k.Delete(forApplications)

	kubectl(k, "delete", "-n", "berth-system", "rolebinding/berth", "crd/secretsyncs.berth.dev",
		"validatingadmissionpolicy/berth-sources", "validatingadmissionpolicybinding/berth-namespaces")
	kubectl(k, "scale", "-n", "berth-system", "deployment/berth", "--replicas=0")
	expect(idle+": it is scaled to 0",
		"crd: CustomResourceDefinition secretsyncs.berth.dev: It is not installed",
		"rbac: .* may not create leases.coordination.k8s.io in berth-system",
		"rbac: .* may not get, update leases.coordination.k8s.io/berth in berth-system",
		"admission: ValidatingAdmissionPolicy berth-sources: It is not installed",
		"admission: ValidatingAdmissionPolicyBinding berth-namespaces: It is not installed")

	k.Delete(deployment())
	k.Expect(table(k, 1, "doctor")).To(And(row("controller", "Failed", "Lease berth-system/berth: No controller is running"), row("rbac", "Skipped")))
}

func TestDoctorFindsTheUsualMistakes(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	k.Run("--leader-elect")
	template := func(finalizers string) string {
		return "spec: {template: {metadata: {finalizers: [" + finalizers + "]}}}"
	}
	share(k, "pull")
	k.Set("both", template(finalizer+", "+resourcesFinalizer))
	k.Set("patched", `spec: {templatePatch: "metadata: {finalizers: [`+finalizer+`]}"}`)
	k.Patch(k.Set("preserving", template(finalizer)), "spec: {syncPolicy: {preserveResourcesOnDeletion: true}}")
	k.Project("no-namespaces", "{clusterResourceWhitelist: []}")
	k.Project("no-secrets", `{namespaceResourceBlacklist: [{group: "", kind: Secret}]}`)
	k.Namespace("seed-only")
	k.Preview("seed-only", kit.InProject("no-namespaces"), kit.Annotated("berth.dev/on-delete=keep"))
	k.App("unmanaged", kit.InProject("no-secrets"), kit.Unmanaged)
	k.Preview("sound")
	k.Expect(findings(k)).To(BeEmpty())
	k.Expect(table(k, 1, "doctor", "--argocd-namespace=gitops")).To(row("argocd", "Failed", "Namespace gitops: It holds no AppProject"))

	k.Set("lonely", template(finalizer))
	k.Set("doubling", template(generatedFinalizer+", "+resourcesFinalizer))
	k.App("waiting", kit.InProject("no-namespaces"))
	k.App("unseeded", kit.InProject("no-secrets"))
	k.App("misspelt", kit.Annotated("berth.dev/on-delete=never"))
	k.Namespace("tenant", "berth.dev/isolated=perhaps")
	k.Patch(k.Secret("tenant", "mine", "token="+canary), `metadata: {labels: {berth.dev/share: "true"}}`)
	stuck := k.Namespace("stuck")
	k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: blocker, namespace: stuck, finalizers: [example.com/hold]}}")
	k.Delete(stuck)

	k.Eventually(func() []string { return findings(k) }).WithPolling(kit.Patience / 60).Should(ConsistOf(
		HavePrefix("applicationsets: ApplicationSet argocd/lonely: Its template lists berth.dev/teardown but not "+resourcesFinalizer),
		HavePrefix("applicationsets: ApplicationSet argocd/doubling: Its template lists "+generatedFinalizer),
		MatchRegexp("^projects: AppProject argocd/no-namespaces: It does not permit the Namespace kind.* of argocd/waiting;"),
		MatchRegexp("^projects: AppProject argocd/no-secrets: It does not permit the Secret kind.* of argocd/unseeded;"),
		HavePrefix("applications: Application argocd/misspelt: berth.dev/on-delete"),
		HavePrefix("rules: Secret tenant/mine: berth.dev/share counts only in --source-namespaces"),
		HavePrefix("namespaces: Namespace tenant: berth.dev/isolated"),
		MatchRegexp("^namespaces: Namespace stuck: It has been Terminating for .*example.com/hold"),
	))
	table(k, 1, "doctor")
}

func TestDoctorPraisesNothingThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	k.Patch(&argocd.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "default"}}, "spec: {clusterResourceWhitelist: []}")
	k.App("unlabelled", kit.Unmanaged)
	k.Expect(table(k, 1, "doctor")).To(And(
		row("projects", "Skipped", "No Application claims a namespace yet"), row("rules", "Skipped", "Nothing is shared yet"),
	))

	kubectl(k, "delete", "-k", inCheckout(k, "config"))
	k.Expect(table(k, 1, "doctor")).To(MatchRegexp(`\ABerth is not installed in this cluster[^\n]*\n\z`))
}
