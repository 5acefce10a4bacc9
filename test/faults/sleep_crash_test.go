package faults_test

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/test/kit"
	"github.com/berth-dev/berth/test/testcluster"
)

// Each round has one crash, a write later than the last. The rounds end when a night takes fewer writes than that.
func TestACrashAtEachWriteOfSleepingAndWakingReachesTheSameEnd(t *testing.T) {
	t.Parallel()
	k, name := kit.New(t, kit.Argo2), "night"
	first := k.Run()
	app := k.Preview(name, kit.Annotated("berth.dev/sleep-after=1h"))
	k.Deployment(name, "web", 2)
	k.Eventually(k.PodNames).WithArguments(name).Should(HaveLen(2))
	k.Must(first.Stop())

	type state struct {
		Phase    record.Phase
		Pods     int
		HasQuota bool
	}
	for limit, crashed := 1, true; crashed; limit++ {
		limited := runLimited(k, limit)
		current := limited.Controller
		crashed = false
		await := func(want state) {
			k.Eventually(func() state {
				if !crashed && limited.reachedLimit() {
					limited.Kill()
					current, crashed = k.Run(), true
				}
				return state{Phase: k.SleepPhase(name), Pods: len(k.PodNames(name)), HasQuota: k.Exists(kit.SleepQuota(name))}
			}).Should(Equal(want), "with a crash at write %d", limit)
		}
		k.Age(name)
		await(state{Phase: record.Asleep, HasQuota: true})
		k.Expect(k.Record(name).Sleep.Freed.Pods).To(Equal(2))
		k.Patch(app, fmt.Sprintf("spec: {source: {repoURL: x, targetRevision: push-%d}}", limit))
		await(state{Pods: 2})
		current.Kill()
	}
}

func TestANamespaceExpiresInSelectorModeOnceBerthHasTheRights(t *testing.T) {
	t.Parallel()
	k := kit.New(t, kit.NoArgo)
	root, err := testcluster.Root()
	k.Must(err)
	apply := func(file string) {
		_, err := k.Kubectl(k.Ctx, "apply", "--server-side", "--force-conflicts", "-f", filepath.Join(root, "config", "components", file))
		k.Must(err)
	}
	apply("selector-mode/selector-role.yaml")
	k.Eventually(func() error { return k.BerthClient.List(k.Ctx, &corev1.ServiceList{}) }).Should(MatchError(ContainSubstring("forbidden")))
	k.Run("--argocd=false")
	ns := kit.NamespaceNamed("forgotten")
	ns.Annotations = kit.Pairs("berth.dev/expires=3s")
	k.Create(ns)
	k.AwaitEvent(ns, "Warning ExpiryBlocked", "with the component expiry")
	k.ExpectKept(ns.Name)

	apply("expiry/expiry-role.yaml")
	k.AwaitGone(ns)
}
