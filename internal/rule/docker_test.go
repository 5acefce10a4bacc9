package rule_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

func mergeConfigs(s spec, key string, configs ...string) *rule.Rule {
	var sources []source
	for _, config := range configs {
		sources = append(sources, source{data: pairs{key: config}})
	}
	return resolve(s, sources...)
}

const (
	one     = `{"auths":{"one.example.com":{"auth":"` + canary + `","email":"e"}}}`
	oneAnew = `{"auths":{"one.example.com":{"auth":"` + canary + `2"}}}`
	two     = `{"auths":{"two.example.com":{"auth":"2"}}}`
)

func TestDockerConfigsMergeRegistryByRegistry(t *testing.T) {
	both := `{"auths":{"one.example.com":{"auth":"` + canary + `","email":"e"},"two.example.com":{"auth":"2"}}}`
	for name, c := range map[string]struct {
		spec    spec
		configs []string
		want    string
	}{
		"two registries":        {spec{}, []string{two, one}, both},
		"one is left as it is":  {spec{}, []string{" " + one + "\n"}, " " + one + "\n"},
		"the same, respelt":     {spec{}, []string{`{"auths": {"one.example.com": {"email": "\u0065", "auth": "` + canary + `"}}}`, both}, both},
		"no registries":         {spec{}, []string{`{"auths":null}`, one, `{}`, `{"auths":null}`}, one},
		"LastWins, entry whole": {lastWins, []string{one, oneAnew}, oneAnew},
		"other fields stay":     {spec{}, []string{`{"credHelpers":{"a":"x"},"k":"&"}`, `{"credHelpers":{"b":"y"}}`, `{"k":"&"}`}, `{"credHelpers":{"a":"x","b":"y"},"k":"\u0026"}`},
	} {
		t.Run(name, func(t *testing.T) {
			wantData(t, mergeConfigs(c.spec, corev1.DockerConfigJsonKey, c.configs...), pairs{corev1.DockerConfigJsonKey: c.want})
		})
	}
	t.Run("the legacy form", func(t *testing.T) {
		wantData(t, mergeConfigs(spec{}, corev1.DockerConfigKey, `{"a":{}}`, `{"b":{}}`), pairs{corev1.DockerConfigKey: `{"a":{},"b":{}}`})
	})
}

func TestDockerConfigsThatClashOrAreNoneBreakTheRule(t *testing.T) {
	wantProblem(t, mergeConfigs(spec{}, corev1.DockerConfigJsonKey, one, two, oneAnew), v1alpha1.ReasonKeyConflict, "db/s0 or Secret db/s1 and Secret db/s2")
	for _, bad := range []string{canary, "", "null", `["` + canary + `"]`, `{"auths":"` + canary + `"}`, one[:len(one)-1]} {
		wantProblem(t, mergeConfigs(lastWins, corev1.DockerConfigJsonKey, two, bad), v1alpha1.ReasonInvalidContent, "is not a docker config")
	}
}

// registries reads a config as a container runtime would.
func registries(config []byte) (map[string]any, bool) {
	var fields map[string]any
	if json.Unmarshal(config, &fields) != nil {
		return nil, false
	}
	auths, _ := fields["auths"].(map[string]any)
	maps.DeleteFunc(auths, func(_ string, entry any) bool { return entry == nil })
	return auths, true
}

func FuzzDockerMerge(f *testing.F) {
	for _, config := range []string{one, oneAnew, two, `{"auths":null}`, `{"auths":[]}`, `{"auths":{"one.example.com":null},"x":1}`, "{"} {
		f.Add(one, config)
	}
	// Neither message depends on the configs, so neither can quote one.
	conflict := mergeConfigs(spec{}, corev1.DockerConfigJsonKey, one, oneAnew).Problem
	invalid := mergeConfigs(spec{}, corev1.DockerConfigJsonKey, one, "{").Problem
	f.Fuzz(func(t *testing.T, earlier, later string) {
		strict := mergeConfigs(spec{}, corev1.DockerConfigJsonKey, earlier, later)
		if p := strict.Problem; p != nil && *p != *conflict && *p != *invalid && p.Reason != v1alpha1.ReasonTooLarge {
			t.Fatalf("problem: %+v", p)
		}
		merged := mergeConfigs(lastWins, corev1.DockerConfigJsonKey, earlier, later).Content
		first, validFirst := registries([]byte(earlier))
		second, validSecond := registries([]byte(later))
		if merged == nil || !validFirst || !validSecond {
			return
		}
		want := map[string]any{}
		maps.Copy(want, first)
		for registry, entry := range second {
			if old, ok := want[registry]; ok && !reflect.DeepEqual(old, entry) && strict.Problem == nil {
				t.Fatalf("the clash over %q is passed over", registry)
			}
			want[registry] = entry
		}
		got, ok := registries(merged.Data[corev1.DockerConfigJsonKey])
		// After a clash, an earlier entry may have given way to another spelling of its registry.
		for registry := range first {
			if strict.Problem != nil && second[registry] == nil && got[registry] == nil {
				delete(want, registry)
			}
		}
		if !ok || !maps.EqualFunc(got, want, reflect.DeepEqual) {
			t.Fatalf("registries = %v, want %v", got, want)
		}
	})
}
