package templates_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const grantCure = "berth.dev/aggregate-to-templates"

func TestABadTemplateStallsWithTheCureAndLeavesWhatIsThere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ object, reason, message string }{
		"misspelt":   {strings.Replace(quota, "hard", "hart", 1), "InvalidObject", `ResourceQuota "main".*spec.hart.*correct it`},
		"quantity":   {strings.Replace(quota, `"10"`, "lots", 1), "InvalidObject", `ResourceQuota "main".*quantities.*correct it`},
		"namespaced": {strings.Replace(quota, "name: main", "name: main, namespace: x", 1), "InvalidObject", "remove metadata.namespace"},
		"nameless":   {"{apiVersion: v1, kind: ResourceQuota}", "InvalidObject", `objects\[0\].*needs a metadata.name`},
		"twice":      {quota + ", " + quota, "InvalidObject", "twice; remove one"},
		"unknown":    {"{apiVersion: example.com/v1, kind: Gadget, metadata: {name: main}}", "UnknownKind", "no kind Gadget.*install its CRD"},
		"version":    {strings.Replace(policy, "/v1", "/v2", 1), "UnknownKind", "no kind NetworkPolicy in networking.k8s.io/v2; correct it"},
		"global":     {"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: main}}", "UnknownKind", "cluster-scoped.*remove it"},
		"ungranted":  {"{apiVersion: v1, kind: Service, metadata: {name: main}}", "Forbidden", "Service.*" + grantCure},
	} {
		t.Run(name, func(t *testing.T) {
			name := "bad-" + name
			k := arrange(t, name)
			template(k, name, labelled(name), quota, policy)
			objects := awaitObjects(k, name, quota, policy)

			bad := template(k, name, labelled(name), c.object)
			k.Expect(awaitStatus(k, bad, c.reason, 0, 0)).To(MatchRegexp(c.message))
			k.Expect(meta.IsStatusConditionTrue(bad.Status.Conditions, "Stalled")).To(BeTrue())
			k.AwaitEvent(bad, "Warning "+c.reason)
			expectUnchanged(k, objects...)

			awaitStatus(k, template(k, name, labelled(name), quota, policy), "Synced", 1, 0)
			expectUnchanged(k, objects...)
		})
	}
}

func TestAnObjectThatTheServerRefusesFailsWithTheCureAndLeavesWhatIsThere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, reason, message string }{
		"negative": {quota, strings.Replace(quota, `"10"`, `"-1"`, 1), "InvalidObject", `spec.hard\[pods\].*correct it in the template`},
		"renamed":  {quota, strings.Replace(quota, "main", "Main_", 1), "InvalidObject", `metadata.name.*correct it in the template`},
		"role":     {binding, strings.Replace(binding, "view", "cluster-admin", 1), "Forbidden", grantCure},
	} {
		t.Run(name, func(t *testing.T) {
			name := "refused-" + name
			k := arrange(t, name)
			template(k, name, labelled(name), c.before)
			objects := awaitObjects(k, name, c.before)
			k.Expect(awaitFailure(k, template(k, name, labelled(name), c.after), c.reason)).To(MatchRegexp(c.message))
			expectUnchanged(k, objects...)
		})
	}
}

func TestAFullQuotaFailsUntilItIsRaised(t *testing.T) {
	const name = "full"
	k := arrange(t, name)
	full := k.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: full}, spec: {hard: {configmaps: "0"}}}`)
	k.Eventually(func() error { return k.Client.Create(k.Ctx, in(k, name, settings), client.DryRunAll) }).Should(MatchError(ContainSubstring("exceeded quota")))
	crowded := template(k, name, labelled(name), settings)
	k.Expect(awaitFailure(k, crowded, "QuotaExceeded")).To(ContainSubstring("raise the quota"))
	k.Patch(full, `spec: {hard: {configmaps: "5"}}`)
	awaitStatus(k, crowded, "Synced", 1, 0)
}

func TestASecretAmongTheObjectsIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	k := shared(t)
	secret := in(k, "", templateManifest("secret", labelled("secret"), "{apiVersion: v1, kind: Secret, metadata: {name: main}}"))
	k.Expect(k.Client.Create(k.Ctx, secret)).To(MatchError(ContainSubstring("use generatedSecrets")))
}
