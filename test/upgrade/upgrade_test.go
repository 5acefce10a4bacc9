package upgrade_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

// testUpgrade follows "Upgrade" in docs/operations.md. Each subtest starts from what the one before has left.
func testUpgrade(t *testing.T, old, current version) {
	k := old.newCluster(t)
	step := func(name string, test func(k *kit.Kit)) {
		t.Run(name, func(t *testing.T) { test(k.For(t)) })
	}
	oldController := old.start(k, old.settings()...)
	s := makeState(k, old)
	k.Settle(oldController)
	oldMetrics, longDeadline := k.Scrape(oldController), k.Record("grace-long").DeleteAt()

	step("PlanListsOnlyTheDocumentedDifferences", func(k *kit.Kit) {
		k.Expect(plannedWrites(k, current, old.settings())).To(ConsistOf(old.planned))
	})

	// As in a rolling update, the new controller starts while the old one leads.
	oldLeader := leader(k)
	current.install(k)
	controller := current.start(k, append(old.settings(), "--settle=1s")...)
	k.Close(s.closing)
	shortDeadline := k.Record("grace-short").DeleteAt()
	k.Expect(leader(k)).To(Equal(oldLeader))
	versions, records, writesBefore, requestsBefore := resourceVersions(k), storedRecords(k), len(k.Writes()), len(k.Requests())
	k.Must(oldController.Stop())
	k.Expect(k.Live("grace-short")).To(BeTrue(), "the grace period ended before the upgrade")
	k.Settle(controller)
	k.Expect(leader(k)).NotTo(Equal(oldLeader))

	step("NoCopyAndNoServiceAccountIsWritten", func(k *kit.Kit) {
		writes := k.Writes()
		k.Expect(writes[:writesBefore]).To(ContainElements(HavePrefix("create secrets"), HavePrefix("patch serviceaccounts")))
		k.Expect(writes[writesBefore:]).To(HaveEach(Or(Not(MatchRegexp(`^\w+ (secrets|serviceaccounts) `)), Equal("create secrets berth-system/berth-seals"))))
		for _, r := range k.Requests()[requestsBefore:] {
			k.Expect(r.IsWrite() && r.Resource == "applications" && !r.WritesConditions()).To(BeFalse(), kit.Describe(r))
		}
		k.Expect(resourceVersions(k)).To(Equal(versions))
	})
	step("NoRecordIsWrittenOnlyToConvertIt", func(k *kit.Kit) {
		after := storedRecords(k)
		for namespace, text := range records {
			if namespace != "grace-short" && !slices.Contains(old.planned, "write record "+namespace) {
				k.Expect(after[namespace]).To(Equal(text), namespace)
			}
		}
	})
	if old.commit == firstRelease {
		step("AConfigMapThatHadTheLabelIsNowShared", func(k *kit.Kit) {
			const create = "create configmaps team/settings"
			k.Expect(k.Writes()[:writesBefore]).NotTo(ContainElement(create))
			k.Expect(k.Writes()[writesBefore:]).To(ContainElements(create, HavePrefix("create configmaps berth-system/")))
		})
	}
	step("AnAttachedSecretThatTheKubeletIgnoresIsNotReady", func(k *kit.Kit) {
		k.AwaitStatus(s.opaque, "InvalidContent", 1, 1, 0)
		k.Expect(k.PullSecrets("team", "default")).To(ConsistOf("registry", "opaque"))
	})
	step("FrozenCopiesStayThroughARotation", func(k *kit.Kit) {
		frozen := k.Data("frozen", "registry")
		k.Rotate(s.token, "token=two")
		k.Rotate(s.named, "token=two")
		k.Rotate(kit.SecretNamed("berth-system", "second"), dockerConfig("three.example.com"))
		for _, namespace := range []string{"plain", "generated", "shared"} {
			k.AwaitData(namespace, "token", "token=two")
			k.Eventually(k.Data).WithArguments(namespace, "registry").Should(ContainElement(ContainSubstring("three.example.com")))
		}
		k.AwaitData("team", "named", "token=two")
		k.Settle(controller)
		k.ExpectData("frozen", "token", "token=one")
		k.Expect(k.Data("frozen", "registry")).To(Equal(frozen))
		k.Expect(k.PullSecrets("frozen", "default")).To(ConsistOf("registry"))
	})
	step("TheRememberedKeepKeeps", func(k *kit.Kit) {
		k.Close(s.lastInShared)
		k.ExpectKept("shared")
		k.AwaitEvent(s.lastInShared, "Normal NamespaceKept", "argocd/shared-db")
		// The copies and the entry that the old release wrote count as Berth's own.
		k.AwaitGone(kit.SecretNamed("shared", "token"))
		k.Eventually(k.PullSecrets).WithArguments("shared", "default").Should(BeEmpty())
	})
	step("AStrayKeyKeeps", func(k *kit.Kit) {
		k.Close(s.stray)
		k.ExpectKept("stray")
		k.AwaitEvent(s.stray, "Normal NamespaceKept", "berth.dev/ondelete")
	})
	step("NamedTargetsAreRemembered", func(k *kit.Kit) {
		k.Patch(s.named, "metadata: {annotations: {berth.dev/namespaces: null}}")
		k.AwaitEvent(s.named, "Warning InvalidRule")
		k.ExpectNoSecret("plain", "named")
		k.ExpectData("team", "named", "token=two")
		k.Patch(s.named, "metadata: {annotations: {berth.dev/namespaces: team}}")
	})
	step("LiveClaimsAreTornDown", func(k *kit.Kit) {
		k.Delete(s.generated)
		k.Close(s.plain)
		k.AwaitGone(s.generated)
		k.ExpectNoNamespace("plain")
		k.ExpectNoNamespace("generated")
	})
	step("GracePeriodsEndWhenTheyWereDue", func(k *kit.Kit) {
		k.AwaitGone(kit.NamespaceNamed("grace-short"))
		k.Expect(k.Writes()[writesBefore:]).To(ContainElement("delete namespaces grace-short"))
		k.Expect(k.Times("delete namespaces grace-short")).To(HaveEach(BeTemporally(">=", shortDeadline)))
		k.ExpectKept("grace-long")
		k.Expect(k.Record("grace-long").DeleteAt()).To(BeTemporally("==", longDeadline))
	})
	step("MetricsStay", func(k *kit.Kit) { expectMetricsStay(k, oldMetrics, controller) })
	for _, scenario := range old.scenarios {
		step(scenario.name, func(k *kit.Kit) { s.checks[scenario.name](k, current, controller) })
	}

	step("TheOldReleaseKeepsANamespaceWithANewerRecord", func(k *kit.Kit) {
		app := k.Preview("newer")
		k.Must(controller.Stop())
		old.start(k)
		k.AwaitEvent(k.FetchNamespace(app.Name), "Warning RecordIgnored", "version 4")
		k.Close(app)
		k.ExpectKept(app.Name)
	})
}

// leader is the holder of Berth's Lease. With a second Lease, two releases would write at once.
func leader(k *kit.Kit) string {
	k.T.Helper()
	var leases coordinationv1.LeaseList
	k.Must(k.Client.List(k.Ctx, &leases, client.InNamespace("berth-system")))
	k.Expect(leases.Items).To(HaveLen(1))
	k.Expect(leases.Items[0].Spec.HolderIdentity).To(HaveValue(Not(BeEmpty())))
	return *leases.Items[0].Spec.HolderIdentity
}

// resourceVersions has every Secret and ServiceAccount, but for Berth's own keys and those that go with the short grace period.
func resourceVersions(k *kit.Kit) map[string]string {
	k.T.Helper()
	versions := map[string]string{}
	for _, kind := range []string{"Secret", "ServiceAccount"} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
		k.Must(k.Client.List(k.Ctx, list))
		for _, item := range list.Items {
			if item.Namespace != "grace-short" && item.Name != "berth-seals" {
				versions[strings.Join([]string{kind, item.Namespace, item.Name}, "/")] = item.ResourceVersion
			}
		}
	}
	return versions
}

// storedRecords has the text of each Namespace's record.
func storedRecords(k *kit.Kit) map[string]string {
	k.T.Helper()
	var namespaces corev1.NamespaceList
	k.Must(k.Client.List(k.Ctx, &namespaces))
	records := map[string]string{}
	for _, ns := range namespaces.Items {
		records[ns.Name] = ns.Annotations["berth.dev/record"]
	}
	return records
}

// plannedWrites are those of `berth plan`, each as "ACTION NAME".
func plannedWrites(k *kit.Kit, v version, settings []string) []string {
	k.T.Helper()
	var plan struct {
		Writes []struct {
			Action string
			Object struct{ Name string }
		}
	}
	k.Must(json.Unmarshal(v.report(k, append([]string{"plan"}, settings...)...), &plan))
	var writes []string
	for _, write := range plan.Writes {
		writes = append(writes, write.Action+" "+write.Object.Name)
	}
	return writes
}
