package planners_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

func (w *world) wantStatus(words ...string) {
	w.t.Helper()
	status := w.ns.Annotations[v1alpha1.AnnotationStatus]
	for _, word := range words {
		if !strings.Contains(status, word) {
			w.t.Fatalf("the status %q lacks %q", status, word)
		}
	}
}

func TestTheStatusSaysWhatBecomesOfTheNamespace(t *testing.T) {
	for status, change := range (changes{
		"It will be deleted when Application argocd/web is deleted, unless": func(*world, *plan.Application) {},
		"have all been deleted, unless":                                     func(w *world, _ *plan.Application) { w.app("other") },
		"after a wait of 120m, since it has a grace period":                 func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "2h" },
		"and not before 2026-03-03T00:00:00Z":                               func(w *world, _ *plan.Application) { w.ns.Annotations[keepUntil] = "2026-03-02" },
		"It will be kept when Application argocd/web is deleted, since the Namespace has berth.dev/on-delete=keep;": func(w *world, _ *plan.Application) {
			w.ns.Annotations[onDelete] = "keep"
		},
		"It is kept, since ": func(w *world, a *plan.Application) {
			w.keepVolumes("data")
			w.remove(a)
		},
		"will be deleted at 2026-03-01T12:00:01Z": func(w *world, a *plan.Application) {
			a.Annotations[gracePeriod] = "2h"
			w.remove(a)
		},
		"It is still in use (": func(w *world, a *plan.Application) {
			w.unmanaged("other")
			w.remove(a)
		},
	}) {
		t.Run(status, func(t *testing.T) {
			w, app := opened(t)
			change(w, app)
			w.settle()
			w.wantStatus(status)
		})
	}
}

func TestAStatusThatSomeoneChangesIsPutBack(t *testing.T) {
	w, _ := opened(t)
	w.ns.Annotations[v1alpha1.AnnotationStatus] = "It is kept."
	w.settle()
	w.wantWrites(lifecycle.WriteStatus)
	w.wantStatus("It will be deleted")
}

func TestAHookThatNeverEndsIsNamedAndThenWarnedOf(t *testing.T) {
	w, app := opened(t)
	w.startDeleting(app)
	setFinalizers(app, v1alpha1.Finalizer, hookFinalizer)
	w.settle()
	w.wantWrites()

	const wait = "has been waiting since 2026-03-01T10:00:00Z for its PostDelete hooks to finish"
	w.wait(time.Minute)
	w.wantStatus(wait)
	if len(w.last.Warnings) > 0 {
		t.Fatalf("Warnings after a minute: %+v", w.last.Warnings)
	}

	w.wait(10 * time.Minute)
	w.wantWrites()
	w.wantEvent("web", v1alpha1.ReasonTeardownWaiting, wait)
}

func TestAPlatformsNamespaceIsSeededAndKeptUnlessAdopted(t *testing.T) {
	for _, name := range []string{"openshift", "openshift-monitoring", "d8-system"} {
		for adopt, want := range map[string]nsState{"false": kept, "true": gone} {
			w := newWorld(t)
			w.name = name
			w.namespace(0).Labels[v1alpha1.SwitchAdopt] = adopt
			app := w.app("web")
			w.settle()
			w.wantSecrets("pull")
			w.remove(app)
			w.settle()
			w.wantState(want)
		}
	}
}

func TestASyncThatNeverEndsIsNamedAndThenTerminated(t *testing.T) {
	w, app := opened(t)
	app.Operation, app.Status.OperationState.Phase = &argocd.Operation{}, argocd.SyncRunning
	w.wait(time.Hour)
	w.wantWrites()

	w.startDeleting(app)
	w.wait(time.Minute)
	w.wantStatus("for its sync to end")
	w.wantRequeueAfter(9 * time.Minute)
	w.restart()
	w.wait(9 * time.Minute)
	w.wantWrites(lifecycle.TerminateSync)
	w.wantEvent("web", v1alpha1.ReasonSyncTerminated, "terminate-op")
	if len(w.last.Warnings) > 0 {
		t.Fatalf("Argo CD has had no time yet: %+v", w.last.Warnings)
	}

	w.endSync(app)
	w.remove(app)
	w.settle()
	w.wantState(gone)
}

func TestTheSyncOfAnApplicationWithoutAClaimIsLeftAlone(t *testing.T) {
	w, app := opened(t)
	app.Status.OperationState.Phase = argocd.SyncRunning
	clear(app.Labels)
	w.startDeleting(app)
	w.wait(time.Hour)
	if phase := app.Status.OperationState.Phase; phase != argocd.SyncRunning {
		t.Errorf("the sync is %s", phase)
	}
}
