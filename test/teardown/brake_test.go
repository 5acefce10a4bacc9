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

func closeTogether(k *kit.Kit, apps []*argocd.Application) {
	k.T.Helper()
	for _, app := range apps {
		k.Delete(app)
	}
	for _, app := range apps {
		k.AwaitGone(app)
	}
}

func TestAGeneratorThatReturnsNothingForAWhileCostsNoNamespace(t *testing.T) {
	k := withDefaults(t)
	set := k.Set("blip", "")
	apps := generate(k, set, 4)
	var before []client.Object
	for _, app := range apps {
		before = append(before, k.FetchNamespace(app.Name))
	}
	closed := time.Now()
	closeTogether(k, apps)
	for _, app := range apps {
		k.ExpectKept(app.Name)
		k.AwaitEvent(app, "Normal DeletionScheduled", "blip")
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

	// The Applications that came back no longer count as lost.
	k.Close(apps[0])
	k.ExpectNoNamespace(apps[0].Name)
}

func TestTheBrakeNeedsThreeNamespacesAndHalfOfTheSet(t *testing.T) {
	type loss struct {
		lost, of int
		braked   bool
	}
	each(t, withDefaults, map[string]loss{
		"two-of-three":   {lost: 2, of: 3},
		"three-of-seven": {lost: 3, of: 7},
		"three-of-six":   {lost: 3, of: 6, braked: true},
	}, func(k *kit.Kit, name string, l loss) {
		set := k.Set(name, "")
		lost := generate(k, set, l.of)[:l.lost]
		closeTogether(k, lost)
		for _, app := range lost {
			k.Expect(k.Live(app.Name)).To(Equal(l.braked), app.Name)
		}
		if l.braked {
			k.AwaitEvent(set, "Warning MassDeletion")
		} else {
			k.Expect(k.Events(set)).To(BeEmpty())
		}
	})
}

func TestTheBrakeCountsNamespacesAndNotApplications(t *testing.T) {
	k := withDefaults(t)
	closeTogether(k, generate(k, k.Set("parts", ""), 4, kit.Into("parts")))
	k.ExpectNoNamespace("parts")
}

func TestTheBrakeActsBeforeTheFirstNamespaceGoes(t *testing.T) {
	k := withDefaults(t)
	apps := generate(k, k.Set("slow", ""), 3, kit.Finalized(resourcesFinalizer), kit.Annotated("berth.dev/on-delete=force"))
	for _, app := range apps {
		k.Delete(app)
	}
	// Argo CD finishes one cascade at a time.
	for _, app := range apps {
		k.Strip(app, resourcesFinalizer)
		k.AwaitGone(app)
		k.ExpectKept(app.Name)
	}
}

func TestDeletingTheSetIsNotBraked(t *testing.T) {
	each(t, withDefaults, map[string]metav1.DeletionPropagation{
		"set-gone": metav1.DeletePropagationBackground, "set-terminating": metav1.DeletePropagationForeground,
	}, func(k *kit.Kit, name string, propagation metav1.DeletionPropagation) {
		set := k.Set(name, "")
		apps := generate(k, set, 3)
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
	brief := generate(k, set, 2, kit.Annotated("berth.dev/grace-period=1s"))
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

func TestABrakePeriodOfZeroTurnsTheBrakeOff(t *testing.T) {
	k := withShortTimeout(t)
	set := k.Set("unbraked", "")
	apps := generate(k, set, 3)
	closeTogether(k, apps)
	for _, app := range apps {
		k.Expect(k.Live(app.Name)).To(BeFalse(), app.Name)
	}
	k.Expect(k.Events(set)).To(BeEmpty())
}
