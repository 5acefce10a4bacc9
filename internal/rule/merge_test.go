package rule_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// canary is in the values that no message may quote.
const canary = "s3cr3t"

type items = []v1alpha1.Item

// source is missing if it has no data.
type source struct {
	data                        pairs
	kind                        corev1.SecretType
	items                       items
	optional, configMap, isCopy bool
}

// resolve names the sources db/s0, db/s1 and so on.
func resolve(s spec, sources ...source) *rule.Rule {
	sourceData := map[rule.Ref]*rule.SourceData{}
	for i, from := range sources {
		ref := rule.Ref{Kind: rule.KindSecret, Namespace: "db", Name: fmt.Sprint("s", i)}
		reference := &v1alpha1.SourceReference{Namespace: ref.Namespace, Name: ref.Name, Items: from.items, Optional: from.optional}
		entry := v1alpha1.Source{Secret: reference}
		if from.configMap {
			ref.Kind, entry = rule.KindConfigMap, v1alpha1.Source{ConfigMap: reference}
		}
		s.Sources = append(s.Sources, entry)
		if from.data != nil {
			sourceData[ref] = &rule.SourceData{Type: from.kind, IsCopy: from.isCopy, Data: bytesOf(from.data)}
		}
	}
	r := fromSpec(s)
	r.Resolve(sourceData)
	return r
}

func bytesOf(data pairs) map[string][]byte {
	converted := map[string][]byte{}
	for key, value := range data {
		converted[key] = []byte(value)
	}
	return converted
}

func wantData(t *testing.T, r *rule.Rule, want pairs) {
	t.Helper()
	if r.Problem != nil {
		t.Fatalf("problem: %+v", r.Problem)
	}
	if !maps.EqualFunc(r.Content.Data, want, func(a []byte, b string) bool { return string(a) == b }) || r.Content.Digest != rule.DigestOf(bytesOf(want)) {
		t.Fatalf("data = %.200q, want %.200q", r.Content.Data, want)
	}
}

var lastWins = spec{OnKeyConflict: v1alpha1.KeyConflictLastWins}

func TestSourcesMerge(t *testing.T) {
	ab := pairs{"a": "1", "b": "2"}
	for name, c := range map[string]struct {
		spec    spec
		sources []source
		want    pairs
	}{
		"a Secret and a ConfigMap": {spec{}, []source{{data: ab}, {data: pairs{"c": ""}, configMap: true}}, pairs{"a": "1", "b": "2", "c": ""}},
		"an empty Secret":          {spec{}, []source{{data: pairs{}}}, nil},
		"items pick and rename":    {spec{}, []source{{data: ab, items: items{{Key: "a"}, {Key: "a", TargetKey: "z"}}}}, pairs{"a": "1", "z": "1"}},
		"an optional source":       {spec{}, []source{{optional: true}, {data: ab}}, ab},
		"an optional item":         {spec{}, []source{{data: ab, optional: true, items: items{{Key: "x"}, {Key: "b"}}}}, pairs{"b": "2"}},
		"identical values":         {spec{}, []source{{data: ab}, {data: ab}}, ab},
		"LastWins":                 {lastWins, []source{{data: ab}, {data: pairs{"a": "3"}}}, pairs{"a": "3", "b": "2"}},
		"exactly 1 MiB":            {spec{}, []source{{data: pairs{"a": strings.Repeat("x", 1<<20)}}}, pairs{"a": strings.Repeat("x", 1<<20)}},
	} {
		t.Run(name, func(t *testing.T) { wantData(t, resolve(c.spec, c.sources...), c.want) })
	}
}

func TestABrokenMergeSaysWhyAndQuotesNoValue(t *testing.T) {
	a := pairs{"a": canary}
	for text, c := range map[string]struct {
		sources []source
		reason  string
	}{
		"ConfigMap db/s1 does not exist":      {[]source{{data: a}, {configMap: true}}, v1alpha1.ReasonSourceMissing},
		"none of the sources":                 {[]source{{optional: true}}, v1alpha1.ReasonSourceMissing},
		`Secret db/s0 has no key "b"`:         {[]source{{data: a, items: items{{Key: "b"}}}}, v1alpha1.ReasonKeyMissing},
		`db/s0 and Secret db/s1 give key "a"`: {[]source{{data: a}, {data: pairs{"a": canary + "2"}}}, v1alpha1.ReasonKeyConflict},
		`".." is not a Secret's key`:          {[]source{{data: a, items: items{{Key: "a", TargetKey: ".."}}}}, v1alpha1.ReasonInvalidRule},
		"1048577 bytes":                       {[]source{{data: a}, {data: pairs{"b": strings.Repeat("x", 1<<20-len(canary)+1)}}}, v1alpha1.ReasonTooLarge},
		"is a copy":                           {[]source{{data: a, isCopy: true}}, v1alpha1.ReasonSourceRefused},
		"service-account-token":               {[]source{{data: a, kind: corev1.SecretTypeServiceAccountToken, items: items{{Key: "a"}}}}, v1alpha1.ReasonSourceRefused},
		"bootstrap.kubernetes.io/token":       {[]source{{data: a, kind: corev1.SecretTypeBootstrapToken, optional: true}}, v1alpha1.ReasonSourceRefused},
	} {
		t.Run(text, func(t *testing.T) {
			r := resolve(spec{OnSourceMissing: v1alpha1.SourceMissingDelete}, c.sources...)
			wantProblem(t, r, c.reason, text)
			if r.Withdrawn() != (c.reason == v1alpha1.ReasonSourceMissing) || resolve(spec{}, c.sources...).Withdrawn() {
				t.Error("only a missing source under onSourceMissing: Delete withdraws the copies")
			}
		})
	}
}

func TestTheTypeIsTheSourcesIfItStillFits(t *testing.T) {
	tls := source{kind: corev1.SecretTypeTLS, data: pairs{"tls.crt": "c", "tls.key": "k", "ca.crt": "ca"}}
	onlyCA := source{kind: tls.kind, data: tls.data, items: items{{Key: "ca.crt"}}}
	for name, c := range map[string]struct {
		asked, want corev1.SecretType
		sources     []source
	}{
		"whole":         {"", corev1.SecretTypeTLS, []source{tls}},
		"two of a type": {"", corev1.SecretTypeTLS, []source{onlyCA, tls}},
		"only ca.crt":   {"", corev1.SecretTypeOpaque, []source{onlyCA}},
		"mixed":         {"", corev1.SecretTypeOpaque, []source{tls, {data: pairs{"a": "1"}}}},
		"a ConfigMap":   {"", corev1.SecretTypeOpaque, []source{{data: tls.data, configMap: true}}},
		"custom":        {"", "example.com/x", []source{{kind: "example.com/x", data: pairs{}}}},
		"asked for":     {corev1.SecretTypeTLS, corev1.SecretTypeTLS, []source{{data: tls.data}}},
	} {
		if r := resolve(spec{TargetType: string(c.asked)}, c.sources...); r.Problem != nil || r.Content.Type != c.want {
			t.Errorf("%s: got %+v and %+v, want %s", name, r.Problem, r.Content, c.want)
		}
	}
}

func TestATypeThatTheAPIServerWouldRefuseBreaksTheRule(t *testing.T) {
	from := source{data: pairs{"tls.crt": canary, ".dockerconfigjson": `{"auths":` + canary, "ssh-privatekey": ""}}
	for kind, need := range map[corev1.SecretType]string{
		corev1.SecretTypeTLS: "tls.key", corev1.SecretTypeDockerConfigJson: "a JSON object", corev1.SecretTypeDockercfg: ".dockercfg",
		corev1.SecretTypeBasicAuth: "username or password", corev1.SecretTypeSSHAuth: "ssh-privatekey",
	} {
		wantProblem(t, resolve(spec{TargetType: string(kind)}, from), v1alpha1.ReasonInvalidContent, need)
	}
	wantProblem(t, resolve(spec{TargetType: string(corev1.SecretTypeBootstrapToken)}, from), v1alpha1.ReasonInvalidRule, "never copied")
}

func TestADigestTellsWhereKeysAndValuesEnd(t *testing.T) {
	seen := map[rule.Digest]pairs{}
	for _, data := range []pairs{{}, {"a": ""}, {"a": "bc"}, {"ab": "c"}, {"a": "", "b": "c"}, {"a": "\x01b\x01c"}} {
		digest := rule.DigestOf(bytesOf(data))
		if other, ok := seen[digest]; ok {
			t.Errorf("%q and %q share a digest", data, other)
		}
		seen[digest] = data
	}
}
