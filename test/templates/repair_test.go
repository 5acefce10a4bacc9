package templates_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/berth-dev/berth/test/kit"
)

func TestEditsAdditionsAndDeletionsAreRepaired(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ object, edit, addition string }{
		"quota":    {quota, `spec: {hard: {pods: "99"}}`, `spec: {hard: {services: "1"}}`},
		"limits":   {limits, `spec: {limits: [{type: Container, max: {cpu: "9"}}]}`, `spec: {limits: [{type: Container, max: {cpu: "2", memory: 1Gi}}]}`},
		"policy":   {policy, `spec: {policyTypes: [Egress]}`, `spec: {ingress: [{}]}`},
		"settings": {settings, `data: {level: debug}`, `{data: {more: x}, immutable: true}`},
		"binding":  {binding, `subjects: [{kind: Group, name: others}]`, `subjects: [{kind: Group, name: developers}, {kind: User, name: guest}]`},
		"account":  {account, `automountServiceAccountToken: true`, `automountServiceAccountToken: null`},
	} {
		t.Run(name, func(t *testing.T) {
			name := "repair-" + name
			k := arrange(t, name)
			template(k, name, labelled(name), c.object)
			object := awaitObjects(k, name, c.object)[0]
			content := contentOf(k, object)
			k.Expect(object.GetLabels()).To(HaveKeyWithValue("berth.dev/copy", "true"))
			k.Expect(object.GetAnnotations()).To(HaveKeyWithValue("berth.dev/rule", "namespacetemplate/"+name))
			k.Expect(object.GetOwnerReferences()).To(ConsistOf(HaveField("UID", k.FetchNamespace(name).UID)))

			k.Patch(object, "metadata: {labels: {theirs: stays}}")
			k.Patch(object, c.edit)
			awaitContent(k, object, content)
			k.Patch(object, c.addition)
			awaitContent(k, object, content)
			k.Expect(object.GetLabels()).To(HaveKey("theirs"))
			k.Delete(object)
			awaitContent(k, object, content)
		})
	}
}

func TestAServiceAccountKeepsWhatOthersAddAndLosesADroppedField(t *testing.T) {
	const name = "account"
	k := arrange(t, name)
	const listing = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: main, labels: {tier: web}, annotations: {note: one}},
		automountServiceAccountToken: false, imagePullSecrets: [{name: listed}]}`
	template(k, name, labelled(name), listing)
	object := awaitObjects(k, name, listing)[0]
	k.Expect(object.GetLabels()).To(HaveKeyWithValue("tier", "web"))
	k.Shared(name, "berth.dev/namespaces="+name, "berth.dev/image-pull-secret-service-accounts=main")
	k.Eventually(k.PullSecrets).WithArguments(name, "main").Should(ConsistOf("listed", name))
	k.Patch(object, "secrets: [{name: theirs}]")

	awaitStatus(k, template(k, name, labelled(name), `{apiVersion: v1, kind: ServiceAccount, metadata: {name: main}}`), "Synced", 1, 0)
	awaitContent(k, object, "{secrets: [{name: theirs}], imagePullSecrets: [{name: account}]}")
	k.Expect(object.GetLabels()).NotTo(HaveKey("tier"))
	k.Expect(object.GetAnnotations()).NotTo(HaveKey("note"))
}

func TestAnImmutableFieldMeansAReplacement(t *testing.T) {
	const name = "immutable"
	k := arrange(t, name)
	const sealed = `{apiVersion: v1, kind: ConfigMap, metadata: {name: main}, immutable: true, data: {level: info}}`
	template(k, name, labelled(name), binding, sealed, quota)
	old := awaitObjects(k, name, binding, sealed, quota)

	changed := []string{
		strings.Replace(binding, "view", "edit", 1), strings.Replace(sealed, "info", "debug", 1), strings.Replace(quota, "hard:", "scopes: [BestEffort], hard:", 1),
	}
	awaitStatus(k, template(k, name, labelled(name), changed...), "Synced", 1, 0)
	awaitAllGone(k, old...)
	for i, object := range awaitObjects(k, name, changed...) {
		k.Expect(contentOf(k, object)).To(ContainSubstring([]string{`"edit"`, `"debug"},"immutable":true`, "BestEffort"}[i]))
	}
}

func TestAMarkedObjectIsNeitherReplacedNorRemoved(t *testing.T) {
	const name = "marked"
	k := arrange(t, name)
	// The note makes the object too large to be cached whole.
	large := strings.Replace(binding, "name: main", "name: main, annotations: {helm.sh/resource-policy: keep, note: "+strings.Repeat("x", 5000)+"}", 1)
	template(k, name, labelled(name), large)
	object := awaitObjects(k, name, large)[0]

	changed := template(k, name, labelled(name), strings.Replace(large, "view", "edit", 1))
	k.Expect(awaitFailure(k, changed, "InvalidObject")).To(MatchRegexp("marked helm.sh/resource-policy: keep.*roleRef"))
	k.Delete(changed)
	k.AwaitEvent(k.FetchNamespace(name), "Warning ObjectKept", "RoleBinding main")
	expectUnchanged(k, object)
	k.Patch(object, "metadata: {annotations: {helm.sh/resource-policy: null}}")
	k.AwaitGone(object)
}

func TestAStrangersObjectIsAConflictUntilItIsAdopted(t *testing.T) {
	const name = "stranger"
	k := arrange(t, name)
	theirs := in(k, name, strings.Replace(policy, "podSelector: {}", "podSelector: {}, ingress: [{}]", 1))
	k.Create(theirs)
	conflicting := template(k, name, labelled(name), policy, limits)
	k.Expect(awaitFailure(k, conflicting, "Conflict")).To(And(ContainSubstring("NetworkPolicy main"), ContainSubstring("adoptExisting")))
	k.AwaitEvent(conflicting, "Warning CopiesFailed", name)
	awaitObjects(k, name, limits)
	expectUnchanged(k, theirs)

	uid := theirs.GetUID()
	awaitStatus(k, template(k, name, labelled(name)+", adoptExisting: true", policy, limits), "Synced", 1, 0)
	awaitContent(k, theirs, "spec: {podSelector: {}, policyTypes: [Ingress]}")
	k.Expect(theirs.GetUID()).To(Equal(uid))
}

func TestBerthYieldsToAnObjectThatArgoCDHasApplied(t *testing.T) {
	const name = "yield"
	k := arrange(t, name)
	yielding := template(k, name, labelled(name)+", adoptExisting: true", quota)
	object := awaitObjects(k, name, quota)[0]
	deployed := in(k, name, strings.Replace(quota, "10", "50", 1))
	deployed.SetLabels(object.GetLabels())
	annotations := object.GetAnnotations()
	annotations["argocd.argoproj.io/tracking-id"] = "web:/ResourceQuota:yield/main"
	deployed.SetAnnotations(annotations)
	k.Must(k.Client.Update(k.Ctx, deployed, kit.ArgoCDManager))

	k.Expect(awaitFailure(k, yielding, "Conflict")).To(ContainSubstring("Argo CD deploys ResourceQuota main"))
	k.Delete(yielding)
	awaitPass(k, name)
	expectUnchanged(k, deployed)
}

func TestAnAdoptedServiceAccountKeepsItsAnnotations(t *testing.T) {
	const name = "adopted"
	k := arrange(t, name)
	theirs := in(k, name, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: main, annotations: {example.com/role: web}}}")
	k.Create(theirs)
	awaitStatus(k, template(k, name, labelled(name)+", adoptExisting: true", account), "Synced", 1, 0)
	k.Expect(awaitObjects(k, name, account)[0].GetAnnotations()).To(HaveKeyWithValue("example.com/role", "web"))
}
