package install

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/test/audience"
	"github.com/berth-dev/berth/test/install/manifest"
)

// field is one of a spec. It has a value in YAML, or further fields.
type field struct {
	name, value string
	fields      []field
}

func render(fields []field) string {
	var entries []string
	for _, f := range fields {
		if f.value == "" {
			f.value = render(f.fields)
		}
		entries = append(entries, f.name+": "+f.value)
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// narrowings limit a rule without being a target. The API server drops a null or an unknown field, so that looks like their removal on purpose.
var narrowings = []string{"excludeNamespaces", "targetClusters"}

func drawTargets(random *rand.Rand) []field {
	some := func(fields ...field) []field {
		kept := fields[random.IntN(len(fields))].name
		return slices.DeleteFunc(fields, func(f field) bool { return f.name != kept && random.IntN(2) == 0 })
	}
	selector := func(name string) field {
		return field{name: name, fields: [][]field{
			{{name: "matchLabels", fields: []field{{name: "team", value: "web"}}}},
			{{name: "matchExpressions", value: "[{key: team, operator: Exists}]"}},
		}[random.IntN(2)]}
	}
	targets := some(
		field{name: "targetApplications", fields: some(field{name: "projects", value: "[shop]"}, selector("selector"))},
		selector("targetNamespaceSelector"), field{name: "targetNamespaces", value: "[team-*]"})
	return append(targets, some(field{name: narrowings[0], value: "[team-b]"}, field{name: narrowings[1], value: "[east]"})...)
}

// slip is a spec in which one field is spoilt.
type slip struct {
	fields []field
	// removesOneOfSeveral says that the API server sees only a field less, beside others that still limit the rule.
	removesOneOfSeveral bool
}

func slipsOf(fields []field, isSpec bool) (slips []slip) {
	for i, f := range fields {
		with := func(spoilt ...field) []field { return slices.Concat(fields[:i], spoilt, fields[i+1:]) }
		isOneOfSeveral := slices.Contains(narrowings, f.name) || !isSpec && len(fields) > 1
		for _, removed := range [][]field{nil, {{name: f.name, value: "null"}}, {{name: f.name + "x", value: f.value, fields: f.fields}}} {
			slips = append(slips, slip{with(removed...), isOneOfSeveral})
		}
		for _, blank := range []string{"{}", `""`, `[""]`, `[" "]`} {
			slips = append(slips, slip{fields: with(field{name: f.name, value: blank})})
		}
		for _, inner := range slipsOf(f.fields, false) {
			slips = append(slips, slip{with(field{name: f.name, fields: inner.fields}), inner.removesOneOfSeveral})
		}
	}
	return slips
}

// storedRule is what Berth would read after a client that ignores unknown fields, as Helm and Argo CD do. It is nil if the CRD refuses the spec.
func storedRule(t *testing.T, api kubernetes.Interface, kind string, fields []field) *rule.Rule {
	t.Helper()
	if kind == v1alpha1.SecretSyncKind {
		fields = append(slices.Clip(fields), field{name: "sourceNamespace", value: "a"}, field{name: "sourceSecretName", value: "b"})
	}
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: berth.dev/v1alpha1, kind: %s, metadata: {name: a}, spec: %s}", kind, render(fields)))
	manifest.Must(t, err)
	stored, err := api.CoreV1().RESTClient().Post().AbsPath("/apis/berth.dev/v1alpha1", strings.ToLower(kind)+"s").
		Param("dryRun", "All").Param("fieldValidation", "Ignore").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).DoRaw(t.Context())
	if apierrors.IsInvalid(err) {
		return nil
	}
	manifest.Must(t, err)
	if kind == v1alpha1.SecretSyncKind {
		var sync v1alpha1.SecretSync
		manifest.Must(t, json.Unmarshal(stored, &sync))
		return rule.FromSecretSync(&sync)
	}
	var template v1alpha1.NamespaceTemplate
	manifest.Must(t, json.Unmarshal(stored, &template))
	return rule.FromTemplate(&template)
}

func TestNoSingleSlipInASpecWidensWhoGetsIt(t *testing.T) {
	config := rest.CopyConfig(cluster.Admin.Config)
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	manifest.Must(t, err)
	for seed := range uint64(12) {
		kind := []string{v1alpha1.SecretSyncKind, v1alpha1.NamespaceTemplateKind}[seed%2]
		meant := drawTargets(rand.New(rand.NewPCG(seed, 0)))
		before := audience.Of(storedRule(t, api, kind, meant))
		if len(before) == 0 {
			t.Fatalf("seed %d: %s reaches nobody", seed, render(meant))
		}
		for _, s := range slipsOf(meant, true) {
			if after := storedRule(t, api, kind, s.fields); after != nil && !before.IsSuperset(audience.Of(after)) && !s.removesOneOfSeveral {
				t.Errorf("seed %d: the %s %s reaches more than %s", seed, kind, render(s.fields), render(meant))
			}
		}
	}
}

func TestARuleThatWasStoredWithEmptyTargetsCanStillBeWritten(t *testing.T) {
	const crd = "crd/secretsyncs.berth.dev"
	rules := func(field string) string {
		return "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/" + field + "/x-kubernetes-validations"
	}
	_, err := cluster.Kubectl(t.Context(), "patch", crd, "--type=json", "-p",
		fmt.Sprintf(`[{"op":"remove","path":%q},{"op":"remove","path":%q}]`, rules("targetApplications"), rules("targetNamespaceSelector")))
	manifest.Must(t, err)
	spec := v1alpha1.SecretSyncSpec{
		SourceNamespace: "a", SourceSecretName: "b", TargetApplications: &v1alpha1.ApplicationTarget{}, TargetNamespaceSelector: &metav1.LabelSelector{},
	}
	sync := &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: unique("stored")}, Spec: spec}
	manifest.Eventually(t, func() error { return admin.Create(t.Context(), sync) })

	_, err = cluster.InstallBerth(t.Context())
	manifest.Must(t, err)
	manifest.Eventually(t, func() error {
		another := &v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: "another"}, Spec: spec}
		return outcome(admin.Create(t.Context(), another, client.DryRunAll), "it is empty")
	})
	sync.Status.Desired = 1
	manifest.Must(t, admin.Status().Update(t.Context(), sync))
	sync.Spec.TargetSecretName = "renamed"
	manifest.Must(t, admin.Update(t.Context(), sync))
	sync.Spec.TargetApplications.Projects = []string{"shop"}
	manifest.Must(t, admin.Update(t.Context(), sync))
	sync.Spec.TargetApplications.Projects = nil
	manifest.Must(t, outcome(admin.Update(t.Context(), sync), "it is empty"))
}
