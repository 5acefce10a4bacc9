package rule_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

func templateRule(g Gomega, spec string) *rule.Rule {
	var template v1alpha1.NamespaceTemplate
	g.Expect(yaml.UnmarshalStrict([]byte("spec: {targetNamespaces: ['*'], "+spec+"}"), &template)).To(Succeed())
	return rule.FromTemplate(&template)
}

func siteWith(value string) string {
	return fmt.Sprintf("objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {host: %q}}]", value)
}

func TestVariablesAreReplacedOnceAndOnlyWithSubstitute(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		place := rule.Place{Namespace: "pr-1", Cluster: rapid.SampledFrom([]string{"far", `a","b":"c`, "${NAMESPACE}", `\`}).Draw(t, "cluster")}
		pieces := map[string]string{"${NAMESPACE}": "pr-1", "${CLUSTER}": place.Cluster, "$${HOME}": "${HOME}", "$x": "$x", `"}`: `"}`, "{{.}}": "{{.}}", "<\n": "<\n"}
		var text, want string
		for _, piece := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(pieces))), 0, 6).Draw(t, "pieces") {
			text, want = text+piece, want+pieces[piece]
		}
		for spec, want := range map[string]string{"substitute: true, ": want, "substitute: false, ": text, "": text} {
			r := templateRule(g, spec+siteWith(text))
			g.Expect(r.Problem).To(BeNil())
			output, err := r.Template.Outputs[0].In(place)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(output.Content.Data).To(And(HaveLen(1), HaveKeyWithValue("host", BeEquivalentTo(want))))
		}
	})
}

func TestWhatCannotBeWrittenStallsTheTemplateAndQuotesNoStringData(t *testing.T) {
	const (
		binding = "substitute: true, objects: [{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: a}, "
		secret  = "generatedSecrets: [{name: db, keys: [password], "
		fixed   = "none may change an object's structure, kind, name or role"
	)
	for spec, cause := range map[string]string{
		"substitute: true, " + siteWith("${namespace}"):                                                                  `unknown variable "namespace"; use ${NAMESPACE}`,
		"substitute: true, " + siteWith("${NAMESPACE"):                                                                   "unknown variable",
		"substitute: true, " + siteWith("${password}") + ", " + secret + "}]":                                            "unknown variable",
		"substitute: true, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: '${NAMESPACE}'}}]":               fixed,
		"substitute: true, objects: [{apiVersion: v1, kind: '${NAMESPACE}', metadata: {name: a}}]":                       fixed,
		"substitute: true, objects: [{apiVersion: '${NAMESPACE}/v1', kind: A, metadata: {name: a}}]":                     fixed,
		"substitute: true, objects: [{apiVersion: a/v1, kind: A, metadata: {name: a}, spec: {'${NAMESPACE}': a}}]":       fixed,
		binding + "kind: RoleBinding, roleRef: {kind: ClusterRole, name: '${NAMESPACE}'}}]":                              fixed,
		binding + "kind: Role, rules: [{resources: ['${NAMESPACE}']}]}]":                                                 fixed,
		binding + "kind: Role, rules: [{resourceNames: ['${NAMESPACE}']}]}]":                                             fixed,
		secret + "stringData: {url: 'x${hunter2}'}}]":                                                                    "stringData.url: it has a ${ that starts no known variable",
		secret + "stringData: {password: hunter2}}]":                                                                     "in both keys and stringData",
		secret + "stringData: {'a b': hunter2}}]":                                                                        "not a Secret's key",
		secret + "length: 4096, stringData: {url: '" + strings.Repeat("${password}", 300) + "'}}]":                       "limit of 1 MiB",
		secret + "type: kubernetes.io/service-account-token}]":                                                           "never generated",
		secret + "type: kubernetes.io/tls}]":                                                                             "needs the keys tls.crt and tls.key",
		"generatedSecrets: [{name: db, keys: [CLUSTER], stringData: {a: b}}]":                                            "could mean the key or the variable",
		"objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 0}}]":          "make it a sync hook",
		"objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {berth.dev/create-only: maybe}}}]": "not true or false",
		"objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {berth.io/createOnly: 'true'}}}]":  "write berth.dev/create-only",
	} {
		g := NewWithT(t)
		g.Expect(templateRule(g, spec).Problem).To(HaveField("Message", And(ContainSubstring(cause), Not(ContainSubstring("hunter2")))), spec)
	}
}

func TestAPlaceholderThatIsWrittenAsItStandsGetsAWarning(t *testing.T) {
	g := NewWithT(t)
	binding := func(subject string) string {
		return "objects: [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, subjects: [{kind: Group, name: '" + subject + "'}]}]"
	}
	for _, spec := range []string{
		binding("${NAMESPACE}"), binding("$(NAMESPACE)"), "substitute: true, " + binding("{{ .Namespace }}"),
		"objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: '$NAMESPACE'}}]",
	} {
		g.Expect(templateRule(g, spec).Warning).To(HaveField("Message", ContainSubstring("looks like a variable")), spec)
	}
	for _, spec := range []string{binding("developers"), "substitute: true, " + binding("${NAMESPACE}"), siteWith("echo ${NAMESPACE}")} {
		g.Expect(templateRule(g, spec).Warning).To(BeNil(), spec)
	}
}

func TestNoEditOfATemplateChangesAValueThatWasGenerated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		var stored rule.Update
		generated, count := map[string]string{}, 0
		for range 6 {
			keys := rapid.Permutation([]string{"a", "b", "c", "d"}).Draw(t, "keys")
			generation := &rule.Generation{Keys: keys[:2], StringData: map[string]string{keys[2]: "x:${" + keys[0] + "}"}}
			next, err := generation.Update(stored.Data, stored.DerivedKeys, func() []byte { count++; return fmt.Append(nil, "secret-", count) })
			g.Expect(err).NotTo(HaveOccurred())
			for key, value := range generated {
				g.Expect(next.Data).To(HaveKeyWithValue(key, BeEquivalentTo(value)))
			}
			for _, key := range generation.Keys {
				// A key that has moved here from stringData keeps the value that it had there.
				if value := string(next.Data[key]); strings.HasPrefix(value, "secret-") {
					generated[key] = value
				}
			}
			if next.Blocked == "" {
				g.Expect(next.Data).To(HaveKeyWithValue(keys[2], BeEquivalentTo("x:"+string(next.Data[keys[0]]))))
			}
			if slices.Contains(strings.Split(stored.DerivedKeys, ","), keys[3]) {
				g.Expect(next.Data).NotTo(HaveKey(keys[3]))
			}
			stored = next
		}
	})
}
