package teardown_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestAMalformedGlobInAProjectGrantsNothingAndIsNamed(t *testing.T) {
	k := withDefaults(t)
	k.Project("malformed-glob", `destinations: [{server: "*", namespace: "shop{}"}, {server: "*", namespace: "shop-*"}]`)
	refused := k.App("shop", kit.InProject("malformed-glob"))
	k.AwaitEvent(refused, "Warning InvalidValue", `"shop{}"`, "malformed-glob")
	k.AwaitEvent(refused, "Warning ClaimRefused")
	k.ExpectNoNamespace("shop")
	output, _ := k.Command("explain", "shop", "--ignore-deployment")
	k.Expect(output).To(ContainSubstring("grants nothing"))

	permitted := k.Preview("shop-web", kit.InProject("malformed-glob"))
	k.AwaitEvent(permitted, "Warning InvalidValue", `"shop{}"`)
	k.Close(permitted)
	k.ExpectNoNamespace("shop-web")
}

func TestASlowExpressionInAProjectGrantsNothingAndIsNamed(t *testing.T) {
	const expression, appNamespace = "/^([a-z0-9]+-?)+-apps$/", "team-payments-checkout-service-staging-eu"
	k := withDefaults(t)
	k.HubNamespace(appNamespace)
	k.Project("slow-expression", `sourceNamespaces: ["`+expression+`"]`)
	app := k.App("slow-expression", kit.InProject("slow-expression"), kit.StoredIn(appNamespace))
	k.AwaitEvent(app, "Warning InvalidValue", expression, "takes more than")
	k.ExpectNoNamespace("slow-expression")
}
