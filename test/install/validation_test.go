package install

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/install/manifest"
)

// numbered joins count entries, each with its number in place of %d.
func numbered(count int, format string) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ", ")
}

func TestTheCRDRefusesBadSpecs(t *testing.T) {
	const (
		source      = "sourceNamespace: a, sourceSecretName: b, "
		valid       = source + "targetApplications: {projects: ['*']}, "
		merging     = "targetApplications: {projects: ['*']}, targetSecretName: c, "
		secret      = "{secret: {namespace: a, name: s%d}}"
		asConfigMap = "targetKind: ConfigMap, "
	)
	withItems := func(count int) string {
		return "{secret: {namespace: a, name: b%d, items: [" + numbered(count, "{key: k%d}") + "]}}"
	}
	sources := func(count int, format string) string {
		return merging + "sources: [" + numbered(count, format) + "]"
	}
	for name, tc := range map[string]struct{ spec, refusal string }{
		"every Application":      {valid, ""},
		"every namespace":        {source + "targetNamespaces: ['*']", ""},
		"an empty selector":      {source + "targetNamespaceSelector: {}", `write targetNamespaces: ["*"]`},
		"empty Applications":     {source + "targetApplications: {}", `write projects: ["*"]`},
		"no source":              {"targetApplications: {projects: ['*']}", "set either sourceNamespace and sourceSecretName, or sources"},
		"half a source":          {"sourceSecretName: b, targetApplications: {projects: ['*']}", "go together"},
		"both forms of source":   {source + sources(1, secret), "set either"},
		"merging with no name":   {"targetApplications: {projects: ['*']}, sources: [" + numbered(1, secret) + "]", "sources needs targetSecretName"},
		"an empty source":        {merging + "sources: [{}]", "either a secret or a configMap"},
		"a source of both kinds": {merging + "sources: [{secret: {namespace: a, name: b}, configMap: {namespace: a, name: b}}]", "either a secret or a configMap"},
		"no sources":             {merging + "sources: []", "at least 1 items"},
		"no target":              {source, "set at least one of"},
		"an empty target list":   {source + "targetNamespaces: []", "set at least one of"},
		"a blank pattern":        {source + `targetNamespaces: [""]`, "at least 1 chars"},
		"an empty project list":  {source + "targetApplications: {projects: []}", "at least 1 items"},
		"a glob as a source":     {`sourceNamespace: "*", sourceSecretName: b, targetApplications: {projects: ['*']}`, "spec.sourceNamespace"},
		"a bad target name":      {valid + "targetSecretName: Not_A_Name", "spec.targetSecretName"},
		"a bad key":              {merging + "sources: [{secret: {namespace: a, name: b, items: [{key: a/b}]}}]", "items[0].key"},
		"a bad operator":         {source + "targetNamespaceSelector: {matchExpressions: [{key: a, operator: in}]}", "an operator is one of"},
		"a bad operator for apps": {
			source + "targetApplications: {selector: {matchExpressions: [{key: a, operator: Equals}]}}", "an operator is one of",
		},
		"an unknown policy":       {valid + "deletionPolicy: Orphan", `"Delete", "Retain"`},
		"a misspelt field":        {valid + "excludeNamespace: [a]", "unknown field"},
		"a service account token": {valid + "targetType: kubernetes.io/service-account-token", "never copied"},
		"a bootstrap token":       {valid + "targetType: bootstrap.kubernetes.io/token", "never copied"},
		"Berth's label":           {valid + `targetLabels: {berth.dev/share: "true"}`, "cannot be set on a copy"},
		"Berth's annotation":      {valid + "targetAnnotations: {berth.dev/rule: a}", "cannot be set on a copy"},
		"Argo CD's label":         {valid + "targetLabels: {argocd.argoproj.io/secret-type: cluster}", "cannot be set on a copy"},

		"some keys as a ConfigMap":      {asConfigMap + sources(2, withItems(1)), ""},
		"a ConfigMap as a ConfigMap":    {asConfigMap + sources(1, "{configMap: {namespace: a, name: c%d}}"), ""},
		"the one source as a ConfigMap": {asConfigMap + valid, "a ConfigMap is not secret"},
		"a whole Secret as a ConfigMap": {asConfigMap + sources(1, secret), "a ConfigMap is not secret"},
		"no items as a ConfigMap":       {asConfigMap + sources(1, withItems(0)), "at least 1 items"},
		"a ConfigMap with a type":       {asConfigMap + "targetType: Opaque, " + sources(1, withItems(1)), "only for Secrets"},
		"a ConfigMap as a pull secret":  {asConfigMap + "imagePullSecretServiceAccounts: [a], " + sources(1, withItems(1)), "only for Secrets"},
		"an unknown kind":               {valid + "targetKind: configmap", `"Secret", "ConfigMap"`},

		"16 sources of 256 items": {sources(16, withItems(256)), ""},
		"17 sources":              {sources(17, secret), "at most 16"},
		"257 items":               {sources(1, withItems(257)), "at most 256"},
		"1024 patterns":           {source + "targetNamespaces: [" + numbered(v1alpha1.MaxPatterns, "n%d") + "]", ""},
		"1025 patterns":           {source + "targetNamespaces: [" + numbered(v1alpha1.MaxPatterns+1, "n%d") + "]", "at most 1024"},
		"64 labels":               {valid + "targetLabels: {" + numbered(64, "k%d: v") + "}", ""},
		"65 labels":               {valid + "targetLabels: {" + numbered(65, "k%d: v") + "}", "at most 64"},
	} {
		t.Run(name, func(t *testing.T) { manifest.Must(t, outcome(createAsText(t, "SecretSync", tc.spec), tc.refusal)) })
	}
}

func TestTheCRDRefusesBadTemplates(t *testing.T) {
	const (
		valid     = "targetApplications: {projects: ['*']}, "
		configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {a: b}}"
	)
	for name, tc := range map[string]struct{ spec, refusal string }{
		"32 objects":             {valid + "objects: [" + numbered(32, configMap) + "]", ""},
		"33 objects":             {valid + "objects: [" + numbered(33, configMap) + "]", "at most 32"},
		"no target":              {"objects: []", "set at least one of"},
		"an empty target list":   {"targetNamespaces: []", "set at least one of"},
		"a bad operator":         {"targetNamespaceSelector: {matchExpressions: [{key: a, operator: in}]}", "an operator is one of"},
		"a misspelt field":       {valid + "object: []", "unknown field"},
		"blank labels":           {"targetNamespaceSelector: {matchLabels: null}", "it is empty"},
		"blank projects":         {"targetApplications: {projects: null}", "it is empty"},
		"no kind":                {valid + "objects: [{apiVersion: v1, metadata: {name: a}}]", "objects[0].kind: Required"},
		"no apiVersion":          {valid + "objects: [{kind: ConfigMap, metadata: {name: a}}]", "objects[0].apiVersion: Required"},
		"a Secret":               {valid + "objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]", "use generatedSecrets"},
		"another group's Secret": {valid + "objects: [{apiVersion: example.com/v1, kind: Secret, metadata: {name: a}}]", ""},
		"a password":             {valid + "generatedSecrets: [{name: a, keys: [b], length: 8}]", ""},
		"a short password":       {valid + "generatedSecrets: [{name: a, keys: [b], length: 7}]", "greater than or equal to 8"},
		"no keys":                {valid + "generatedSecrets: [{name: a, keys: []}]", "at least 1 items"},
		"a bad key":              {valid + "generatedSecrets: [{name: a, keys: [b/c]}]", "keys[0]"},
		"one name twice":         {valid + "generatedSecrets: [{name: a, keys: [b]}, {name: a, keys: [c]}]", "Duplicate value"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest.Must(t, outcome(createAsText(t, "NamespaceTemplate", tc.spec), tc.refusal))
		})
	}
}

// createAsText is a dry run. It takes text, since the Go types cannot hold an empty list or a misspelt field.
func createAsText(t *testing.T, kind, spec string) error {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte("{apiVersion: berth.dev/v1alpha1, kind: " + kind + ", metadata: {name: a}, spec: {" + spec + "}}"))
	manifest.Must(t, err)
	_, err = cluster.KubectlInput(t.Context(), string(body), "create", "--raw",
		"/apis/berth.dev/v1alpha1/"+strings.ToLower(kind)+"s?dryRun=All&fieldValidation=Strict", "-f", "-")
	return err
}

func TestTheDefaultsAreTheCautiousOnes(t *testing.T) {
	sync := &v1alpha1.SecretSync{
		ObjectMeta: metav1.ObjectMeta{Name: "defaults"},
		Spec:       v1alpha1.SecretSyncSpec{SourceNamespace: "a", SourceSecretName: "b", TargetNamespaces: []string{"c"}},
	}
	manifest.Must(t, admin.Create(t.Context(), sync, client.DryRunAll))
	s := sync.Spec
	if got, want := fmt.Sprintln(s.OnKeyConflict, s.OnSourceMissing, s.AdoptExisting, s.DeletionPolicy), "Fail Keep false Delete\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
