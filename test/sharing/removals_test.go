package sharing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

// How the removals are grouped into Events depends on the time between them, which the tests of internal/results control.
func TestTheRemovalOfEachCopyOfAGoneRuleIsReportedOnce(t *testing.T) {
	bothWays(t, "told", func(k *kit.Kit, name string, _ *corev1.Secret, rule client.Object) {
		k.AwaitEvent(rule, "Normal Synced")
		k.Delete(rule)
		for _, namespace := range []string{k.Qualified(name + "-a"), k.Qualified(name + "-b")} {
			k.AwaitEvent(rule, "Normal CopiesRemoved", namespace, "the rule is gone")
			var mentions []string
			k.Expect(k.Events(rule)).To(ContainElement(ContainSubstring(namespace), &mentions))
			k.Expect(mentions).To(HaveLen(1))
			k.Expect(k.Controller.Output()).To(MatchRegexp(`Removed \d cop[^"]*` + namespace))
		}
		k.Expect(k.Events(rule)).To(HaveEach(Or(HavePrefix("Normal Synced"), HavePrefix("Normal CopiesRemoved"))))
	})
}

func TestCopiesThatGoWithAClaimGetNoEventOnTheRule(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	k.Project("hush", "{}")
	source := k.Shared("hush", "berth.dev/projects=hush")
	deleted := k.Preview("hush-deleted", kit.InProject("hush"))
	kept := k.Preview("hush-kept", kit.InProject("hush"), kit.Annotated("berth.dev/on-delete=keep"))
	k.Preview("hush-excluded", kit.InProject("hush"))
	k.AwaitData("hush-deleted", "hush", "token=one")
	k.AwaitData("hush-excluded", "hush", "token=one")
	keptCopy := k.AwaitData("hush-kept", "hush", "token=one")

	k.Close(deleted)
	k.Close(kept)
	k.AwaitGone(keptCopy)
	k.Patch(source, "metadata: {annotations: {berth.dev/exclude-namespaces: hush-excluded}}")
	k.AwaitEvent(source, "Normal CopiesRemoved", "1 copy from namespace "+k.Qualified("hush-excluded"))
	k.Expect(k.Events(source)).NotTo(ContainElement(MatchRegexp("hush-(kept|deleted)")))
}

func TestARefusedRemovalOfAGoneRulesCopyShows(t *testing.T) {
	k := arrange(t, "stuck")
	k.Secret("stuck-src", "stuck", "token=one")
	sync := k.Sync("stuck", from("stuck"))
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	secret := k.AwaitData("stuck-a", "stuck", "token=one")
	binding := k.Deny("stuck", "DELETE", "secrets", "request.namespace == 'stuck-a'", "'no'")
	k.Eventually(func() error { return k.Client.Delete(k.Ctx, secret, client.DryRunAll) }).
		Should(MatchError(ContainSubstring("ValidatingAdmissionPolicy")))

	k.Delete(sync)
	k.AwaitEvent(sync, "Warning CopiesFailed", "The rule is gone", "stuck-a", "delete copy")
	awaitOneCopyInMetric(k, k.Controller, "secretsync/stuck", "failed")
	output, code := k.Command("status")
	k.Expect(output).To(MatchRegexp(`secretsync/stuck .*The rule is gone`))
	k.Expect(code).To(Equal(1))

	k.Delete(binding)
	k.AwaitEvent(sync, "Normal CopiesRemoved", "stuck-a")
	k.Eventually(func() string { return string(k.Scrape(k.Controller)) }).ShouldNot(ContainSubstring(`"secretsync/stuck"`))
}
