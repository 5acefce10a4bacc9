package commands_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/test/kit"
)

const deadGroup = "metrics.example.com"

// addDeadAPI registers an aggregated API whose Service does not exist.
func addDeadAPI(k *kit.Kit) {
	k.T.Helper()
	k.Apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.` + deadGroup + `}
spec: {group: ` + deadGroup + `, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: absent}}`)
	k.Eventually(func() error {
		_, err := discovery.NewDiscoveryClientForConfigOrDie(k.Admin.Config).ServerPreferredResources()
		return err
	}).Should(MatchError(ContainSubstring(deadGroup)))
}

func TestTheCommandsReportWhileAnAggregatedAPIIsDown(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo3)
	k.Run("--leader-elect", "--settle=0")
	setArgs(k, "run", "--leader-elect", "--settle=0")
	share(k, "pull")
	closing, open := k.Preview("closing"), k.Preview("open")
	k.Preview("unaffected", kit.Annotated("berth.dev/on-delete=keep"))
	for _, name := range []string{"closing", "open", "unaffected"} {
		awaitCopy(k, name, "pull")
	}
	k.Namespace("left-over")
	volume(k, "left-over", "1Gi", "helm.sh/resource-policy: keep")
	addDeadAPI(k)
	groupWarning := row("ClusterUnreadable", "APIGroup "+deadGroup, "API group "+deadGroup+" does not answer")

	t.Run("before any deletion depends on it", func(t *testing.T) {
		k := k.For(t)
		k.Expect(table(k, 1, "status")).To(And(groupWarning, row("open", "Claimed")))
		k.Expect(findings(k)).To(ConsistOf(HavePrefix("apis: APIGroup " + deadGroup)))
	})

	gauge := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: deadGroup + "/v1", Kind: "Gauge"}}
	gauge.Name, gauge.Namespace = "load", "open"
	k.Deployed(open, gauge)
	gauge.Namespace = "closing"
	k.Deployed(closing, gauge)
	k.Delete(closing)
	k.Patch(k.Namespace("expired"), `metadata: {annotations: {berth.dev/expires: "`+time.Now().Add(10*time.Second).UTC().Format(time.RFC3339)+`"}}`)
	k.Apply(`{apiVersion: berth.dev/v1alpha1, kind: NamespaceTemplate, metadata: {name: gauges}, spec: {targetNamespaces: [unaffected],
  objects: [{apiVersion: ` + deadGroup + `/v1, kind: Gauge, metadata: {name: load}}]}}`)
	waits := func(namespace string) OmegaMatcher {
		return row("ClusterUnreadable", "Namespace "+namespace, "Berth does not delete it .*"+deadGroup)
	}
	k.Eventually(func() string { return berth(k, "status").stdout }).WithPolling(time.Second).Should(waits("expired"))

	t.Run("status", func(t *testing.T) {
		k := k.For(t)
		k.Expect(table(k, 1, "status")).To(And(
			groupWarning, waits("closing"), row("unaffected", "Claimed"), row("secret/berth-system/pull", "pull"),
			row("expired", `\S+`, "It stays while its contents cannot be read"), ContainSubstring("cannot read the kind Gauge."+deadGroup),
		))
	})
	t.Run("plan", func(t *testing.T) {
		k := k.For(t)
		k.Expect(table(k, 0, "plan")).To(And(groupWarning, waits("closing"), waits("expired"), Not(row("delete namespace"))))
	})
	t.Run("doctor", func(t *testing.T) {
		k := k.For(t)
		k.Expect(table(k, 1, "doctor")).To(And(row("rbac", "OK"), row("apis", "Failed", "APIGroup "+deadGroup)))
		k.Expect(findings(k)).To(ContainElement(MatchRegexp("^namespaces: Namespace closing: .*" + deadGroup)))
	})
	t.Run("explain", func(t *testing.T) {
		k := k.For(t)
		for _, name := range []string{"closing", "open"} {
			k.Expect(table(k, 0, "explain", name)).To(And(
				groupWarning, row("What becomes of it cannot be told now: .*"+deadGroup), row("argocd/"+name, `\w+`, "<unknown>"),
			))
		}
		explanation, _ := ask[explain.Explanation](k, "explain", "unaffected")
		k.Expect(explanation.Outcome.OnDelete).To(Equal(inspect.OutcomeKept))
	})
	t.Run("leftovers", func(t *testing.T) {
		k := k.For(t)
		k.Expect(table(k, 0, "leftovers", "--match=left-over")).To(And(
			ContainSubstring("PersistentVolumeClaim data is marked to be kept"), row("Not seen: .*"+deadGroup),
		))
	})
}
