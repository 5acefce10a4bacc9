package sharing_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/test/kit"
)

// Each test here has to act within rule.RecreationPeriod. None is parallel, since the load of the parallel tests can use that up.

// recreate makes a deleted source again, with token=two.
func recreate(k *kit.Kit, source *corev1.Secret, labels map[string]string) *corev1.Secret {
	k.T.Helper()
	again := kit.SecretNamed(source.Namespace, source.Name)
	again.Labels, again.Annotations, again.StringData = labels, source.Annotations, kit.Pairs("token=two")
	k.Create(again)
	return again
}

// awaitOneCopyInMetric waits until berth_copies counts one copy of a rule in a state.
func awaitOneCopyInMetric(k *kit.Kit, c *kit.Controller, id, state string) {
	k.T.Helper()
	k.Eventually(func() float64 { return k.Scrape(c).Sum("berth_copies", `rule="`+id+`"`, `state="`+state+`"`) }).
		Should(BeEquivalentTo(1), "%s copies of %s", state, id)
}

func TestDeleteThenCreateThenLabelLeavesNoGap(t *testing.T) {
	k := selectorMode(t)
	namespaces(k, "gap")
	source := k.Shared("gap", "berth.dev/namespaces=gap-a", "berth.dev/image-pull-secret-service-accounts=default")
	before, standard := k.AwaitData("gap-a", "gap", "token=one"), account("gap-a", "default")
	awaitPullSecrets(k, standard, "gap")
	version := standard.ResourceVersion

	k.Delete(source)
	again := recreate(k, source, nil)
	awaitOneCopyInMetric(k, k.Controller, "secret/berth-system/gap", "held")
	k.Patch(again, `metadata: {labels: {berth.dev/share: "true"}}`)

	k.Expect(k.AwaitData("gap-a", "gap", "token=two").UID).To(Equal(before.UID))
	k.Exists(standard)
	k.Expect(standard.ResourceVersion).To(Equal(version))
}

func TestOnlyADeletionDelaysTheRemovalOfCopies(t *testing.T) {
	k := selectorMode(t)
	namespaces(k, "delay")
	sources, copies := map[string]*corev1.Secret{}, map[string]*corev1.Secret{}
	for _, name := range []string{"delay-deleted", "delay-unlabelled", "delay-false"} {
		sources[name] = k.Shared(name, "berth.dev/namespaces=delay-a")
		copies[name] = k.AwaitData("delay-a", name, "token=one")
	}

	started := time.Now()
	k.Delete(sources["delay-deleted"])
	k.Patch(sources["delay-unlabelled"], "metadata: {labels: {berth.dev/share: null}}")
	k.Patch(sources["delay-false"], `metadata: {labels: {berth.dev/share: "false"}}`)
	k.AwaitGone(copies["delay-unlabelled"])
	k.AwaitGone(copies["delay-false"])
	k.Expect(time.Since(started)).To(BeNumerically("<", rule.RecreationPeriod))
	k.AwaitGone(copies["delay-deleted"])
	k.Expect(time.Since(started)).To(BeNumerically(">=", rule.RecreationPeriod))
}

func TestARecreatedSourceKeepsItsCopiesAndPrecedenceOverRestarts(t *testing.T) {
	k := kit.New(t, kit.NoArgo)
	namespaces(k, "again")
	const flag = "--compat=deckhouse"
	older := k.Shared("older", "berth.dev/namespaces=again-a", "berth.dev/target-name=again")
	// This one has no entry in the stored history, so only its copies tell of it.
	deckhouse := kit.SecretNamed("default", "deckhouse")
	deckhouse.Labels, deckhouse.StringData = kit.Pairs("secret-copier.deckhouse.io/enabled="), kit.Pairs("token=one")
	hub := k.HubOnly(deckhouseStaysHome)
	hub.Create(deckhouse)
	first := k.Run(flag)
	copies := []*corev1.Secret{k.AwaitData("again-a", "again", "token=one"), hub.AwaitData("again-src", "deckhouse", "token=one")}
	k.Settle(first)
	k.Secret("again-src", "again", "token=rival")
	rival := k.Sync("again", from("again"))
	k.AwaitStatus(rival, "CopiesFailed", 2, 1, 1)

	k.Delete(older)
	hub.Delete(deckhouse)
	awaitOneCopyInMetric(k, first, "secret/berth-system/older", "held")
	k.Must(first.Stop())
	second := k.Run(flag)
	awaitOneCopyInMetric(k, second, "secretsync/again", "failed")
	recreate(k, older, older.Labels)
	recreate(hub, deckhouse, deckhouse.Labels)
	for _, before := range copies {
		k.Expect(k.AwaitData(before.Namespace, before.Name, "token=two").UID).To(Equal(before.UID))
	}

	k.Must(second.Stop())
	awaitOneCopyInMetric(k, k.Run(flag), "secretsync/again", "failed")
	k.ExpectData("again-a", "again", "token=two")
	k.Expect(k.Writes()).NotTo(ContainElement(HavePrefix("delete secrets")))
}
