package sleep_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestWarningsShowBesideArgoCDsOwnConditionsAndComeBackIfThoseReplaceThem(t *testing.T) {
	k := arrange(t)
	app := k.Preview("warned")
	const argoCDs = "status: {health: {status: Healthy}, conditions: [{type: ComparisonError, message: theirs}]}"
	k.Patch(app, argoCDs)
	k.Patch(app, "metadata: {annotations: {berth.dev/sleep-after: soon}}")
	both := And(HaveLen(2), HaveKeyWithValue("ComparisonError", "theirs"), HaveKeyWithValue("BerthWarning", MatchRegexp("^InvalidValue: (On cluster [a-z]+: )?berth.dev/sleep-after")))
	k.Eventually(k.Conditions).WithArguments(app).Should(both)
	k.Patch(app, argoCDs)
	k.Eventually(k.Conditions).WithArguments(app).Should(both)

	k.Patch(app, "metadata: {annotations: null}")
	k.Eventually(k.Conditions).WithArguments(app).Should(Equal(map[string]string{"ComparisonError": "theirs"}))
	k.Expect(k.Kubectl(k.Ctx, "--namespace=argocd", "get", "application", app.Name, "--output=jsonpath={.status.health.status}")).To(Equal("Healthy"))
}

func TestARefusedClaimAndAMissingSecretShowOnTheApplication(t *testing.T) {
	k := arrange(t)
	refused := k.App("system", kit.Into("kube-system"))
	k.Eventually(k.Conditions).WithArguments(refused).Should(HaveKeyWithValue("BerthWarning", HavePrefix("ClaimRefused: ")))

	lacking := k.Preview("lacking")
	k.Sync("lacking", "sourceNamespace: berth-system, sourceSecretName: lacking, targetNamespaces: [lacking]")
	k.Eventually(k.Conditions).WithArguments(lacking).Should(HaveKeyWithValue("BerthWarning", ContainSubstring("lacks what rule secretsync/lacking writes")))
	k.Secret("berth-system", "lacking", "token=one")
	k.Eventually(k.Conditions).WithArguments(lacking).Should(BeEmpty())
}
