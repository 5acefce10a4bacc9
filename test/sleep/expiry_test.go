package sleep_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/test/kit"
)

func expire(k *kit.Kit, ns *corev1.Namespace, value string) {
	k.T.Helper()
	k.Patch(ns, fmt.Sprintf("metadata: {annotations: {berth.dev/expires: %q}}", value))
}

// soon is far enough ahead not to have passed by the time that it is stored.
func soon() string { return time.Now().Add(5 * time.Second).Format(time.RFC3339) }

func TestANamespaceGetsANoticeAndThenExpires(t *testing.T) {
	k := arrange(t)
	k.Shared("forgotten", "berth.dev/namespaces=forgotten")
	ns := k.Namespace("forgotten")
	k.AwaitData(ns.Name, "forgotten", "token=one")
	expire(k, ns, "2 Hours")
	at := ns.CreationTimestamp.Add(2 * time.Hour).UTC().Format(time.RFC3339)
	k.AwaitEvent(ns, "Warning ExpiresSoon", at, "berth keep forgotten")
	for _, args := range [][]string{{"plan"}, {"status"}, {"explain", ns.Name}} {
		text, _ := k.Command(args...)
		k.Expect(text).To(MatchRegexp(at+`.* is deleted in 1\d\dm`), args[0])
	}

	expire(k, ns, soon())

	k.AwaitGone(ns)
	k.Expect(k.Writes()).To(ContainElements("delete secrets forgotten/forgotten", "delete namespaces forgotten"))
	k.Expect(k.Scrape(k.Controller).Sum("berth_teardowns_total", `outcome="expired"`)).To(BeNumerically(">", 0))
}

func TestExpiryWaitsForAnApplicationAndThenForSettleAndStopsAtAMark(t *testing.T) {
	k := arrange(t)
	used, marked, typo := k.Namespace("used"), k.Namespace("marked"), k.Namespace("expiry-typo")
	app := k.App("user", kit.Unmanaged, kit.Into(used.Name))
	k.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: marked, name: data, annotations: {helm.sh/resource-policy: keep}}}`)
	expire(k, used, soon())
	expire(k, marked, soon())
	expire(k, typo, "last week")

	k.AwaitEvent(marked, "Warning ExpiryBlocked", "ConfigMap data is marked to be kept")
	k.AwaitEvent(typo, "Warning InvalidValue", "berth.dev/expires", "is kept")
	k.Expect(output(k, "explain", marked.Name)).To(ContainSubstring("stays while ConfigMap data is marked"))
	k.Expect(output(k, "explain", used.Name)).To(ContainSubstring("stays while Application argocd/user targets it"))
	k.ExpectKept(used.Name)

	k.Close(app)
	k.Eventually(func() string { return k.FetchNamespace(used.Name).Annotations["berth.dev/status"] }).Should(HavePrefix("It will be deleted"))
	k.Settle(k.Controller)
	k.ExpectKept(used.Name)
	k.ExpectKept(marked.Name)
	k.ExpectKept(typo.Name)
}
