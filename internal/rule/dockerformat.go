package rule

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// dockerKeys has the one key that the kubelet reads in each type of pull secret.
var dockerKeys = map[corev1.SecretType]string{
	corev1.SecretTypeDockerConfigJson: corev1.DockerConfigJsonKey,
	corev1.SecretTypeDockercfg:        corev1.DockerConfigKey,
}

func isDockerKey(key string) bool {
	return key == corev1.DockerConfigJsonKey || key == corev1.DockerConfigKey
}

// dockerFormat is the type of pull secret that the sources' docker configs are
// converted to. It is empty if each is to be copied in its own format.
func (r *Rule) dockerFormat(sourceData map[Ref]*SourceData) corev1.SecretType {
	switch {
	case len(r.Sources) == 1 || r.ToConfigMap:
		return ""
	case dockerKeys[r.Type] != "":
		return r.Type
	case r.Type != "":
		return ""
	}
	formats := map[corev1.SecretType]bool{}
	for _, source := range r.Sources {
		if source.Missing {
			continue
		}
		data := sourceData[source.Ref]
		key := dockerKeys[data.Type]
		givesConfig := slices.ContainsFunc(itemsOf(source, data), func(item v1alpha1.Item) bool {
			return cmp.Or(item.TargetKey, item.Key) == key
		})
		if key == "" || !givesConfig {
			return ""
		}
		formats[data.Type] = true
	}
	if len(formats) < len(dockerKeys) {
		return ""
	}
	return corev1.SecretTypeDockerConfigJson
}

// convertDockerConfig turns a docker config of the other format into the given one.
func convertDockerConfig(config []byte, format corev1.SecretType) (converted []byte, valid bool) {
	fields, valid := decodeObject(config)
	if !valid {
		return nil, false
	}
	if format == corev1.SecretTypeDockerConfigJson {
		converted, err := json.Marshal(map[string]jsonObject{fieldAuths: fields})
		return converted, err == nil
	}
	if isNull(fields[fieldAuths]) {
		return []byte("{}"), true
	}
	_, valid = decodeObject(fields[fieldAuths])
	return fields[fieldAuths], valid
}
