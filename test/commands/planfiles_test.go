package commands_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/test/kit"
)

const manifests = `
apiVersion: v1
kind: Namespace
metadata: {name: team-new}
---
apiVersion: v1
kind: Secret
metadata: {name: pull, namespace: berth-system, labels: {berth.dev/share: "true"}}
stringData: {token: ` + canary + `}
---
apiVersion: berth.dev/v1alpha1
kind: SecretSync
metadata: {name: tls}
spec: {sourceNamespace: berth-system, sourceSecretName: pull, targetSecretName: tls, targetNamespaces: [team-*]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: pr-1, namespace: argocd, labels: {berth.dev/managed: "true"}}
spec: {project: default, destination: {server: https://kubernetes.default.svc, namespace: pr-1}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: team-new}
spec: {ports: [{port: 80}]}
`

func TestPlanWithFilesIsThePlanAfterKubectlApply(t *testing.T) {
	t.Parallel()
	k, folder := kit.New(t, kit.Argo3), t.TempDir()
	k.Namespace("team-old")
	k.Must(os.WriteFile(filepath.Join(folder, "all.yaml"), []byte(manifests), 0o600))

	before, _ := ask[plan.Plan](k, "plan", "-f", folder)
	k.Expect(before.Files.Applied).To(HaveLen(4))
	k.Expect(before.Files.Ignored).To(ConsistOf(HaveField("Kind", "Service")))
	k.Expect(before.Writes).To(ContainElements(HaveField("Object.String()", "Secret pr-1/pull"), HaveField("Object.String()", "Secret team-new/tls")))
	k.ExpectNoNamespace("team-new")
	k.Expect(table(k, 0, "plan")).To(row("Berth has nothing to write"))

	kubectl(k, "apply", "-f", folder)
	after, _ := ask[plan.Plan](k, "plan")
	k.Expect(after.Writes).To(Equal(before.Writes))
}

func TestPlanWithFilesWorksBeforeTheInstall(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	kubectl(k, "delete", "-k", inCheckout(k, "config/crd"))
	r := piped(k, manifests, "plan", "-f", "-")
	k.Expect(r.stdout).To(row("create copy", "Secret team-new/tls"), r.stderr)
}

func TestPlanRefusesWhatKubectlApplyWould(t *testing.T) {
	t.Parallel()
	k := running(t)
	const sync = "{apiVersion: berth.dev/v1alpha1, kind: SecretSync, metadata: {name: bad}, spec: {sourceNamespace: a, sourceSecretName: b"
	for manifest, words := range map[string]string{
		sync + ", targetNamespace: [c]}}": `unknown field "spec.targetNamespace"`,
		sync + "}}":                       "the API server would refuse it",
		"{apiVersion: v1, kind: secret, metadata: {name: a}}":                                   "there is no kind secret",
		"{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: unheard-of}}":            "its namespace does not exist",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: " + canary + "}}":        "illegal base64",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: *" + canary + "}}": "not valid YAML",
	} {
		expectError(k, piped(k, "---\n"+manifest, "plan", "-f", "-"), words)
	}
}
