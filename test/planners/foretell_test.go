package planners_test

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

func (w *world) wantNoWarnings() {
	w.t.Helper()
	if len(w.last.Warnings) > 0 {
		w.t.Fatalf("Warnings: %+v", w.last.Warnings)
	}
}

func TestAKeeperIsForetoldOnceItsSyncEnds(t *testing.T) {
	w, app := inSet(t)
	w.deployObject(app, secretKind, "key", helmPolicy, "keep")
	w.settle()
	w.wantNoWarnings()

	w.endSync(app)
	w.wait(2 * time.Hour)
	w.restart()
	w.settle()
	w.wantEvent("web", v1alpha1.ReasonNamespaceWillBeKept, "Secret key is marked")
	w.wantEvent("web", v1alpha1.ReasonNamespaceWillBeKept, "set berth.dev/on-delete: force on ApplicationSet previews")
	w.wantStatus("It will be kept", "Secret key")
	if w.lists != 1 {
		t.Errorf("the contents were read %d times for one sync", w.lists)
	}

	forceSet(w)
	w.settle()
	w.wantNoWarnings()
	w.wantStatus("It will be deleted")
}

func TestASyncThatDeploysNoKeeperCausesNoWrite(t *testing.T) {
	w, app := inSet(t)
	w.deploy(app, "web")
	w.endSync(app)
	w.wantWrites()
	if w.lists != 1 {
		t.Errorf("the contents were read %d times for one sync", w.lists)
	}
}

func TestASyncThatEndedWhileBerthWasDownIsCaughtUpWith(t *testing.T) {
	w, app := inSet(t)
	w.keepVolumes("data")
	app.Status.OperationState.FinishedAt = new(w.stamp())
	w.restart()
	w.wait(10 * time.Minute)
	w.wantEvent("web", v1alpha1.ReasonNamespaceWillBeKept, "PersistentVolumeClaim data")
}

func TestWhatWillOutliveAnApplicationWithoutACascadeIsForetold(t *testing.T) {
	w, app := withoutCascade(t)
	w.deploy(app, "web")
	w.endSync(app)
	w.wantNoWarnings()
	w.put(volumeClaim, "data")
	w.endSync(app)
	w.wantEvent("web", v1alpha1.ReasonNamespaceWillBeKept, "Deployment/web outlives")

	setFinalizers(app, v1alpha1.Finalizer, argocd.ResourcesFinalizer)
	w.settle()
	w.wantNoWarnings()
}

func TestExplainGivesTheCureForAnApplicationThatIsStillAlive(t *testing.T) {
	w, _ := opened(t)
	w.keepVolumes("data")
	if cure := w.explain().Cure; cure != "to have it deleted, set berth.dev/on-delete: force on Application argocd/web" {
		t.Errorf("the cure is %q", cure)
	}
}

func TestWhatTheCascadeTakesIsNotForetold(t *testing.T) {
	w, app := inSet(t)
	owner := w.deployObject(app, database, "main").UID
	w.put(volumeClaim, "main-1", helmPolicy, "keep").Owners = []types.UID{owner}
	w.endSync(app)
	w.wantNoWarnings()
	w.wantStatus("is deleted, unless")

	w.put(volumeClaim, "data")
	w.endSync(app)
	w.wantNoWarnings()
	w.wantStatus("after a wait of 60m", "--brake-period")
}

// previewEvents leave each Application alive and claiming, so that its deletion is still ahead.
var previewEvents = []string{
	"keep", "force", "grace", "misspell keep", "lose the set", "strip Argo CD's", "deploy", "deploy a database", "deploy a marked one",
	"add a volume", "add a volume", "add a volume", "keep a volume", "keep the Namespace", "undo the keep", "mark the Namespace", "keep for a while",
	"protect", "force the set", "misspell the set", "correct the set", "forbid Namespaces", "restart",
}

func (w *world) drawPreview(t *rapid.T) {
	w.drawPolicy(t)
	for range pick(t, "Applications", 1, 1, 2) {
		app := pick(t, "kind", (*world).generated, (*world).generated, (*world).app)(w, string(w.uid()))
		if sometimes(t, "no cascade") {
			app.Finalizers, app.Cascade = nil, plan.Cascade{}
		}
	}
	w.settle()
	for _, event := range rapid.SliceOfN(rapid.SampledFrom(previewEvents), 0, 5).Draw(t, "events") {
		if change := clusterEvents[event]; change != nil {
			change(w)
		} else {
			applicationEvents[event](w, w.apps[rapid.IntRange(0, len(w.apps)-1).Draw(t, "application")])
		}
		w.run(pick(t, "writes", -1, 0, 1))
		w.now = w.now.Add(pick(t, "pause", 0, time.Second, 6*time.Minute))
	}
	w.settle()
}

// explain does what berth explain does.
func (w *world) explain() lifecycle.Verdict {
	in := *w.input()
	for _, app := range w.existing() {
		in = in.Deleting(app.Application)
	}
	steps, _ := w.forecast(in)
	return steps.Verdict
}

func TestWhatExplainForetoldHappensAndNoVolumeGoesEarly(t *testing.T) {
	t.Parallel()
	outcomes := map[lifecycle.Outcome]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.drawPreview(t)
		foretold, closedAt := w.explain(), w.now
		outcomes[foretold.Outcome]++

		isOfLiveSet := slices.ContainsFunc(w.apps, func(app *plan.Application) bool { return app.AppSet != nil })
		isForced := slices.ContainsFunc(w.record().Claims, func(claim record.Claim) bool { return claim.Settings.OnDelete == v1alpha1.OnDeleteForce })
		w.onWrite = func(action anyAction) {
			if action.Verb != lifecycle.DeleteNamespace {
				return
			}
			hasVolume := slices.ContainsFunc(w.contents, func(object lifecycle.Object) bool { return object.Kind == volumeClaim.Kind })
			if hasVolume && isOfLiveSet && w.now.Sub(closedAt) < w.policy.BrakePeriod {
				t.Fatalf("a volume goes after %v", w.now.Sub(closedAt))
			}
			if foretold.Outcome == lifecycle.Kept || w.now.Before(foretold.At) {
				t.Fatalf("it is deleted at %v, though explain said: %s", w.now, foretold.Sentence("It"))
			}
		}
		for _, app := range w.apps {
			w.cascade(app)
		}
		w.remove(w.apps...)
		w.run(pick(t, "writes before a crash", -1, 0, 1, 2))
		w.restart()
		w.settle()
		if w.ns != nil && sometimes(t, "a mark arrives during the wait") && !isForced {
			w.put(database, "late", helmPolicy, "keep")
			foretold.Outcome = lifecycle.Kept
		}
		for range rapid.IntRange(0, 4).Draw(t, "waits") {
			if sometimes(t, "restart") {
				w.restart()
			}
			w.wait(pick(t, "wait", time.Second, 4*time.Minute, 29*time.Minute))
		}

		if foretold.Outcome == lifecycle.Kept {
			w.wait(1000 * time.Hour)
			w.wantState(kept)
		} else {
			w.wait(max(0, foretold.At.Sub(w.now)))
			w.wantState(gone)
		}
	})
	for _, outcome := range []lifecycle.Outcome{lifecycle.Deleted, lifecycle.Deferred, lifecycle.Kept} {
		if outcomes[outcome] < 20 {
			t.Errorf("too few cases are %s: %v", outcome, outcomes)
		}
	}
}
