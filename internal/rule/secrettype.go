package rule

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

func chooseType(asked corev1.SecretType, ofSources []corev1.SecretType, data map[string][]byte) (corev1.SecretType, *Problem) {
	if asked == "" {
		if len(slices.Compact(ofSources)) == 1 && lacks(ofSources[0], data) == "" {
			return ofSources[0], nil
		}
		return corev1.SecretTypeOpaque, nil
	}
	if IsToken(asked) {
		return "", &Problem{v1alpha1.ReasonInvalidRule, fmt.Sprintf("targetType %s is a credential for the cluster itself, which is never copied", asked)}
	}
	if need := lacks(asked, data); need != "" {
		return "", &Problem{v1alpha1.ReasonInvalidContent, fmt.Sprintf("targetType %s needs %s; add it to a source, or rename a key with items", asked, need)}
	}
	return asked, nil
}

// lacks names what the API server would miss in a Secret of a type.
func lacks(secretType corev1.SecretType, data map[string][]byte) string {
	has := func(key string) bool { _, ok := data[key]; return ok }
	object := func(key string) string {
		if _, ok := decodeObject(data[key]); !ok {
			return "a JSON object in key " + key
		}
		return ""
	}
	switch {
	case secretType == corev1.SecretTypeDockerConfigJson:
		return object(corev1.DockerConfigJsonKey)
	case secretType == corev1.SecretTypeDockercfg:
		return object(corev1.DockerConfigKey)
	case secretType == corev1.SecretTypeTLS && (!has(corev1.TLSCertKey) || !has(corev1.TLSPrivateKeyKey)):
		return "the keys tls.crt and tls.key"
	case secretType == corev1.SecretTypeBasicAuth && !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey):
		return "the key username or password"
	case secretType == corev1.SecretTypeSSHAuth && len(data[corev1.SSHAuthPrivateKey]) == 0:
		return "the key ssh-privatekey"
	}
	return ""
}
