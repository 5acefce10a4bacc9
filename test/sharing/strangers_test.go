package sharing_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func TestASecretThatBerthDidNotMakeIsAConflictUntilItGoes(t *testing.T) {
	k := arrange(t, "conflict")
	k.Secret("conflict-src", "conflict", "token=one")
	foreign := k.Secret("conflict-b", "conflict", "token=theirs")
	sync := k.Sync("conflict", from("conflict"))
	k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)
	k.Expect(sync.Status.FailedNamespaces).To(Equal([]string{k.Qualified("conflict-b")}))
	k.Expect(sync.Status.Failures).To(ConsistOf(And(HaveField("Reason", "Conflict"), HaveField("Message", ContainSubstring("adoptExisting")))))
	k.AwaitEvent(sync, "Warning CopiesFailed", k.Qualified("conflict-b"))
	k.Expect(k.AwaitData("conflict-b", "conflict", "token=theirs").ResourceVersion).To(Equal(foreign.ResourceVersion))

	k.Delete(foreign)
	k.AwaitStatus(sync, "Synced", 2, 2, 0)
}

func TestAPreviewHearsWhyItLacksItsSecret(t *testing.T) {
	t.Parallel()
	k := withArgo(t)
	k.Namespace("lacking")
	k.Secret("lacking", "lacking", "token=theirs")
	source := k.Shared("lacking", "berth.dev/application-selector=lacking")
	k.AwaitEvent(k.App("lacking", kit.Labelled("lacking=yes")), "Warning NotSeeded", "secret/berth-system/lacking", "did not make it")
	k.AwaitEvent(source, "Warning CopiesFailed", "did not make it")
}

func TestAHandMadeCloneIsNoCopy(t *testing.T) {
	bothWays(t, "clone", func(k *kit.Kit, name string, _ *corev1.Secret, rule client.Object) {
		original := k.AwaitData(name+"-a", name, "token=one")
		clone := kit.SecretNamed(name+"-a", "clone")
		clone.Labels, clone.Annotations, clone.Data = original.Labels, original.Annotations, original.Data
		k.Create(clone)
		k.Delete(rule)
		k.AwaitGone(original)
		k.Expect(k.AwaitData(name+"-a", "clone", "token=one").ResourceVersion).To(Equal(clone.ResourceVersion))
	})
}

func TestACopyIsNeverASource(t *testing.T) {
	bothWaysAfter(t, arrangeOnHub, "chain", func(k *kit.Kit, name string, _ *corev1.Secret, _ client.Object) {
		sync := k.Sync(name+"-next", "targetSecretName: next, targetNamespaces: ["+name+"-b], sourceNamespace: "+name+"-a, sourceSecretName: "+name)
		k.Expect(k.AwaitStatus(sync, "SourceRefused", 1, 0, 0)).To(ContainSubstring("is a copy"))
		k.ExpectNoSecret(name+"-b", "next")
	})
}

func TestASourceIsNeverWrittenEvenByAdoption(t *testing.T) {
	k := arrangeOnHub(t, "sacred")
	k.Secret("sacred-src", "sacred", "token=one")
	source := k.Secret("sacred-b", "sacred", "token=source")
	k.AwaitStatus(k.Sync("sacred-other", "sourceNamespace: sacred-b, sourceSecretName: sacred, targetNamespaces: [nowhere]"), "Synced", 0, 0, 0)
	k.Expect(k.AwaitStatus(k.Sync("sacred", from("sacred")+", adoptExisting: true"), "CopiesFailed", 2, 1, 1)).To(ContainSubstring("source of another rule"))
	k.Expect(k.AwaitData("sacred-b", "sacred", "token=source").ResourceVersion).To(Equal(source.ResourceVersion))
}

func TestOfTwoRulesWithOneNameTheOlderWins(t *testing.T) {
	k := arrange(t, "rival")
	k.Secret("rival-src", "rival", "token=older")
	k.Secret("rival-src", "second", "token=younger")
	older := k.Sync("rival-1", from("rival"))
	younger := k.Sync("rival-2", to("rival")+", sourceNamespace: rival-src, sourceSecretName: second, targetSecretName: rival, adoptExisting: true")
	k.Expect(k.AwaitStatus(younger, "CopiesFailed", 2, 0, 2)).To(ContainSubstring("secretsync/rival-1"))
	k.AwaitStatus(older, "Synced", 2, 2, 0)
	before := k.AwaitData("rival-a", "rival", "token=older")

	k.Delete(older)
	k.AwaitStatus(younger, "Synced", 2, 2, 0)
	k.Expect(k.AwaitData("rival-a", "rival", "token=younger").UID).To(Equal(before.UID))
}

func TestAdoptionTakesASecretOverInPlace(t *testing.T) {
	k := arrange(t, "adopt")
	k.Secret("adopt-src", "adopt", "token=one")
	old := k.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: adopt, namespace: adopt-a, annotations: {reflector.v1.k8s.emberstack.com/reflects: adopt-src/adopt}}
stringData: {token: stale}`)
	k.AwaitStatus(k.Sync("adopt", from("adopt")+", adoptExisting: true"), "Synced", 2, 2, 0)
	secret := k.AwaitData("adopt-a", "adopt", "token=one")
	k.Expect(secret.UID).To(Equal(old.GetUID()))
	k.Expect(secret.Annotations).NotTo(HaveKey("reflector.v1.k8s.emberstack.com/reflects"))
}

const deckhouseStaysHome = "secret-copier's sources are copied only within their own cluster"

func TestSecretCopiersSourcesAndCopiesAreTakenOver(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo).HubOnly(deckhouseStaysHome)
	namespaces(k, "deck")
	k.Namespace("deck-foreign", "test=deck")
	labelled := func(namespace, name, annotations, token string) client.Object {
		return k.Apply(`{apiVersion: v1, kind: Secret, stringData: {token: ` + token + `}, metadata: {name: ` + name + `, namespace: ` + namespace +
			`, labels: {secret-copier.deckhouse.io/enabled: ""}, annotations: {` + annotations + `}}}`)
	}
	labelled("default", "everywhere", "", "one")
	source := labelled("default", "selected", "secret-copier.deckhouse.io/target-namespace-selector: test=deck", "one")
	old := labelled("deck-a", "selected", `secret-copier.deckhouse.io/created-at: "2026-01-01T00:00:00Z"`, "stale")
	k.Secret("deck-foreign", "selected", "token=theirs")

	without := k.Run()
	k.Settle(without)
	// Under -remote Berth stores the other cluster's state, and the key that seals its records.
	k.Expect(k.Writes()).NotTo(ContainElement(Not(Or(HaveSuffix("configmaps berth-system/berth-clusters"), HaveSuffix("secrets berth-system/berth-seals")))))
	k.Must(without.Stop())

	k.Run("--compat=deckhouse")
	k.AwaitData("deck-src", "everywhere", "token=one")
	k.AwaitData("deck-b", "selected", "token=one")
	k.Expect(k.AwaitData("deck-a", "selected", "token=one").UID).To(Equal(old.GetUID()))
	k.AwaitEvent(source, "Warning CopiesFailed", "deck-foreign")
	k.ExpectNoSecret("deck-src", "selected")
	k.ExpectData("deck-foreign", "selected", "token=theirs")
	k.Expect(slices.Contains(k.Writes(), "delete secrets deck-a/selected")).To(BeFalse())
}

func TestTheOlderRuleWinsWithinOneSecondAndAfterARestart(t *testing.T) {
	k := withOwnCluster(t, "tie")
	k.Secret("tie-src", "tie", "token=older")
	first := k.Run()
	older := k.Sync("tie", from("tie"))
	younger := k.Shared("tie", "berth.dev/namespace-selector=test=tie")
	k.AwaitEvent(younger, "Warning CopiesFailed", "secretsync/tie")
	k.AwaitStatus(older, "Synced", 2, 2, 0)
	k.Must(first.Stop())

	k.Settle(k.Run())
	k.ExpectData("tie-a", "tie", "token=older")
	k.Expect(k.Writes()).NotTo(ContainElement(HavePrefix("update secrets ")))
}
