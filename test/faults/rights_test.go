package faults_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// withdraw takes away the controller's right to read a resource, until giveBack is called.
func withdraw(k *kit.Kit, group, resource string) (giveBack func()) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth"}}
	k.Exists(role)
	shipped := role.DeepCopy().Rules
	k.Change(role, func() {
		role.Rules = nil
		for _, rule := range spellOut(k, shipped) {
			rule.Resources = slices.Clone(rule.Resources)
			if at := slices.Index(rule.Resources, resource); at >= 0 {
				rule.Resources[at] = "nothing"
			}
			role.Rules = append(role.Rules, rule)
		}
	})
	k.Eventually(func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: testcluster.BerthUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: group, Resource: resource},
		}}
		k.Create(review)
		return review.Status.Allowed
	}).Should(BeFalse())
	return func() { k.Change(role, func() { role.Rules = shipped }) }
}

// spellOut replaces a rule for every resource by rules for those that are served, since RBAC has no exceptions.
func spellOut(k *kit.Kit, rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	served, err := discovery.NewDiscoveryClientForConfigOrDie(k.Admin.Config).ServerPreferredResources()
	k.Must(err)
	resources, err := discovery.GroupVersionResources(served)
	k.Must(err)
	var spelt []rbacv1.PolicyRule
	for _, rule := range rules {
		if !slices.Contains(rule.Resources, rbacv1.ResourceAll) {
			spelt = append(spelt, rule)
			continue
		}
		for r := range resources {
			spelt = append(spelt, rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: rule.Verbs})
		}
	}
	return spelt
}

func TestApplicationsThatCannotBeReadAreNotTakenForAbsent(t *testing.T) {
	k, source := arrange(t)
	proxy := k.Through()
	first := k.RunAs(proxy.Identity, "--settle=0")
	staying, leaving := open(k, "staying", 2), open(k, "leaving", 2)
	awaitCopies(k, 4, "one")

	giveBack := withdraw(k, "argoproj.io", "applications")
	proxy.ExpireWatches()
	k.AwaitEvent(source, "Warning ArgoCDUnreadable", "Applications")
	k.Expect(k.Scrape(first).Sum("berth_cluster_readable")).To(BeZero())
	closeAll(k, leaving)
	k.Must(first.Stop())

	// A controller that has never seen them serves the other rules, and touches no claim.
	second := k.Run("--settle=0")
	selected := k.Shared("selected", "berth.dev/namespaces=default")
	k.AwaitData("default", "selected", "token=one")
	k.Settle(second)
	expectUntouched(k, "")
	k.Delete(selected)

	giveBack()
	awaitTeardown(k, leaving)
	awaitCopies(k, len(staying), "one")
	expectUntouched(k, "staying")
}

func TestASourceThatCannotBeReadIsNotTakenForAbsent(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	k.Namespace("target")
	settings := k.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}, data: {token: one}}")
	sync := k.Sync("settings", `onSourceMissing: Delete, targetSecretName: settings, targetNamespaces: [target],
sources: [{configMap: {namespace: default, name: settings, optional: true}}]`)
	proxy := k.Through()
	first := k.RunAs(proxy.Identity)
	k.AwaitStatus(sync, "Synced", 1, 1, 0)

	giveBack := withdraw(k, "", "configmaps")
	proxy.ExpireWatches()
	k.Expect(k.AwaitStatus(sync, "SourceUnreadable", 1, 0, 0)).To(ContainSubstring("default/settings"))
	k.Must(first.Stop())
	// The next one cannot see the copies that are ConfigMaps either, so it is not ready.
	second := k.Launch(k.Berth)
	k.Eventually(second.Output).Should(ContainSubstring("forbidden"))
	k.Expect(second.Ready()).NotTo(Succeed())
	k.ExpectData("target", "settings", "token=one")

	k.Patch(settings, "data: {token: two}")
	giveBack()
	k.AwaitData("target", "settings", "token=two")
	k.AwaitStatus(sync, "Synced", 1, 1, 0)
	expectUntouched(k, "")
}

func TestATeardownThatCannotBeConfirmedReleasesAndIsTriedAgain(t *testing.T) {
	k, _ := arrange(t)
	proxy := k.Through()
	k.RunAs(proxy.Identity, "--teardown-timeout=2s", "--settle=0")
	expectPutOff := func(app *argocd.Application, cause string, mend func()) {
		k.Close(app)
		k.AwaitEvent(app, "Warning TeardownTimedOut", "only put off", cause)
		k.ExpectKept(app.Name)
		mend()
		k.Eventually(k.Live).WithArguments(app.Name).Should(BeFalse(), app.Name)
		k.Expect(k.Events(app)).NotTo(ContainElement(HavePrefix("Normal NamespaceKept")))
	}
	// Nobody has deployed a Service, but one with a keep mark could be there.
	for resource, group := range map[string]string{"persistentvolumeclaims": "", "applicationsets": "argoproj.io", "services": ""} {
		app := k.Preview(resource)
		expectPutOff(app, resource, withdraw(k, group, resource))
	}

	proxy.SetFault(when(about("services"), testcluster.ServerError))
	expectPutOff(k.Preview("server-error"), "injected", func() { proxy.SetFault(nil) })

	// An API group that is down is no doubt where nobody deployed one of its kinds.
	k.Apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: absent}}`)
	k.Eventually(func() error {
		_, err := discovery.NewDiscoveryClientForConfigOrDie(k.Admin.Config).ServerPreferredResources()
		return err
	}).Should(MatchError(ContainSubstring("metrics.example.com")))
	unaffected := k.Preview("unaffected")
	k.Deployed(unaffected, k.ConfigMap("unaffected", "settings", ""))
	k.Close(unaffected)
	k.Expect(k.Live("unaffected")).To(BeFalse())
}
