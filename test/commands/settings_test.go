package commands_test

import (
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/test/kit"
)

func TestSettingsComeFromTheDeploymentUnlessGivenAsFlags(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	k.App("web")
	k.App("tools")
	claimOf := func(namespace string, flags ...string) string {
		t.Helper()
		explanation, _ := ask[explain.Explanation](k, append([]string{"explain", namespace}, flags...)...)
		return explanation.Applications[0].Claim
	}
	k.Expect(table(k, 0, "plan")).To(HavePrefix("Settings: from Deployment berth-system/berth\n"))
	k.Expect(claimOf("web")).To(Equal("Pending"))

	setArgs(k, "run", "--leader-elect", "--workers", "4", "--zap-log-level=debug", "--projects", "previews", "--of-a-later-release", "--settle=1h")
	k.Expect(claimOf("web")).To(Equal("Refused"))
	k.Expect(claimOf("web", "--projects=default")).To(Equal("Pending"))
	k.Expect(claimOf("web", "--ignore-deployment")).To(Equal("Pending"))
	k.Expect(table(k, 0, "plan", "--projects=default")).To(HavePrefix("Settings: from Deployment berth-system/berth (--settle=1h), with --projects=default\n"))

	setArgs(k, "run", "--settle=soon")
	expectError(k, berth(k, "plan"), "Deployment berth-system/berth", "--settle", "soon")
	setArgs(k, "run", "--projects=$(UNKNOWN)")
	expectError(k, berth(k, "plan"), "--projects=$(UNKNOWN)", "give that flag here")
	table(k, 0, "plan", "--projects=*")

	// A second install, elsewhere and under another name, with its settings in variables.
	first := deployment()
	k.Exists(first)
	k.Namespace("tools")
	k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: params, namespace: tools}, data: {protected: web, GRACE: 1h}}")
	second := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "tools", Name: "platform-berth", Labels: first.Labels}, Spec: first.Spec}
	k.Create(second)
	kubectl(k, "create", "clusterrolebinding", "platform-berth", "--clusterrole=berth", "--serviceaccount=tools:berth")
	k.Patch(second, `
spec:
  template:
    spec:
      containers:
      - name: berth
        image: berth
        command: [/berth, run, "--grace-period=$(BERTH_GRACE)"]
        args: ["--source-namespaces=$(SOURCES)", "--protected-namespaces=$(PROTECTED)"]
        envFrom: [{prefix: BERTH_, configMapRef: {name: params}}]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: SOURCES, value: "$(POD_NAMESPACE)-sources"}
        - {name: PROTECTED, valueFrom: {configMapKeyRef: {name: params, key: protected}}}`)
	expectError(k, berth(k, "plan"), "berth-system/berth, tools/platform-berth", "--berth-namespace")
	report, _ := ask[plan.Plan](k, "plan", "--berth-namespace=tools")
	k.Expect(report.Settings.Deployment).To(Equal("tools/platform-berth"))
	k.Expect(report.Settings.Args).To(Equal([]string{"--grace-period=1h", "--source-namespaces=tools-sources", "--protected-namespaces=web"}))

	k.Delete(first)
	k.Expect(claimOf("web")).To(Equal("Refused"))
	k.Expect(claimOf("tools")).To(Equal("Refused"), "Berth's own namespace is protected")
}
