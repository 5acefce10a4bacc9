package commands_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/internal/cli/status"
	"github.com/berth-dev/berth/test/kit"
)

func TestTheCommandsKnowConfigMapsAndTemplates(t *testing.T) {
	t.Parallel()
	const templateRule, configMapRule = "namespacetemplate/previews", "configmap/berth-system/ca"
	k := kit.New(t, kit.Argo2)
	source := k.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: berth-system, name: ca, labels: {berth.dev/share: "true"}}, data: {ca.crt: x}}`)
	template := k.Apply(`
apiVersion: berth.dev/v1alpha1
kind: NamespaceTemplate
metadata: {name: previews}
spec:
  targetApplications: {projects: ['*']}
  generatedSecrets: [{name: db, keys: [password]}]
  objects:
  - {apiVersion: v1, kind: ResourceQuota, metadata: {name: main}, spec: {hard: {pods: "10"}}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, automountServiceAccountToken: false}`)
	k.App("pr-1")

	k.Expect(table(k, 0, "plan")).To(And(
		row("create copy", "ConfigMap pr-1/ca"), row("create copy", "Secret pr-1/db"), row("create copy", "ResourceQuota pr-1/main"),
		row("create copy", "ServiceAccount pr-1/web"), row("write status", "NamespaceTemplate previews"),
	))
	k.Expect(table(k, 1, "status")).To(And(row(templateRule, "3 objects", "0/1", "0", "Not written yet"), row(configMapRule, "ConfigMap/ca", "0/1", "0", "Not written yet")))
	k.Expect(table(k, 0, "explain", "pr-1")).To(And(row("db", templateRule, "Not written yet"), row("ResourceQuota/main", templateRule, "Not written yet")))

	controller := k.Run("--leader-elect")
	k.AwaitEvent(template, "Normal Synced")
	k.Eventually(k.Exists).WithArguments(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "pr-1", Name: "ca"}}).Should(BeTrue())
	k.Eventually(func() []inspect.Write {
		report, _ := ask[plan.Plan](k, "plan")
		return report.Writes
	}).Should(BeEmpty())
	status, code := ask[status.Status](k, "status")
	k.Expect(code).To(BeZero())
	k.Expect(status.Rules).To(HaveExactElements(
		HaveField("Objects", ConsistOf("ConfigMap/ca")), HaveField("Objects", ConsistOf("Secret/db", "ResourceQuota/main", "ServiceAccount/web")),
	))
	explanation, _ := ask[explain.Explanation](k, "explain", "pr-1")
	k.Expect(explanation.Secrets).To(ConsistOf(HaveField("Name", "db")))
	k.Expect(explanation.Objects).To(And(
		HaveEach(HaveField("State", "Synced")),
		HaveExactElements(HaveField("Kind", "ConfigMap"), HaveField("Kind", "ResourceQuota"), HaveField("Kind", "ServiceAccount")),
	))
	k.Expect(findings(k)).To(BeEmpty())
	metric := func(name string, labels ...string) float64 { return k.Scrape(controller).Sum(name, labels...) }
	for _, rule := range []string{templateRule, configMapRule} {
		k.Eventually(metric).WithArguments("berth_copies", `rule="`+rule+`"`, `state="synced"`).Should(Equal(1.0))
		k.Eventually(metric).WithArguments("berth_rule_ready", `rule="`+rule+`"`).Should(Equal(1.0))
	}

	k.Patch(template, "spec: {objects: [{apiVersion: example.com/v1, kind: Gadget, metadata: {name: main}}]}")
	k.Patch(source, `metadata: {annotations: {berth.dev/namespace-selector: "env in ("}}`)
	k.AwaitEvent(template, "Warning UnknownKind", "Gadget")
	k.AwaitEvent(source, "Warning InvalidRule", "berth.dev/namespace-selector")
	k.Eventually(metric).WithArguments("berth_rule_ready").Should(BeZero())
	k.Expect(table(k, 1, "status")).To(And(row(templateRule, ".*UnknownKind"), row(configMapRule, ".*InvalidRule")))
	k.Expect(table(k, 0, "explain", "pr-1")).To(And(row("Gadget/main", templateRule, "Rule is broken", ".*install its CRD"), row("ResourceQuota/main", templateRule, "No longer updated")))
	k.Expect(findings(k)).To(ConsistOf(MatchRegexp("NamespaceTemplate previews: .*Gadget"), MatchRegexp("ConfigMap berth-system/ca: .*namespace-selector")))

	k.Must(controller.Stop())
	k.Delete(template)
	k.Delete(source)
	k.Expect(table(k, 0, "plan")).To(And(
		row("delete copy", "ResourceQuota pr-1/main"), row("delete copy", "ConfigMap pr-1/ca"), Not(ContainSubstring("pr-1/db")),
	))
	k.Expect(table(k, 1, "status")).To(row(templateRule, `\S.*?`, "0/1", "0", "Not written yet"), "a namespace counts once, however many objects are left in it")
}

func TestDoctorMissesTheCRDAndThePolicyOfTemplates(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	kubectl(k, "delete", "crd/namespacetemplates.berth.dev", "validatingadmissionpolicybinding/berth-templates")
	k.Expect(findings(k)).To(ContainElements(MatchRegexp("^crd: .*namespacetemplates.berth.dev"), MatchRegexp("berth-templates: .*NamespaceTemplate")))
}
