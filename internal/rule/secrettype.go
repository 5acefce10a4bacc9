package rule

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// chooseType returns the copies' type: the one that was asked for, or else the sources' common type, or else Opaque.
func chooseType(asked corev1.SecretType, ofSources []corev1.SecretType, data map[string][]byte) (corev1.SecretType, *Problem) {
	if asked == "" {
		if len(slices.Compact(ofSources)) == 1 && missingFor(ofSources[0], data) == "" {
			return ofSources[0], nil
		}
		return corev1.SecretTypeOpaque, nil
	}
	if IsToken(asked) {
		return "", problemf(v1alpha1.ReasonInvalidRule,
			"targetType %s is a credential for the cluster itself, which is never copied", asked)
	}
	if need := missingFor(asked, data); need != "" {
		return "", problemf(v1alpha1.ReasonInvalidContent,
			"targetType %s needs %s; add it to a source, or rename a key with items", asked, need)
	}
	return asked, nil
}

// missingFor names what the API server requires in a Secret of a type and data lacks, or is empty.
func missingFor(secretType corev1.SecretType, data map[string][]byte) string {
	has := func(key string) bool {
		_, ok := data[key]
		return ok
	}
	missingJSON := func(key string) string {
		if _, ok := decodeObject(data[key]); !ok {
			return "a JSON object in key " + key
		}
		return ""
	}
	switch {
	case secretType == corev1.SecretTypeDockerConfigJson:
		return missingJSON(corev1.DockerConfigJsonKey)
	case secretType == corev1.SecretTypeDockercfg:
		return missingJSON(corev1.DockerConfigKey)
	case secretType == corev1.SecretTypeTLS && (!has(corev1.TLSCertKey) || !has(corev1.TLSPrivateKeyKey)):
		return "the keys tls.crt and tls.key"
	case secretType == corev1.SecretTypeBasicAuth && !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey):
		return "the key username or password"
	case secretType == corev1.SecretTypeSSHAuth && len(data[corev1.SSHAuthPrivateKey]) == 0:
		return "the key ssh-privatekey"
	}
	return ""
}
