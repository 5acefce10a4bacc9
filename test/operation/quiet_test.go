package operation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestASettledClusterGetsNoWrites(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	first := k.Run()
	k.Apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '{"auths": {}}'},
metadata: {name: pull, namespace: berth-system, labels: {berth.dev/share: "true"}, annotations: {berth.dev/image-pull-secret-service-accounts: default}}}`)
	k.Secret("default", "cert", "crt=c")
	sync := k.Sync("cert", "sourceNamespace: default, sourceSecretName: cert, targetApplications: {projects: ['*']}, targetLabels: {a: b}, deletionPolicy: Retain")
	plain := k.Preview("plain", kit.Finalized("resources-finalizer.argocd.argoproj.io"))
	k.Preview("generated", kit.Unmanaged, kit.OwnedBy(k.Set("set", `metadata: {labels: {berth.dev/managed: "true"}, annotations: {berth.dev/grace-period: 1h}}`)))
	k.Close(k.Preview("kept", kit.Annotated("berth.dev/on-delete=keep")))
	k.Close(k.Preview("pending", kit.Annotated("berth.dev/grace-period=1d")))
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
	k.Settle(first)
	writes := len(k.Writes())

	t.Run("from Argo CD's status writes, which cause no pass either", func(t *testing.T) {
		k := k.For(t)
		passes := k.Scrape(first).Sum("controller_runtime_reconcile_total")
		for i := range 20 {
			k.Patch(plain, fmt.Sprintf(`{metadata: {annotations: {argocd.argoproj.io/refresh: "%[1]d"}}, operation: {sync: {revision: "%[1]d"}},
status: {reconciledAt: "2026-01-01T00:00:%02[1]dZ", resources: [{kind: Deployment, name: web-%[1]d}]}}`, i))
		}
		k.Settle(first)
		k.Expect(k.Scrape(first).Sum("controller_runtime_reconcile_total")).To(Equal(passes))
		k.Expect(k.Writes()[writes:]).To(BeEmpty())
	})
	k.Must(first.Stop())

	t.Run("after a restart", func(t *testing.T) {
		k := k.For(t)
		second := k.Run()
		k.Settle(second)
		k.Expect(k.Scrape(second).Sum("berth_copies", `state="synced"`)).To(BeEquivalentTo(4))
		k.Expect(k.Writes()[writes:]).To(BeEmpty())
	})

	t.Run("from a resync", func(t *testing.T) {
		k := k.For(t)
		third := k.Run("--resync=1s")
		k.Eventually(func() float64 { return k.Scrape(third).Sum("berth_sync_total") }).Should(BeNumerically(">", 40))
		k.Expect(k.Writes()[writes:]).To(BeEmpty())
	})
}

func TestAStandingWarningIsRepeatedOnceAfterARestart(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.Argo2)
	app := k.App("refused", kit.Into("default"))
	sync := k.Sync("missing", "sourceNamespace: default, sourceSecretName: absent, targetNamespaces: [kube-public]")
	for restarts := range 2 {
		c := k.Run("--resync=1s")
		k.AwaitStatus(sync, "SourceMissing", 1, 0, 0)
		k.Eventually(k.Events).WithArguments(app).Should(HaveLen(restarts + 1))
		k.Eventually(k.Events).WithArguments(sync).Should(HaveLen(restarts + 1))
		k.Eventually(k.Conditions).WithArguments(app).Should(HaveKey("BerthWarning"))
		reconciles := func() float64 { return k.Scrape(c).Sum("berth_sync_total") }
		k.Eventually(reconciles).Should(BeNumerically(">", 0))
		k.Eventually(reconciles).Should(BeNumerically(">", reconciles()+24))
		k.Must(c.Stop())
		k.Expect(k.Events(app)).To(HaveLen(restarts + 1))
		k.Expect(k.Events(sync)).To(HaveLen(restarts + 1))
	}
	k.Expect(slices.DeleteFunc(k.Writes(), func(w string) bool { return strings.HasPrefix(w, "create events") })).
		To(ConsistOf("update secretsyncs/status missing", "patch applications argocd/refused"), "the status and the condition are each written once")
}

func TestAFanOutCostsOneRequestForEachCopy(t *testing.T) {
	t.Parallel()
	const namespaces = 200
	k := kit.New(t, kit.NoArgo)
	for i := range namespaces {
		k.Namespace(fmt.Sprint("team-", i))
	}
	source := k.Secret("default", "pull", "token=one")
	c := k.Run()
	k.Settle(c)
	seen := len(k.Requests())
	tally := func() map[string]int {
		k.Settle(c)
		requests, counts := k.Requests(), map[string]int{}
		for _, r := range requests[seen:] {
			if r.Verb != "watch" {
				counts[r.Verb+" "+r.Resource]++
			}
		}
		seen = len(requests)
		return counts
	}

	k.Sync("pull", `sourceNamespace: default, sourceSecretName: pull, targetNamespaces: ["team-*"]`)
	k.Expect(tally()).To(Equal(map[string]int{"list secrets": 2, "create secrets": namespaces, "update secretsyncs": 1, "create events": 1}))
	k.Rotate(source, "token=two")
	k.Expect(tally()).To(Equal(map[string]int{"update secrets": namespaces, "update secretsyncs": 1, "create events": 1}))

	k.Must(c.Stop())
	broad := slices.DeleteFunc(k.Requests(), func(r testcluster.Request) bool {
		return r.Resource != "secrets" || r.IsWrite() || strings.Contains(r.URI, "labelSelector=") || strings.Contains(r.URI, "fieldSelector=")
	})
	k.Expect(broad).To(BeEmpty(), "unrelated Secrets are never listed or watched")
}
