package operation_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// createRules makes SecretSyncs rule-0 and so on. Each has a source of its own name in default, and one of the namespaces team-0 and so on.
func createRules(k *kit.Kit, rules, namespaces int) {
	k.T.Helper()
	for i := range namespaces {
		k.Namespace(fmt.Sprint("team-", i))
	}
	for i := range rules {
		name := fmt.Sprint("rule-", i)
		k.Secret("default", name, "token=one")
		k.Create(&v1alpha1.SecretSync{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.SecretSyncSpec{
			SourceNamespace: "default", SourceSecretName: name, TargetNamespaces: []string{fmt.Sprint("team-", i%namespaces)},
		}})
	}
}

func awaitCopies(k *kit.Kit, count int) {
	k.T.Helper()
	k.Eventually(func() []metav1.PartialObjectMetadata {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
		k.Must(k.Client.List(k.Ctx, list, client.MatchingLabels{"berth.dev/copy": "true"}))
		return list.Items
	}).Should(HaveLen(count))
}

func TestManyRulesShareTheirWatchesAndARotationPassesOverItsTargetsOnly(t *testing.T) {
	t.Parallel()
	const rules, namespaces = 100, 40
	k := kit.New(t, kit.NoArgo)
	createRules(k, rules, namespaces)
	proxy := k.Through()
	c := k.RunAs(proxy.Identity)
	awaitCopies(k, rules)
	k.Settle(c)
	// Five target names, the names of the rest, the sources' namespace, the copies, the share label and the cluster Secrets.
	k.Expect(proxy.OpenWatches("secrets")).To(Equal(10))

	passes := func() float64 { return k.Scrape(c).Sum("controller_runtime_reconcile_total", `controller="seeding"`) }
	before := passes()
	k.Secret("default", "unrelated", "token=one")
	k.Rotate(kit.SecretNamed("default", "rule-7"), "token=two")
	k.AwaitData("team-7", "rule-7", "token=two")
	k.Settle(c)
	k.Expect(passes()-before).To(BeElementOf(1.0, 2.0), "there is a second if the watch shows the write before its reply does")

	output, code := k.Command("status")
	k.Expect(code).To(BeZero(), output)
	k.Must(c.Stop())
	writes := len(k.Writes())
	k.Settle(k.Run())
	k.Expect(k.Writes()).To(HaveLen(writes))
}

func TestStrangersAreHandledAlikeForANameWithoutAWatchOfItsOwn(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	createRules(k, 5, 1)
	k.Run()
	awaitCopies(k, 5)
	k.Secret("default", "late", "token=one")
	for _, name := range []string{"conflict", "adopted", "token", "free"} {
		k.Namespace(name, "late=yes")
	}
	blocker := k.Secret("conflict", "late", "token=theirs")
	k.Secret("adopted", "late", "token=theirs")
	token := kit.SecretNamed("token", "late")
	token.Type, token.StringData = corev1.SecretTypeBootstrapToken, kit.Pairs("token=theirs")
	k.Create(token)

	sync := k.Sync("late", `sourceNamespace: default, sourceSecretName: late, targetNamespaceSelector: {matchLabels: {late: "yes"}}`)
	k.AwaitStatus(sync, "CopiesFailed", 4, 1, 3)
	k.Expect(k.Writes()).NotTo(ContainElement(MatchRegexp(`secrets (conflict|adopted|token)/`)), "a conflict is known without a write")
	k.Delete(blocker)
	k.AwaitData("conflict", "late", "token=one")

	k.Patch(sync, "spec: {adoptExisting: true}")
	k.Expect(k.AwaitStatus(sync, "CopiesFailed", 4, 3, 1)).To(ContainSubstring("never taken over"))
	k.ExpectData("adopted", "late", "token=one")
	k.ExpectData("token", "late", "token=theirs")
	output, _ := k.Command("explain", "token")
	k.Expect(output).To(ContainSubstring("never taken over"))

	k.Patch(sync, "spec: {adoptExisting: false}")
	k.AwaitStatus(sync, "CopiesFailed", 4, 3, 1)
	k.Patch(kit.SecretNamed("free", "late"), `{metadata: {labels: {berth.dev/copy: null}}, stringData: {token: edited}}`)
	k.Expect(k.AwaitData("free", "late", "token=one").Labels).To(HaveKey("berth.dev/copy"))
}

func TestATeardownReadsOnlyTheMetadataOfOtherApplications(t *testing.T) {
	t.Parallel()
	const applications, bytesEach = 30, 200 << 10
	k := kit.New(t, kit.Argo2)
	for i := range applications {
		app := k.App(fmt.Sprint("large-", i), kit.Unmanaged)
		k.Patch(app, fmt.Sprintf("spec: {source: {repoURL: none, helm: {values: %s}}}", strings.Repeat("x", bytesEach)))
	}
	proxy := k.Through()
	k.RunAs(proxy.Identity)
	k.Expect(proxy.ReplyBytes()).To(BeNumerically(">", applications*bytesEach))
	app := k.Preview("preview")

	before := proxy.ReplyBytes()
	k.Close(app)
	k.ExpectNoNamespace("preview")
	k.Expect(proxy.ReplyBytes()-before).To(BeNumerically("<", bytesEach), "less than one of them")
}

func TestLargeSecretsAreWrittenAndListedAFewAtATime(t *testing.T) {
	t.Parallel()
	const namespaces = 12
	k := kit.New(t, kit.NoArgo)
	for i := range namespaces {
		k.Namespace(fmt.Sprint("team-", i))
	}
	k.Secret("default", "large", "token="+strings.Repeat("x", 1000<<10))
	sync := k.Sync("large", `sourceNamespace: default, sourceSecretName: large, targetNamespaces: ["team-*"]`)
	proxy := k.Through()
	var arrived atomic.Int32
	proxy.SetFault(func(r *http.Request) testcluster.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/secrets") {
			arrived.Add(1)
			return testcluster.Hang
		}
		return testcluster.Pass
	})
	first := k.RunAs(proxy.Identity)
	k.AwaitEvent(k.Sync("later", "sourceNamespace: default, sourceSecretName: absent, targetNamespaces: [none]"), "Warning SourceMissing")
	k.Eventually(func() float64 {
		return k.Scrape(first).Sum("controller_runtime_active_workers", `controller="seeding"`)
	}).Should(BeEquivalentTo(namespaces))
	k.Eventually(arrived.Load).Should(BeEquivalentTo(3))
	k.Consistently(arrived.Load).Should(BeEquivalentTo(3), "3 MiB are in flight")
	first.Kill()

	second := k.Run()
	k.AwaitStatus(sync, "Synced", namespaces, namespaces, 0)
	k.Must(second.Stop())
	seen := len(k.Requests())
	k.Settle(k.Run())
	later := k.Requests()[seen:]
	k.Expect(slices.DeleteFunc(slices.Clone(later), func(r testcluster.Request) bool { return r.Resource != "secrets" || !r.IsWrite() })).To(BeEmpty())
	k.Expect(later).To(ContainElement(HaveField("URI", MatchRegexp(`continue=.*copy%3Dtrue&limit=2$`))), "a page has 2 MiB")
	status, _ := k.Command("status", "--ignore-deployment", "--argocd=false")
	k.Expect(status).To(MatchRegexp(`secretsync/large .*Synced`), "a command reads in pages too")
}

func TestACopyWithMoreMetadataThanBerthCachesKeepsItAndIsStillServed(t *testing.T) {
	t.Parallel()
	k := cluster(t)
	k.Namespace("padded")
	source := k.Shared("padded", "berth.dev/namespaces=padded")
	padding := strings.Repeat("x", 200<<10)
	k.Patch(k.AwaitData("padded", "padded", "token=one"), "metadata: {annotations: {example.com/padding: "+padding+"}}")

	k.Rotate(source, "token=two")
	k.Expect(k.AwaitData("padded", "padded", "token=two").Annotations["example.com/padding"]).To(HaveLen(len(padding)))
	k.Patch(source, "metadata: {annotations: {berth.dev/namespaces: elsewhere}}")
	k.AwaitGone(kit.SecretNamed("padded", "padded"))
}
