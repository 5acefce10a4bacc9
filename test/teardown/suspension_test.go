package teardown_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/kit"
)

func clusterSecret(k *kit.Kit, name, server string) client.Object {
	k.T.Helper()
	return k.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: %[1]s, server: %[2]q}`, name, server))
}

func TestAClaimStandsStillWhileWhatItNeedsIsMadeAgain(t *testing.T) {
	type dependency struct {
		create func(k *kit.Kit) client.Object
		option kit.AppOption
	}
	each(t, withDefaults, map[string]dependency{
		"still-cluster": {func(k *kit.Kit) client.Object { return clusterSecret(k, "still", "https://here.example") }, kit.OnCluster("", "still")},
		"still-project": {func(k *kit.Kit) client.Object { return k.Project("still", "{}") }, kit.InProject("still")},
	}, func(k *kit.Kit, name string, d dependency) {
		if name == "still-cluster" {
			k = k.HubOnly("the cluster Secret leads to one of --local-servers")
		}
		needed := d.create(k)
		app := seeded(k, name, d.option)
		before := k.AwaitData(name, pull, "token=one")

		k.Delete(needed)
		k.AwaitEvent(app, "Warning ClaimSuspended", "still")
		k.Expect(k.Finalizers(app)).To(ConsistOf(finalizer))
		k.Expect(k.AwaitData(name, pull, "token=one").ResourceVersion).To(Equal(before.ResourceVersion))

		d.create(k)
		expectServed(k, name)
		k.Expect(k.Times("delete secrets " + name + "/" + pull)).To(BeEmpty())
		k.Close(app)
		k.ExpectNoNamespace(name)
	})
}

func TestAClaimThatStandsStillEndsAfterSettle(t *testing.T) {
	k := withShortWaits(t)
	project := k.Project("preview-withdrawn", "{}")
	app := seeded(k, "still-too-long", kit.InProject("preview-withdrawn"))
	deleted := time.Now().Truncate(time.Second)
	k.Delete(project)

	k.AwaitEvent(app, "Warning ClaimSuspended")
	k.AwaitEvent(app, "Normal ClaimEnded", "forgotten")
	k.Eventually(k.Finalizers).WithArguments(app).Should(BeEmpty())
	k.ExpectNoSecret("still-too-long", pull)
	k.ExpectKept("still-too-long")
	k.Expect(k.Times("delete secrets still-too-long/pull")).To(HaveEach(BeTemporally(">=", deleted.Add(4*time.Second))))
}
