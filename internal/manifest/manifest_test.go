package manifest_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/manifest"
)

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

// read takes an object's type, and its other fields but the metadata.
func read(t *testing.T, kind, body string) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Read(toJSON(t, "{"+kind+", metadata: {name: main}, "+body+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

const (
	quota   = "apiVersion: v1, kind: ResourceQuota"
	limits  = "apiVersion: v1, kind: LimitRange"
	account = "apiVersion: v1, kind: ServiceAccount"
	policy  = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy"
	binding = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding"
	widget  = "apiVersion: example.com/v1, kind: Widget"
)

func TestReadSaysWhatIsWrong(t *testing.T) {
	for object, want := range map[string]string{
		"[]":                    "apiVersion and a kind",
		"{kind: ResourceQuota}": "apiVersion and a kind",
		"{apiVersion: v1, Kind: ResourceQuota, metadata: {name: a}}": "apiVersion and a kind",
		"{" + quota + "}":                                                           "metadata.name",
		"{" + quota + ", metadata: {name: a/b}}":                                    "no slash",
		"{" + quota + ", metadata: {name: a, namespace: b}}":                        "remove metadata.namespace",
		"{" + quota + ", metadata: {name: a, finalizers: [b]}}":                     "finalizers",
		"{" + widget + ", metadata: {name: a, ownerReferences: [{name: b}]}}":       "ownerReferences",
		"{" + quota + ", metadata: {name: a}, spec: {Hard: {}}}":                    `unknown field "spec.Hard"`,
		"{" + quota + ", metadata: {name: a}, spec: {hard: {cpu: lots}}}":           "quantities",
		"{apiVersion: v2, kind: Secret, metadata: {name: a}, stringData: {key: b}}": "generatedSecrets",
	} {
		if _, err := manifest.Read(toJSON(t, object)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", object, err, want)
		}
	}
}

func TestABuiltInObjectGetsTheServersDefaults(t *testing.T) {
	for _, c := range []struct{ kind, written, stored string }{
		{quota, `spec: {hard: {cpu: 0.5, memory: 1024Mi, limits.cpu: "0.0001"}}, status: {used: {cpu: 1}}`, `spec: {hard: {cpu: 500m, memory: 1Gi, limits.cpu: 1m}}`},
		{limits, `spec: {limits: []}`, `spec: {limits: null}`},
		{limits, `spec: {limits: [{type: Pod, max: {cpu: 2}}]}`, `spec: {limits: [{type: Pod, max: {cpu: "2"}}]}`},
		{
			limits, `spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}`,
			`spec: {limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}, default: {cpu: "2"}, defaultRequest: {cpu: "2", memory: 1Mi}}]}`,
		},
		{policy, `spec: {}`, `spec: {podSelector: {}, policyTypes: [Ingress]}`},
		{policy, `spec: {egress: [{ports: [{port: 53}]}]}`, `spec: {podSelector: {}, egress: [{ports: [{port: 53, protocol: TCP}]}], policyTypes: [Ingress, Egress]}`},
		{
			binding, `roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: b}, {kind: ServiceAccount, name: c}]`,
			`roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a},
			 subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: b}, {kind: ServiceAccount, name: c}]`,
		},
	} {
		m := read(t, c.kind, c.written)
		// toJSON sorts the keys.
		if got, want := string(toJSON(t, m.Body)), string(toJSON(t, "{"+c.stored+"}")); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.written, got, want)
		}
		if got := manifest.BodyOf(m.Object()); got != m.Body {
			t.Errorf("%s: the object has the body %s, want %s", c.written, got, m.Body)
		}
	}
}

func TestAStoredObjectMeetsAManifestIfItHasEveryListedField(t *testing.T) {
	for _, c := range []struct {
		kind, listed, stored string
		met                  bool
	}{
		{widget, "spec: {a: 1}", "spec: {a: 1, b: 2}", true},
		{widget, "spec: {a: 1}", "spec: {a: 2}", false},
		{widget, "spec: {a: 1}", "spec: {}", false},
		{widget, "spec: {a: 1}", "spec: [1]", false},
		{widget, "spec: {a: null}", "spec: {a: 1}", true},
		{widget, `spec: {a: 0, b: "", c: false, d: [], e: {}}`, "", true},
		{widget, "spec: {a: false}", "spec: {a: true}", false},
		{widget, "spec: {a: 0}", "spec: {a: null}", false},
		{widget, "spec: {cpu: 0.5, memory: 1024Mi}", "spec: {cpu: 500m, memory: 1Gi}", true},
		{widget, "spec: {cpu: 0.5}", "spec: {cpu: 501m}", false},
		{widget, `spec: {version: "1.10"}`, `spec: {version: "1.1"}`, false},
		{widget, "ports: [{port: 80}]", "ports: [{port: 80, protocol: TCP}]", true},
		{widget, "ports: [80]", "ports: [80, 443]", false},
		{widget, "ports: [80, 443]", "ports: [443, 80]", false},
		{account, "imagePullSecrets: [{name: a}]", "imagePullSecrets: [{name: b}, {name: a}]", true},
		{account, "imagePullSecrets: [{name: a}]", "imagePullSecrets: [{name: b}]", false},
		{account, "automountServiceAccountToken: false", "", false},
	} {
		if met := read(t, c.kind, c.listed).IsMetBy(string(toJSON(t, "{"+c.stored+"}"))); met != c.met {
			t.Errorf("{%s} is met by {%s}: got %t", c.listed, c.stored, met)
		}
	}
}
