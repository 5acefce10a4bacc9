package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/kit"
)

func TestBothDockerFormatsMergeIntoAWorkingPullSecret(t *testing.T) {
	k := arrange(t, "formats")
	modern, legacy := kit.SecretNamed("formats-src", "modern"), kit.SecretNamed("formats-src", "legacy")
	modern.Type, modern.StringData = corev1.SecretTypeDockerConfigJson, kit.Pairs(`.dockerconfigjson={"auths":{"a":{"username":"1"}}}`)
	legacy.Type, legacy.StringData = corev1.SecretTypeDockercfg, kit.Pairs(`.dockercfg={"b":{"username":"2"}}`)
	k.Create(modern)
	k.Create(legacy)
	sync := k.Sync("formats", to("formats")+`, targetSecretName: formats, imagePullSecretServiceAccounts: [default],
sources: [{secret: {namespace: formats-src, name: modern}}, {secret: {namespace: formats-src, name: legacy}}]`)

	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	merged := k.AwaitData("formats-a", "formats", `.dockerconfigjson={"auths":{"a":{"username":"1"},"b":{"username":"2"}}}`)
	k.Expect(merged.Type).To(Equal(corev1.SecretTypeDockerConfigJson))

	k.Rotate(legacy, `.dockercfg={"https://a/v1/":{"username":"2"}}`)
	k.AwaitStatus(sync, "KeyConflict", 2, 0, 0)
}

func TestAnAttachedCopyThatTheKubeletIgnoresIsWrittenButNotReady(t *testing.T) {
	k := arrange(t, "opaque")
	k.Secret("opaque-src", "opaque", "token=one")
	sync := k.Sync("opaque", from("opaque")+", imagePullSecretServiceAccounts: [default]")

	k.Expect(k.AwaitStatus(sync, "InvalidContent", 2, 2, 0)).To(ContainSubstring("targetType: kubernetes.io/dockerconfigjson"))
	k.AwaitEvent(sync, "Warning InvalidContent", "the kubelet ignores")
	k.ExpectData("opaque-a", "opaque", "token=one")
	awaitPullSecrets(k, account("opaque-a", "default"), "opaque")
	k.Expect(string(k.Scrape(k.Controller))).To(ContainSubstring(`berth_rule_ready{rule="secretsync/opaque"} 0`))
	for _, command := range []string{"status", "doctor"} {
		output, code := k.Command(command)
		k.Expect(output).To(ContainSubstring("the kubelet ignores Secret opaque"))
		k.Expect(code).To(Equal(1))
	}

	k.Patch(sync, "spec: {imagePullSecretServiceAccounts: null}")
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
}
