package faults_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/internal/testcluster"
	"github.com/berth-dev/berth/test/kit"
)

// withdraw takes away the controller's right to read a resource, until giveBack is called.
func withdraw(k *kit.Kit, group, resource string) (giveBack func()) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth"}}
	k.Exists(role)
	shipped := role.DeepCopy().Rules
	k.Change(role, func() {
		for i, rule := range role.Rules {
			role.Rules[i].Resources = slices.Clone(rule.Resources)
			if at := slices.Index(rule.Resources, resource); at >= 0 {
				role.Rules[i].Resources[at] = "nothing"
			}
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
	k.Settle(k.Run())
	k.ExpectData("target", "settings", "token=one")

	k.Patch(settings, "data: {token: two}")
	giveBack()
	k.AwaitData("target", "settings", "token=two")
	k.AwaitStatus(sync, "Synced", 1, 1, 0)
	expectUntouched(k, "")
}

func TestATeardownThatCannotBeConfirmedKeepsTheNamespaceAndReleases(t *testing.T) {
	k, _ := arrange(t)
	k.Run("--teardown-timeout=2s")
	for resource, group := range map[string]string{"persistentvolumeclaims": "", "applicationsets": "argoproj.io"} {
		app := k.Preview(resource)
		giveBack := withdraw(k, group, resource)
		k.Close(app)
		k.AwaitEvent(app, "Warning TeardownTimedOut", resource)
		k.ExpectKept(resource)
		giveBack()
	}
}
