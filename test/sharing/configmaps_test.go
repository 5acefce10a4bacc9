package sharing_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func configMapNamed(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func createConfigMap(k *kit.Kit, namespace, name string, entries ...string) *corev1.ConfigMap {
	k.T.Helper()
	configMap := configMapNamed(namespace, name)
	configMap.Data = kit.Pairs(entries...)
	k.Create(configMap)
	return configMap
}

// shareConfigMap creates a labelled ConfigMap in berth-system, which holds level=one.
func shareConfigMap(k *kit.Kit, name string, annotations ...string) *corev1.ConfigMap {
	k.T.Helper()
	configMap := configMapNamed("berth-system", name)
	configMap.Labels, configMap.Annotations, configMap.Data = kit.Pairs("berth.dev/share=true"), k.RuleAnnotations(annotations...), kit.Pairs("level=one")
	k.Create(configMap)
	return configMap
}

// awaitConfigMap waits until a ConfigMap's data is exactly these entries, and returns it.
func awaitConfigMap(k *kit.Kit, namespace, name string, entries ...string) (configMap *corev1.ConfigMap) {
	k.T.Helper()
	k.Eventually(func() map[string]string {
		configMap = configMapNamed(namespace, name)
		k.Exists(configMap)
		return configMap.Data
	}).Should(Equal(kit.Pairs(entries...)), "ConfigMap %s/%s", namespace, name)
	return configMap
}

func expectSameConfigMap(k *kit.Kit, configMap *corev1.ConfigMap) {
	k.T.Helper()
	now := configMapNamed(configMap.Namespace, configMap.Name)
	k.Exists(now)
	k.Expect(now.ResourceVersion).To(Equal(configMap.ResourceVersion), "ConfigMap %s", client.ObjectKeyFromObject(configMap))
}

// fromConfigMap is the part of a spec that makes ConfigMaps of one name from one source.
func fromConfigMap(namespace, name, target string) string {
	return fmt.Sprintf("targetKind: ConfigMap, targetSecretName: %s, sources: [{configMap: {namespace: %s, name: %s}}], ", target, namespace, name)
}

// configMapBothWays is bothWays for the ConfigMap NAME, with level=one.
func configMapBothWays(t *testing.T, stem string, test func(k *kit.Kit, name string, source *corev1.ConfigMap, rule client.Object)) {
	t.Helper()
	t.Parallel()
	for _, way := range []string{"sync", "label"} {
		t.Run(way, func(t *testing.T) {
			name := stem + "-" + way
			k := arrange(t, name)
			var source *corev1.ConfigMap
			var rule client.Object
			if way == "sync" {
				source, rule = createConfigMap(k, name+"-src", name, "level=one"), k.Sync(name, fromConfigMap(name+"-src", name, name)+to(name))
			} else {
				source = shareConfigMap(k, name, "berth.dev/namespace-selector=test="+name)
				rule = source
			}
			awaitConfigMap(k, name+"-a", name, "level=one")
			awaitConfigMap(k, name+"-b", name, "level=one")
			test(k, name, source, rule)
		})
	}
}

func TestAConfigMapCopyEqualsItsSource(t *testing.T) {
	configMapBothWays(t, "cm-equal", func(k *kit.Kit, name string, source *corev1.ConfigMap, rule client.Object) {
		k.AwaitEvent(rule, "Normal Synced")
		k.Patch(source, "{metadata: {labels: {private: x}, annotations: {private: x}}, data: {level: null, more: two}, binaryData: {bytes: /wA=}}")
		copied := awaitConfigMap(k, name+"-a", name, "more=two")
		k.Expect(copied.BinaryData).To(Equal(map[string][]byte{"bytes": {0xff, 0}}))
		k.Expect(copied.Labels).To(And(HaveKey("berth.dev/copy"), Not(HaveKey("private")), Not(HaveKey("berth.dev/share"))))
		k.Expect(copied.Annotations).To(And(HaveKeyWithValue("berth.dev/location", HavePrefix(name+"-a/"+name)), Not(HaveKey("private"))))
		k.Expect(copied.OwnerReferences).To(ConsistOf(HaveField("UID", k.FetchNamespace(name+"-a").UID)))

		k.Patch(copied, "{metadata: {labels: {theirs: x}, annotations: {theirs: x}}, data: {more: edited, added: x}}")
		copied = awaitConfigMap(k, name+"-a", name, "more=two")
		k.Expect(copied.ObjectMeta).To(And(HaveField("Labels", HaveKey("theirs")), HaveField("Annotations", HaveKey("theirs"))))
		k.Delete(copied)
		awaitConfigMap(k, name+"-a", name, "more=two")

		// The same bytes move from one field to the other.
		k.Patch(source, "{data: {more: null, level: three}, binaryData: {more: dHdv}}")
		k.Expect(awaitConfigMap(k, name+"-a", name, "level=three").BinaryData).To(HaveKeyWithValue("more", []byte("two")))
		k.Patch(source, "{data: {more: two}, binaryData: {more: null}}")
		awaitConfigMap(k, name+"-a", name, "level=three", "more=two")
	})
}

func TestAnImmutableConfigMapCopyIsReplacedUnlessThatIsRefused(t *testing.T) {
	configMapBothWays(t, "cm-sealed", func(k *kit.Kit, name string, source *corev1.ConfigMap, rule client.Object) {
		replaced, left := configMapNamed(name+"-a", name), configMapNamed(name+"-b", name)
		k.Patch(replaced, "immutable: true")
		k.Patch(left, "immutable: true")
		k.Deny(name, "CREATE", "configmaps", "request.namespace == '"+name+"-b'", "'no'")
		k.Eventually(func() error { return k.Client.Create(k.Ctx, configMapNamed(name+"-b", "probe"), client.DryRunAll) }).ShouldNot(Succeed())

		k.Patch(source, "data: {level: two}")
		k.Expect(awaitConfigMap(k, name+"-a", name, "level=two").UID).NotTo(Equal(replaced.UID))
		k.AwaitEvent(rule, "Warning CopiesFailed", name+"-b", "ValidatingAdmissionPolicy")
		expectSameConfigMap(k, left)
	})
}

func TestAConfigMapCopyGoesWithItsMatchItsNameAndItsRuleButACloneStays(t *testing.T) {
	configMapBothWays(t, "cm-gone", func(k *kit.Kit, name string, source *corev1.ConfigMap, rule client.Object) {
		original := awaitConfigMap(k, name+"-a", name, "level=one")
		clone := configMapNamed(name+"-a", "clone")
		clone.Labels, clone.Annotations, clone.Data = original.Labels, original.Annotations, original.Data
		k.Create(clone)
		k.Patch(kit.NamespaceNamed(name+"-b"), "metadata: {labels: {test: null}}")
		k.AwaitGone(configMapNamed(name+"-b", name))

		if rule == source {
			k.Patch(rule, "metadata: {annotations: {berth.dev/target-name: renamed}}")
		} else {
			k.Patch(rule, "spec: {targetSecretName: renamed}")
		}
		k.AwaitGone(original)
		renamed := configMapNamed(name+"-a", "renamed")
		k.Expect(k.Exists(renamed)).To(BeTrue())
		k.Delete(rule)
		k.AwaitGone(renamed)
		expectSameConfigMap(k, clone)
	})
}

func TestOfTwoRulesForOneConfigMapTheOlderWins(t *testing.T) {
	configMapBothWays(t, "cm-rival", func(k *kit.Kit, name string, _ *corev1.ConfigMap, _ client.Object) {
		createConfigMap(k, name+"-src", "younger", "level=other")
		younger := k.Sync(name+"-younger", fromConfigMap(name+"-src", "younger", name)+to(name))
		k.Expect(k.AwaitStatus(younger, "CopiesFailed", 2, 0, 2)).To(ContainSubstring("older rule"))
		awaitConfigMap(k, name+"-a", name, "level=one")
	})
}

func TestAStrangersConfigMapIsAConflictUntilItIsAdopted(t *testing.T) {
	const name = "cm-stranger"
	k := arrange(t, name)
	createConfigMap(k, name+"-src", name, "level=one")
	theirs := createConfigMap(k, name+"-a", name, "level=theirs")
	sync := k.Sync(name, fromConfigMap(name+"-src", name, name)+to(name))
	k.AwaitStatus(sync, "CopiesFailed", 2, 1, 1)
	k.Expect(sync.Status.Failures).To(ConsistOf(HaveField("Reason", "Conflict")))
	expectSameConfigMap(k, theirs)

	k.Patch(sync, "spec: {adoptExisting: true}")
	k.Expect(awaitConfigMap(k, name+"-a", name, "level=one").UID).To(Equal(theirs.UID))
}

func TestASourceConfigMapIsNeverWrittenAndACopyIsNeverASource(t *testing.T) {
	const name = "cm-source"
	k := arrangeOnHub(t, name)
	createConfigMap(k, name+"-src", name, "level=one")
	source := createConfigMap(k, name+"-b", name, "level=source")
	k.AwaitStatus(k.Sync(name+"-reader", fromConfigMap(name+"-b", name, "read")+"targetNamespaces: ["+name+"-src]"), "Synced", 1, 1, 0)
	adopting := k.Sync(name, fromConfigMap(name+"-src", name, name)+"adoptExisting: true, "+to(name))
	k.Expect(k.AwaitStatus(adopting, "CopiesFailed", 2, 1, 1)).To(ContainSubstring("source of another rule"))
	expectSameConfigMap(k, source)

	chained := k.Sync(name+"-next", fromConfigMap(name+"-a", name, "next")+"targetNamespaces: ["+name+"-b]")
	k.Expect(k.AwaitStatus(chained, "SourceRefused", 1, 0, 0)).To(ContainSubstring("is a copy"))
}

func TestASecretAndAConfigMapOfOneNameDoNotCollide(t *testing.T) {
	bothWays(t, "namesake", func(k *kit.Kit, name string, _ *corev1.Secret, rule client.Object) {
		shareConfigMap(k, name, "berth.dev/namespace-selector=test="+name)
		copied := awaitConfigMap(k, name+"-a", name, "level=one")
		k.Expect(copied.Annotations).To(HaveKeyWithValue("berth.dev/rule", "configmap/berth-system/"+name))
		k.ExpectData(name+"-a", name, "token=one")
		k.Delete(rule)
		k.AwaitGone(kit.SecretNamed(name+"-a", name))
		expectSameConfigMap(k, copied)
	})
}

func TestAConfigMapTakesOnlyTheNamedKeysOfASecret(t *testing.T) {
	const name = "cm-items"
	k := arrange(t, name)
	k.Secret(name+"-src", "tls", "ca.crt=public", "tls.key=private")
	sync := k.Sync(name, "targetKind: ConfigMap, targetSecretName: ca, sources: [{secret: {namespace: cm-items-src, name: tls, items: [{key: ca.crt}]}}], "+to(name))
	k.Expect(awaitConfigMap(k, name+"-a", "ca", "ca.crt=public").BinaryData).To(BeEmpty())
	k.AwaitStatus(sync, "Synced", 2, 2, 0)

	for patch, refusal := range map[string]string{
		`{"spec":{"sources":[{"secret":{"namespace":"cm-items-src","name":"tls"}}]}}`: "only the keys that its items name",
		`{"spec":{"targetType":"kubernetes.io/tls"}}`:                                 "only for Secrets",
		`{"spec":{"imagePullSecretServiceAccounts":["default"]}}`:                     "only for Secrets",
	} {
		k.Expect(k.Client.Patch(k.Ctx, sync, client.RawPatch(client.Merge.Type(), []byte(patch)))).To(MatchError(ContainSubstring(refusal)))
	}
}

func TestAConfigMapCopyIsCaughtUpWithAfterADowntime(t *testing.T) {
	const name = "cm-down"
	k := withOwnCluster(t, name)
	source := shareConfigMap(k, name, "berth.dev/namespace-selector=test="+name)
	first := k.Run()
	backup, unmatched := awaitConfigMap(k, name+"-a", name, "level=one"), awaitConfigMap(k, name+"-b", name, "level=one")
	k.Must(first.Stop())

	k.Delete(backup)
	backup.UID, backup.ResourceVersion = "", ""
	k.Create(backup)
	k.Patch(source, "data: {level: two}")
	k.Patch(kit.NamespaceNamed(name+"-b"), "metadata: {labels: {test: null}}")
	k.Run()
	k.Expect(awaitConfigMap(k, name+"-a", name, "level=two").UID).To(Equal(backup.UID))
	k.AwaitGone(unmatched)
}

func TestAProjectMustPermitTheConfigMapKind(t *testing.T) {
	t.Parallel()
	const name = "cm-project"
	k := withArgo(t)
	project := k.Project(name, `namespaceResourceBlacklist: [{group: "", kind: ConfigMap}]`)
	shareConfigMap(k, name, "berth.dev/projects="+name)
	k.Shared(name, "berth.dev/projects="+name)
	k.AwaitEvent(k.Preview(name, kit.InProject(name)), "Warning NotSeeded", "does not permit the ConfigMap kind")
	k.AwaitData(name, name, "token=one")
	k.Expect(k.Exists(configMapNamed(name, name))).To(BeFalse())

	k.Patch(project, `spec: {namespaceResourceBlacklist: [{group: "", kind: Secret}]}`)
	awaitConfigMap(k, name, name, "level=one")
	k.AwaitGone(kit.SecretNamed(name, name))
}

func TestAConfigMapCopyGoesOrIsFrozenAtTheEndOfAClaim(t *testing.T) {
	t.Parallel()
	const selected, cascade = "cm-claim=yes", "resources-finalizer.argocd.argoproj.io"
	k := withArgo(t)
	source := shareConfigMap(k, "cm-claim", "berth.dev/application-selector="+selected)
	k.Preview("cm-open", kit.Labelled(selected))
	deleted, kept := k.Preview("cm-deleted", kit.Labelled(selected)), k.Preview("cm-kept", kit.Labelled(selected), kit.Annotated("berth.dev/on-delete=keep"))
	outlived := k.Preview("cm-frozen", kit.Labelled(selected), kit.Finalized(cascade))
	awaitConfigMap(k, "cm-deleted", source.Name, "level=one")
	removed, frozen := awaitConfigMap(k, "cm-kept", source.Name, "level=one"), awaitConfigMap(k, "cm-frozen", source.Name, "level=one")

	k.Close(deleted)
	k.ExpectNoNamespace("cm-deleted")
	k.Close(kept)
	k.AwaitGone(removed)
	k.ExpectKept("cm-kept")

	// What the Application deployed survives it, and may still need the copy.
	k.Deployed(outlived, k.ConfigMap("cm-frozen", "state", ""))
	k.Delete(outlived)
	k.Strip(outlived, cascade)
	k.AwaitGone(outlived)
	k.Patch(source, "data: {level: two}")
	awaitConfigMap(k, "cm-open", source.Name, "level=two")
	k.Expect(k.Record("cm-frozen").Frozen).To(ContainElement("ConfigMap/" + source.Name))
	expectSameConfigMap(k, frozen)

	k.Preview("cm-frozen", kit.Labelled(selected))
	awaitConfigMap(k, "cm-frozen", source.Name, "level=two")
}
