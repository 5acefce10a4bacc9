package rule_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

func modernConfig(config string) source {
	return source{kind: corev1.SecretTypeDockerConfigJson, data: pairs{corev1.DockerConfigJsonKey: config}}
}

func legacyConfig(config string) source {
	return source{kind: corev1.SecretTypeDockercfg, data: pairs{corev1.DockerConfigKey: config}}
}

func TestBothDockerFormatsMergeIntoOne(t *testing.T) {
	const modernType, legacyType, opaque = corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg, corev1.SecretTypeOpaque
	modern, legacy := modernConfig(`{"auths":{"a":{"auth":"1"}}}`), legacyConfig(`{ "b":{"auth":"2"}}`)
	merged := pairs{corev1.DockerConfigJsonKey: `{"auths":{"a":{"auth":"1"},"b":{"auth":"2"}}}`}
	apart := pairs{corev1.DockerConfigJsonKey: `{"auths":{"a":{"auth":"1"}}}`, corev1.DockerConfigKey: `{ "b":{"auth":"2"}}`}
	for name, c := range map[string]struct {
		targetType, wantType corev1.SecretType
		sources              []source
		want                 pairs
	}{
		"by their types":           {"", modernType, []source{modern, legacy}, merged},
		"the legacy one first":     {"", modernType, []source{legacy, modern}, merged},
		"with targetType":          {modernType, modernType, []source{modern, legacy}, merged},
		"from an Opaque source":    {modernType, modernType, []source{modern, {data: legacy.data}}, merged},
		"into the legacy type":     {legacyType, legacyType, []source{legacy, modern}, pairs{corev1.DockerConfigKey: `{"a":{"auth":"1"},"b":{"auth":"2"}}`}},
		"not if Opaque is asked":   {opaque, opaque, []source{modern, legacy}, apart},
		"not from Opaque sources":  {"", opaque, []source{{data: modern.data}, {data: legacy.data}}, apart},
		"not a single legacy one":  {"", legacyType, []source{legacy}, legacy.data},
		"not one source with both": {modernType, modernType, []source{{kind: modernType, data: apart}}, apart},
	} {
		t.Run(name, func(t *testing.T) {
			s := spec{}
			s.TargetType = string(c.targetType)
			r := resolve(s, c.sources...)
			wantData(t, r, c.want)
			if r.Content.Type != c.wantType {
				t.Errorf("type = %s, want %s", r.Content.Type, c.wantType)
			}
		})
	}
	wantProblem(t, resolve(spec{}, modern, legacyConfig(canary)), v1alpha1.ReasonInvalidContent, "is not a docker config")
}

func TestRegistriesAreComparedAsTheKubeletDoes(t *testing.T) {
	config := func(address, auth string) string { return `{"auths":{"` + address + `":{"auth":"` + auth + `"}}}` }
	first := modernConfig(config("reg.example.com", canary))
	for _, same := range []string{"https://reg.example.com", "http://reg.example.com/", "https://reg.example.com/v1/", "reg.example.com/v2/"} {
		for _, second := range []source{modernConfig(config(same, "new")), legacyConfig(`{"` + same + `":{"auth":"new"}}`)} {
			wantProblem(t, resolve(spec{}, first, second), v1alpha1.ReasonKeyConflict, "one registry")
			wantData(t, resolve(lastWins, first, second), pairs{corev1.DockerConfigJsonKey: config(same, "new")})
		}
		if r := resolve(spec{}, first, modernConfig(config(same, canary))); r.Problem != nil {
			t.Errorf("the same credential under %s: %+v", same, r.Problem)
		}
	}
	for _, other := range []string{"reg.example.com:5000", "reg.example.com/team", "reg.example.com/v2/team", "reg.example.com/v1"} {
		if r := resolve(spec{}, first, modernConfig(config(other, "new"))); r.Problem != nil {
			t.Errorf("%s: %+v", other, r.Problem)
		}
	}
}
