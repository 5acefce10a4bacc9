package sharing_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func historyConfigMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: "berth-sources"}}
}

// storedHistory reads the history afresh at each call.
func storedHistory(k *kit.Kit) func() string {
	return func() string {
		configMap := historyConfigMap()
		k.Exists(configMap)
		return configMap.Data["sources.json"]
	}
}

func TestASourceThatLosesItsTargetsIsHeldAndNeverWidened(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	k.Namespace("narrow-payments")
	owner := k.HubNamespace("narrow-owner")
	k.Preview("narrow-app")
	source := k.Shared("narrow", "berth.dev/namespaces=narrow-payments")
	k.AwaitData("narrow-payments", "narrow", "token=one")

	k.Change(source, func() {
		source.Annotations, source.StringData = k.RuleAnnotations(), kit.Pairs("token=two")
		source.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("Namespace"))}
	})
	k.AwaitEvent(source, "Warning InvalidRule", `berth.dev/projects: "*"`, "SecretSync")
	k.ExpectData("narrow-payments", "narrow", "token=one")
	k.ExpectNoSecret("narrow-app", "narrow")

	k.Delete(source)
	source = k.Shared("narrow")
	k.AwaitEvent(source, "Warning InvalidRule", "now names none")
	k.ExpectNoSecret("narrow-app", "narrow")

	k.Patch(source, `metadata: {annotations: {berth.dev/projects: "*"}}`)
	k.AwaitData("narrow-app", "narrow", "token=one")

	k.Eventually(storedHistory(k)).Should(ContainSubstring("berth-system/narrow"))
	k.Change(source, func() { source.Labels, source.Annotations = nil, k.RuleAnnotations() })
	k.Eventually(storedHistory(k)).ShouldNot(ContainSubstring("berth-system/narrow"))
	k.AwaitGone(kit.SecretNamed("narrow-app", "narrow"))
	k.Patch(source, `metadata: {labels: {berth.dev/share: "true"}}`)
	k.AwaitData("narrow-app", "narrow", "token=one")
	k.Patch(source, "metadata: {labels: null}")
}

func TestTargetsThatAreLostWhileBerthIsDownAreMissed(t *testing.T) {
	k := withOwnCluster(t, "lost")
	rewritten, recreated := k.Shared("rewritten", "berth.dev/namespaces=lost-a"), k.Shared("recreated", "berth.dev/namespaces=lost-a")
	k.Settle(k.Run("--dry-run"))
	k.Expect(k.Writes()).To(BeEmpty())
	output, _ := k.Command("plan")
	k.Expect(output).To(ContainSubstring("ConfigMap berth-system/berth-sources"))
	first := k.Run()
	k.Settle(first)
	k.Must(first.Stop())

	k.Change(rewritten, func() { rewritten.Annotations = k.RuleAnnotations() })
	k.Delete(recreated)
	recreated = k.Shared("recreated")
	output, code := k.Command("status")
	k.Expect(output).To(And(MatchRegexp("rewritten.*now names none"), MatchRegexp("recreated.*now names none")))
	k.Expect(code).To(Equal(1))

	second := k.Run()
	for _, source := range []*corev1.Secret{rewritten, recreated} {
		k.AwaitEvent(source, "Warning InvalidRule", "now names none")
		k.ExpectData("lost-a", source.Name, "token=one")
	}
	k.Expect(k.Writes()).NotTo(ContainElement("update configmaps berth-system/berth-sources"))

	k.Delete(historyConfigMap())
	k.Eventually(storedHistory(k)).Should(ContainSubstring("berth-system/rewritten"))

	k.Must(second.Stop())
	k.Patch(historyConfigMap(), "data: {sources.json: damaged}")
	k.Run()
	k.AwaitEvent(rewritten, "Warning SourceUnreadable", "berth-sources", "damaged")
	k.ExpectData("lost-a", "rewritten", "token=one")
}

func TestAHistoryThatCannotBeWrittenGivesAWarningAndStopsNoCopy(t *testing.T) {
	k := withOwnCluster(t, "unwritten")
	hub := k.HubOnly("the history and the role for it are there")
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth"}}
	hub.Exists(role)
	shipped := role.DeepCopy().Rules
	hub.Change(role, func() {
		for i := range role.Rules {
			role.Rules[i].Resources = slices.DeleteFunc(role.Rules[i].Resources, func(resource string) bool { return resource == "configmaps" })
		}
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch"}})
	})
	asBerth := k.As(k.Berth).Client
	k.Eventually(func() error { return asBerth.Create(k.Ctx, historyConfigMap(), client.DryRunAll) }).Should(MatchError(ContainSubstring("forbidden")))
	k.Run()

	source := k.Shared("unwritten", "berth.dev/namespaces=unwritten-a")
	k.AwaitEvent(source, "Warning WriteFailed", "berth-sources", "after a restart")
	k.AwaitData("unwritten-a", "unwritten", "token=one")
	_, code := k.Command("status")
	k.Expect(code).To(Equal(1))

	hub.Change(role, func() { role.Rules = shipped })
	k.Eventually(storedHistory(k)).Should(ContainSubstring("berth-system/unwritten"))
}
