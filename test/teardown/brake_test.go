package teardown_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/kit"
)

// generate opens the previews SET-0, SET-1 and so on.
func generate(k *kit.Kit, set client.Object, count int, options ...kit.AppOption) []*argocd.Application {
	k.T.Helper()
	apps := make([]*argocd.Application, count)
	for i := range apps {
		apps[i] = k.App(fmt.Sprint(set.GetName(), "-", i), append([]kit.AppOption{kit.OwnedBy(set)}, options...)...)
	}
	for _, app := range apps {
		k.AwaitClaim(app)
	}
	return apps
}

// generateWithVolumes is generate for previews that each hold a volume.
func generateWithVolumes(k *kit.Kit, set client.Object, count int, options ...kit.AppOption) []*argocd.Application {
	k.T.Helper()
	apps := generate(k, set, count, options...)
	for _, app := range apps {
		volume(k, app.Name, "")
	}
	return apps
}

func closeTogether(k *kit.Kit, apps []*argocd.Application) {
	k.T.Helper()
	for _, app := range apps {
		k.Delete(app)
	}
	for _, app := range apps {
		k.AwaitGone(app)
	}
}

func TestAGeneratorThatReturnsNothingForAWhileCostsNoVolume(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("blip", "")
	apps := generateWithVolumes(k, set, 4)
	var before []client.Object
	for _, app := range apps {
		before = append(before, k.FetchNamespace(app.Name))
	}
	closed := time.Now()
	closeTogether(k, apps[:3])
	k.Expect(k.Events(set)).To(BeEmpty(), "the wait is routine while the set has an Application")
	k.Close(apps[3])
	for _, app := range apps {
		k.ExpectKept(app.Name)
		k.AwaitEvent(app, "Normal DeletionScheduled", "--brake-period")
		k.Expect(k.Record(app.Name).Retention.NotBefore).To(BeTemporally("~", closed.Add(time.Hour), kit.Patience))
	}
	k.AwaitEvent(set, "Warning MassDeletion")

	apps = generate(k, set, 4)
	for i, app := range apps {
		k.AwaitEvent(app, "Normal DeletionCancelled")
		k.AwaitData(app.Name, pull, "token=one")
		k.Expect(k.FetchNamespace(app.Name).UID).To(Equal(before[i].GetUID()))
	}
	k.Expect(k.Events(set)).To(HaveLen(1))
}

func TestPreviewsWithoutVolumesGoAtOnceHoweverManyClose(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("merged", "")
	apps := generate(k, set, 3)
	closeTogether(k, apps)
	for _, app := range apps {
		k.ExpectNoNamespace(app.Name)
	}
	k.Expect(k.Events(set)).To(BeEmpty())
}

func TestDeletingTheSetIsNotBraked(t *testing.T) {
	each(t, withDefaults, map[string]metav1.DeletionPropagation{
		"set-gone": metav1.DeletePropagationBackground, "set-terminating": metav1.DeletePropagationForeground,
	}, func(k *kit.Kit, name string, propagation metav1.DeletionPropagation) {
		set := k.Set(name, "")
		apps := generateWithVolumes(k, set, 2)
		k.Delete(set, client.PropagationPolicy(propagation))
		for _, app := range apps {
			k.AwaitGone(app)
			k.ExpectNoNamespace(app.Name)
		}
	})
}

func TestTheLongerOfTheBrakeAndTheGracePeriodCounts(t *testing.T) {
	k := withShortWaits(t)
	set := k.Set("braked", "")
	brief := generateWithVolumes(k, set, 2, kit.Annotated("berth.dev/grace-period=1s"))
	long := k.Preview("braked-long", kit.OwnedBy(set), kit.Annotated("berth.dev/grace-period=1d"))
	closed := time.Now().Truncate(time.Second)
	closeTogether(k, append([]*argocd.Application{long}, brief...))

	for _, app := range brief {
		k.AwaitGone(kit.NamespaceNamed(app.Name))
		k.Expect(k.Times("delete namespaces " + app.Name)).To(HaveEach(BeTemporally(">=", closed.Add(10*time.Second))))
	}
	k.ExpectKept("braked-long")
	k.Expect(k.Record("braked-long").Retention.NotBefore).To(BeTemporally("~", closed.Add(24*time.Hour), kit.Patience))
}
