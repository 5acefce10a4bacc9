package planners_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

// sharedByTwo gives the first Application a Secret, db, that the second does not need.
func sharedByTwo(t *testing.T) (w *world, first, second *plan.Application) {
	t.Helper()
	w = newWorld(t)
	first, second = w.app("first"), w.app("second")
	first.Labels["needs"] = "db"
	w.share("db", forApplications()).Targets.Applications.Selector = labels.Set{"needs": "db"}.AsSelector()
	w.settle()
	w.wantSecrets("db", "pull")
	return w, first, second
}

func TestInASharedNamespaceTheLastOneOutDeletes(t *testing.T) {
	w, first, second := sharedByTwo(t)
	w.remove(first)
	w.settle()
	w.wantWrites(plan.WriteRecord, seed.DeleteCopy, lifecycle.RemoveFinalizer)
	w.wantSecrets("pull")
	w.wantEvent("first", v1alpha1.ReasonClaimEnded, "stays for Application argocd/second")

	w.remove(second)
	w.settle()
	w.wantState(gone)
}

func TestInASharedNamespaceThoseThatLeaveTogetherAllWaitForTheNamespace(t *testing.T) {
	w, first, second := sharedByTwo(t)
	w.remove(first, second)
	w.settle()
	w.wantWrites(seed.DeleteCopy, seed.DeleteCopy, lifecycle.DeleteNamespace, lifecycle.RemoveFinalizer, lifecycle.RemoveFinalizer)
	w.wantEvent("first", v1alpha1.ReasonDeletingNamespace, "")
	w.wantEvent("second", v1alpha1.ReasonDeletingNamespace, "")
}

func TestInASharedNamespaceThoseThatLeaveTogetherGetTheMostCautiousOutcome(t *testing.T) {
	for forced := range 2 {
		w, first, second := sharedByTwo(t)
		w.apps[forced].Annotations[onDelete] = "force"
		w.keepVolumes("data")
		w.remove(first, second)
		w.settle()
		w.wantEvent("first", v1alpha1.ReasonNamespaceKept, "PersistentVolumeClaim")
		w.wantEvent("second", v1alpha1.ReasonNamespaceKept, "PersistentVolumeClaim")
	}
}

func TestInASharedNamespaceOneThatVanishesWithAnotherStillGetsTimeToComeBack(t *testing.T) {
	w, first, second := sharedByTwo(t)
	first.Annotations[onDelete] = "force"
	w.settle()
	w.remove(second)
	w.vanish(first)
	w.settle()
	w.wantState(pending)
}

func TestInASharedNamespaceWhatAnEarlierOneAskedForIsRemembered(t *testing.T) {
	for name, c := range map[string]struct {
		ask     func(*world, *plan.Application)
		nsState nsState
		copies  []string
	}{
		"keep":            {func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" }, kept, nil},
		"a grace period":  {func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "1h" }, pending, nil},
		"a survivor":      {func(w *world, a *plan.Application) { w.deploy(a, "db") }, kept, []string{"db", "pull"}},
		"--cascade=false": {func(_ *world, a *plan.Application) { dropFinalizers(a, argocd.ResourcesFinalizer) }, kept, []string{"db", "pull"}},
		"more survivors than the record lists": {func(w *world, a *plan.Application) {
			for i := range 700 {
				w.deploy(a, fmt.Sprint("db-", i))
			}
		}, kept, []string{"db", "pull"}},
		"but not its force": {func(w *world, a *plan.Application) {
			a.Annotations[onDelete] = "force"
			w.keepVolumes("data")
		}, kept, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w, first, second := sharedByTwo(t)
			c.ask(w, first)
			w.remove(first)
			w.settle()
			w.wantState(claimed)
			w.restart()
			w.remove(second)
			w.wait(time.Minute)
			w.wantState(c.nsState)
			w.wantSecrets(c.copies...)
		})
	}
}

func TestInASharedNamespaceASurvivorThatHasGoneSinceKeepsNothing(t *testing.T) {
	w, first, second := sharedByTwo(t)
	w.deploy(first, "db")
	w.remove(first)
	w.settle()
	w.contents = nil
	w.remove(second)
	w.settle()
	w.wantState(gone)
}

func TestInASharedNamespaceAnotherApplicationsForceDoesNotOverrideKeep(t *testing.T) {
	w, first, second := sharedByTwo(t)
	first.Annotations[onDelete], second.Annotations[onDelete] = "keep", "force"
	w.remove(first)
	w.settle()
	w.remove(second)
	w.settle()
	w.wantState(kept)
}

func TestInASharedNamespaceARenamedApplicationKeepsItsNamespaceAndCopies(t *testing.T) {
	w, old := opened(t)
	w.app("renamed")
	w.remove(old)
	w.settle()
	w.wantWrites(lifecycle.AddFinalizer, plan.WriteRecord, plan.WriteRecord, lifecycle.RemoveFinalizer)
	w.wantState(claimed)
}

func TestInASharedNamespaceAnEndedApplicationThatLingersNeitherClaimsAgainNorBlocks(t *testing.T) {
	w, first, second := sharedByTwo(t)
	setFinalizers(first, v1alpha1.Finalizer, argocd.ResourcesFinalizer, "example.com/other")
	w.remove(first)
	w.settle()
	w.remove(second)
	w.settle()
	w.wantWrites(seed.DeleteCopy, lifecycle.DeleteNamespace, lifecycle.RemoveFinalizer)
}

func TestInASharedNamespaceRemembersADeletedApplicationWhoseClaimWasWithdrawn(t *testing.T) {
	w, first, second := sharedByTwo(t)
	first.Annotations[onDelete] = "keep"
	w.settle()
	delete(first.Labels, v1alpha1.LabelManaged)
	w.remove(first, second)
	w.settle()
	w.wantState(kept)
}
