package commands_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/test/kit"
)

func TestATenantsDeploymentWithBerthsLabelIsNotTakenForBerth(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	original := deployment()
	k.Exists(original)
	copyTo := func(namespace string, args ...string) *appsv1.Deployment {
		k.Namespace(namespace)
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "berth", Labels: original.Labels}, Spec: *original.Spec.DeepCopy()}
		d.Spec.Template.Spec.Containers[0].Args = args
		k.Create(d)
		return d
	}
	copyTo("tenant", "run", "--projects=tenant")
	kubectl(k, "patch", "deployment/berth", "-n", "tenant", "--subresource=status", "--type=merge", "-p", `{"status": {"replicas": 1, "readyReplicas": 1}}`)
	// Prometheus may run in any namespace, and its binding may have Berth's label.
	kubectl(k, "create", "clusterrolebinding", "scraper", "--clusterrole=berth-metrics-reader", "--serviceaccount=tenant:prometheus")
	kubectl(k, "label", "clusterrolebinding", "scraper", "app.kubernetes.io/name=berth")

	k.Namespace("readers")
	reader, err := k.ServiceAccount(k.Ctx, "readers", "reader")
	k.Must(err)
	k.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ["", apps, argoproj.io, berth.dev, apiextensions.k8s.io], resources: ["*"], verbs: [get, list]}]`)
	kubectl(k, "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=readers:reader")
	withoutBindings := "--kubeconfig=" + reader.Kubeconfig

	t.Run("beside Berth's", func(t *testing.T) {
		k := k.For(t)
		const want = "Settings: from Deployment berth-system/berth\n"
		k.Expect(table(k, 0, "plan")).To(HavePrefix(want))
		k.Expect(table(k, 0, "status")).To(HavePrefix(want))
		k.Expect(table(k, 1, "doctor")).To(And(HavePrefix(want), Not(ContainSubstring("tenant"))))
		k.Expect(table(k, 0, "release")).To(Equal("Released 0 Applications.\n"))
		k.Eventually(func() string { return berth(k, "plan", withoutBindings).stdout }).Should(HavePrefix(want))
	})

	t.Run("alone", func(t *testing.T) {
		k := k.For(t)
		k.Delete(original)
		k.Expect(table(k, 0, "plan")).To(And(HavePrefix("Settings: the defaults\n"), MatchRegexp("Ignored.*tenant/berth.*--berth-namespace")))
		k.Expect(table(k, 0, "plan", "--berth-namespace=tenant")).To(HavePrefix("Settings: from Deployment tenant/berth (--projects=tenant)"))
		k.Expect(table(k, 0, "plan", withoutBindings)).To(ContainSubstring("found by its label alone"))
		k.Expect(berth(k, "release", withoutBindings).stderr).To(HavePrefix("warning: cannot tell whether a controller still runs"))
	})

	t.Run("beside an install in another namespace", func(t *testing.T) {
		k := k.For(t)
		copyTo("platform", "run", "--settle=1h")
		kubectl(k, "patch", "clusterrolebinding", "berth", "--type=json", "-p", "[{op: replace, path: /subjects/0/namespace, value: platform}]")
		report, _ := ask[plan.Plan](k, "plan")
		k.Expect(report.Settings.Deployment).To(Equal("platform/berth"))
		k.Expect(report.Settings.Args).To(Equal([]string{"--settle=1h"}))
		expectError(k, berth(k, "plan", withoutBindings), "platform/berth, tenant/berth", "--berth-namespace")
	})

	t.Run("with no install", func(t *testing.T) {
		k := k.For(t)
		kubectl(k, "delete", "-n", "platform", "deployment/berth", "clusterrolebinding/berth")
		diagnosis, code := ask[doctor.Diagnosis](k, "doctor")
		k.Expect(diagnosis.Settings.Deployment).To(BeEmpty())
		k.Expect(diagnosis.Settings.Ignored).To(Equal([]string{"tenant/berth"}))
		k.Expect(code).To(Equal(1))
		k.Expect(table(k, 0, "release")).To(Equal("Released 0 Applications.\n"))
	})
}
