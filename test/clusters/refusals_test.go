package clusters_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

func TestARegistrationThatBerthCannotUseIsRefusedWithTheReason(t *testing.T) {
	hub := borrow(t, 1)[0]
	// Berth must not connect, so the cluster behind these URLs does not matter.
	agent := newSpoke(hub, "one")
	paused := agent.alias("two")
	throughAgent, skipped := agent.registration(), paused.registration()
	throughAgent.Labels = kit.Pairs("argocd-agent.argoproj-labs.io/agent-name=one")
	skipped.Annotations = kit.Pairs("argocd.argoproj.io/skip-reconcile=true")
	reasons := map[string]testcluster.Registration{
		"agent":          throughAgent,
		"skip-reconcile": skipped,
		"ARN":            {Name: "three", Server: "arn:aws:eks:eu-west-1:000000000000:cluster/three"},
	}
	for _, registration := range reasons {
		register(hub, registration)
	}
	setClusters(hub, "*")
	c := hub.Run("--clusters=*")

	status, code := ask[statusReport](hub, "status")
	hub.Expect(code).To(Equal(1))
	check := clustersCheck(hub)
	for reason, registration := range reasons {
		app := hub.App(registration.Name, kit.OnCluster("", registration.Name))
		hub.AwaitEvent(app, "Warning ClaimRefused", reason)
		hub.Expect(hub.Finalizers(app)).To(BeEmpty())
		hub.ExpectNoNamespace(app.Name)
		awaitDisconnected(hub, c, registration.Name)
		hub.Expect(status.Clusters).To(ContainElement(And(
			HaveField("Name", registration.Name), HaveField("State", "Refused"), HaveField("Message", ContainSubstring(reason)),
		)))
		hub.Expect(check).To(failWith(reason))
	}
	hub.Expect(agent.proxy.Connections() + paused.proxy.Connections()).To(BeZero())
}

func TestAMissingRightRefusesTheClusterUntilItIsGranted(t *testing.T) {
	hub, east := arrange(t)
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "berth-hub"}}
	east.Exists(role)
	shipped := role.DeepCopy().Rules
	east.Change(role, func() {
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, "secrets") {
				role.Rules[i].Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "delete" })
			}
		}
	})
	setClusters(hub, "east")
	hub.Shared("pull", everywhere)
	c := hub.Run("--clusters=east")

	app := hub.App("preview", east.byName())
	hub.AwaitEvent(app, "Warning ClaimRefused", "delete", "secrets")
	awaitDisconnected(hub, c, "east")
	status, code := ask[statusReport](hub, "status")
	hub.Expect(code).To(Equal(1))
	hub.Expect(status.Clusters).To(ConsistOf(And(
		HaveField("State", "Refused"), HaveField("MissingRights", ConsistOf("delete secrets", "delete configmaps")),
	)))
	hub.Expect(clustersCheck(hub)).To(failWith("delete", "secrets"))
	hub.Expect(east.hubWrites()).To(BeEmpty())

	east.Change(role, func() { role.Rules = shipped })
	east.AwaitClaim(app)
	east.AwaitData("preview", "pull", "token=one")
	awaitConnected(hub, c, "east")
}
