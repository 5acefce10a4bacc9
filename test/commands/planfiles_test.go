package commands_test

import (
	"os"
	"path/filepath"
	"strings"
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
	const fresh = "{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}\n---\n"
	large := "data: {a: " + strings.Repeat("x", 300<<10) + "}"
	for manifest, words := range map[string]string{
		sync + ", targetNamespace: [c]}}":                       `unknown field "spec.targetNamespace"`,
		"{apiVersion: v1, kind: Secret, metadata: {name: A_b}}": "metadata.name",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/tls, stringData: {a: " + canary + "}}":               "data[tls.crt]",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringdata: {a: " + canary + "}}":                                        `unknown field "stringdata"`,
		"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 0}]}}":                                            "spec.ports[0].port",
		"{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}":                                                             "there is no kind Gadget",
		"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a, namespace: argocd}, spec: {project: a, dest: {}}}": `"spec.dest"`,
		fresh + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: fresh, labels: {a: a b}}}":                          "metadata.labels",
		fresh + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: fresh}, " + large + "}":                             "metadata.annotations: Too long",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password:" + canary + ": ''}}":                              "data[an invalid key]",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, " + large + "}":                                                       "metadata.annotations: Too long",
		sync + "}}": "the API server would refuse it",
		"{apiVersion: v1, kind: secret, metadata: {name: a}}":                                   "there is no kind secret",
		"{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: unheard-of}}":            "its namespace does not exist",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: " + canary + "}}":        "illegal base64",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: *" + canary + "}}": "not valid YAML",
	} {
		r := piped(k, "---\n"+manifest, "plan", "-f", "-")
		expectError(k, r, words)
		k.Expect(r.stderr).NotTo(ContainSubstring(canary))
	}
}

func TestPlanTakesAwayWhatAFileDropsAsKubectlApplyDoes(t *testing.T) {
	t.Parallel()
	k, file := kit.New(t, kit.Argo3), filepath.Join(t.TempDir(), "all.yaml")
	text := func(source, variable, keys string) string {
		return "---\n{apiVersion: berth.dev/v1alpha1, kind: SecretSync, metadata: {name: a}, spec: {targetSecretName: a, targetNamespaces: [a], " + source + "}}" +
			"\n---\n{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: a, env: [{name: A, " + variable + "}]}]}}}" +
			"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, type: kubernetes.io/tls, data: {" + keys + "}}"
	}
	const sources, reference, both = "sources: [{secret: {namespace: a, name: b}}]", "valueFrom: {fieldRef: {fieldPath: metadata.name}}", "tls.crt: YQ==, tls.key: YQ=="
	k.Must(os.WriteFile(file, []byte(text("sourceNamespace: a, sourceSecretName: b", "value: a", both)), 0o600))
	kubectl(k, "apply", "-f", file)

	edited := piped(k, text(sources, reference, both), "plan", "-f", "-")
	k.Expect(edited.code).To(BeZero(), edited.stderr)
	expectError(k, piped(k, text(sources, reference, "tls.crt: YQ=="), "plan", "-f", "-"), "data[tls.key]")
	expectError(k, piped(k, text(sources+", origin: a", reference, both), "plan", "-f", "-"), `would refuse it: strict decoding error: unknown field "spec.origin"`)
}

func TestPlanHoldsANewNamespaceToNoPolicyOfAnother(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: not-in-default}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]},
		validations: [{expression: "request.namespace != 'default'"}]}}`)
	k.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: not-in-default},
		spec: {policyName: not-in-default, validationActions: [Deny]}}`)
	const workload = "---\n{apiVersion: v1, kind: PodTemplate, template: {spec: {containers: [{name: a, image: a}]}}, metadata: {name: a, namespace: "
	k.Eventually(func() string { return piped(k, workload+"default}}", "plan", "-f", "-").stderr }).Should(ContainSubstring("not-in-default"))

	fresh := piped(k, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}\n"+workload+"fresh}}", "plan", "-f", "-")
	k.Expect(fresh.code).To(BeZero(), fresh.stderr)
}

func TestPlanWarnsOfASetThatHasNoApplicationYet(t *testing.T) {
	t.Parallel()
	k := running(t)
	r := piped(k, `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: unborn, namespace: argocd, annotations: {berth.dev/sleep-after: eight hours}}
spec:
  generators: []
  template:
    metadata: {annotations: {berth.dev/on-delet: keep, berth.dev/grace-period: "{{.grace}}"}}
    spec: {project: default, destination: {}}`, "plan", "-f", "-")
	k.Expect(r.stdout).To(And(
		row("InvalidValue", "ApplicationSet argocd/unborn", `berth.dev/sleep-after: "eight hours"`),
		row("InvalidValue", "ApplicationSet argocd/unborn", "In its template, berth.dev/on-delet"), Not(ContainSubstring("grace-period"))), r.stderr)
}
