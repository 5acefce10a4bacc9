package planners_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func TestBerthWaitsForEachOfArgoCDsFinalizersWithoutLimit(t *testing.T) {
	for _, finalizer := range []string{
		argocd.ResourcesFinalizer, argocd.ResourcesFinalizer + "/background", argocd.ResourcesFinalizer + "/foreground",
		hookFinalizer, hookFinalizer + "/cleanup", "pre-delete-finalizer.argocd.argoproj.io",
	} {
		t.Run(finalizer, func(t *testing.T) {
			w, app := opened(t)
			w.startDeleting(app)
			setFinalizers(app, v1alpha1.Finalizer, finalizer)
			w.wait(24 * time.Hour)
			w.wantWrites(lifecycle.WriteStatus)

			// A delete hook needs a pull secret that works.
			w.pull().Content = content("rotated")
			w.settle()
			w.wantWrites(seed.UpdateCopy)

			dropFinalizers(app, finalizer)
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestBerthGoesLastEvenWithoutAClaim(t *testing.T) {
	for name, change := range (changes{
		"unlabelled":          func(_ *world, a *plan.Application) { clear(a.Labels) },
		"project missing":     func(_ *world, a *plan.Application) { a.Spec.Project = "missing" },
		"remote":              func(_ *world, a *plan.Application) { a.Spec.Destination.Server = farServer },
		"namespace protected": func(w *world, _ *plan.Application) { w.ns.Labels[v1alpha1.SwitchProtected] = "true" },
	}) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.namespace(0)
			app := w.app("web")
			change(w, app)
			setFinalizers(app, argocd.ResourcesFinalizer, v1alpha1.GeneratedFinalizer)
			w.startDeleting(app)
			w.settle()
			w.wantWrites()

			w.remove(app)
			w.settle()
			w.wantWrites(lifecycle.RemoveFinalizer)
			w.wantEvent("web", v1alpha1.ReasonReleased, "deletes nothing")
		})
	}
}

func TestTheWaitForAnOperationEndsWithTheTimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]nsState{10 * time.Minute: gone, 0: claimed} {
		w, app := opened(t)
		w.policy.TeardownTimeout = timeout
		app.Operation = &argocd.Operation{}
		w.remove(app)
		w.wait(9 * time.Minute)
		w.wantWrites(lifecycle.WriteStatus)
		w.wait(time.Minute)
		w.wantState(want)
	}
}

func block(w *world) {
	w.stuck = true
	w.ns.Status.Conditions = []corev1.NamespaceCondition{{Status: corev1.ConditionTrue, Message: "example.com/backup remains"}}
}

func TestAStuckNamespaceIsNamedAndWaitedForUntilTheTimeout(t *testing.T) {
	for timeout, held := range map[time.Duration]bool{10 * time.Minute: false, 0: true} {
		w, app := opened(t)
		w.policy.TeardownTimeout = timeout
		block(w)
		w.remove(app)
		w.settle()
		w.wantRequeueAfter(15 * time.Second)
		w.wait(time.Minute)
		w.wantFinalizer(app, true)
		w.wantEvent("web", v1alpha1.ReasonNamespaceStuck, "example.com/backup")
		w.wantEvent("preview", v1alpha1.ReasonNamespaceStuck, "example.com/backup")

		w.wait(9 * time.Minute)
		w.wantFinalizer(app, held)
		if !held {
			w.wantEvent("web", v1alpha1.ReasonTeardownTimedOut, "example.com/backup")
		}
	}
}

func TestAWaitingClaimIsToldWhatBlocksANamespaceThatBerthNeverHad(t *testing.T) {
	w := newWorld(t)
	w.namespace(time.Hour).DeletionTimestamp = new(w.stamp())
	block(w)
	w.app("web")
	w.wait(time.Minute)
	w.wantEvent("web", v1alpha1.ReasonNamespaceStuck, "example.com/backup")
}

func TestAClaimThatEndsWithItsNamespaceAndCannotBeRenewedIsReleasedOnce(t *testing.T) {
	w, _ := opened(t)
	w.ns.Labels[v1alpha1.SwitchProtected] = "true"
	w.stuck, w.ns.DeletionTimestamp = true, new(w.stamp())
	w.settle()
	w.wantWrites(lifecycle.RemoveFinalizer)
}

func TestARefusedTeardownIsGivenUpAfterTheTimeout(t *testing.T) {
	w, app := opened(t)
	w.remove(app)
	w.refusal = lifecycle.TeardownError{Message: "a policy denies it", Record: true}
	if step := decide(w.input()); len(step.Actions) > 0 {
		t.Fatalf("writes before the timeout: %q", verbs(step.Actions))
	}
	w.now = w.now.Add(w.policy.TeardownTimeout)
	w.run(1)
	w.wantWrites(lifecycle.RemoveFinalizer)
	w.wantEvent("web", v1alpha1.ReasonTeardownTimedOut, "a policy denies it")
}

func TestNamespaceCleanersFinalizerIsHonouredAndOthersStay(t *testing.T) {
	w := newWorld(t)
	w.namespace(0)
	app := w.app("web")
	app.Labels = map[string]string{v1alpha1.LabelCleanerManaged: "true"}
	setFinalizers(app, argocd.ResourcesFinalizer, v1alpha1.CleanerFinalizer, "example.com/other")
	w.remove(app)
	w.settle()
	w.wantState(gone)
	if want := []string{"example.com/other"}; !slices.Equal(app.Finalizers, want) {
		t.Errorf("finalizers = %q, want %q", app.Finalizers, want)
	}
}

func TestNamespaceCleanersFinalizerStaysOnALiveApplication(t *testing.T) {
	w := newWorld(t)
	setFinalizers(w.unmanaged("web"), v1alpha1.CleanerFinalizer)
	w.settle()
	w.wantWrites()
}

func TestBerthStopsAddingAFinalizerAfterThreeTries(t *testing.T) {
	w, app := opened(t)
	for _, want := range []plan.Verb{lifecycle.AddFinalizer, lifecycle.AddFinalizer, plan.WriteRecord} {
		dropFinalizers(app, v1alpha1.Finalizer)
		w.settle()
		w.wantWrites(want)
	}
	w.restart()
	w.settle()
	w.wantWrites()
	w.wantEvent("web", v1alpha1.ReasonFinalizerStripped, "metadata.finalizers")

	w.remove(app)
	w.settle()
	w.wantState(pending)
	w.wait(w.policy.Settle + time.Second)
	w.wantState(gone)
}

func TestBerthStopsReleasingAFinalizerAfterThreeTries(t *testing.T) {
	w := newWorld(t)
	app := w.unmanaged("web")
	for try := range 4 {
		setFinalizers(app, v1alpha1.Finalizer)
		w.settle()
		w.wantFinalizer(app, try == 3)
	}
	w.remove(app)
	w.settle()
	w.wantFinalizer(app, false)
}

func TestTheFinalizerStaysWhileAnotherNamespaceRecordsTheClaim(t *testing.T) {
	w := newWorld(t)
	app := w.unmanaged("web")
	setFinalizers(app, v1alpha1.Finalizer)
	app.ClaimsElsewhere = true
	w.settle()
	w.wantWrites()
}

func TestAnOldClaimThatCannotBeEndedHoldsNoDeletionForEver(t *testing.T) {
	w, app := opened(t)
	app.Spec.Destination.Namespace = "elsewhere"
	w.remove(app)
	w.refusal, w.now = lifecycle.TeardownError{Message: "denied", Record: true}, w.now.Add(w.policy.TeardownTimeout)
	if got := verbs(decide(w.input()).Actions); len(got) != 1 || got[0] != lifecycle.RemoveFinalizer {
		t.Fatalf("writes = %q, want a release", got)
	}
}

func TestTheCleanersFinalizerStaysOnAnApplicationThatBerthHasNotTakenOver(t *testing.T) {
	for name, change := range (changes{
		"not labelled": func(_ *world, a *plan.Application) { clear(a.Labels) },
		"refused":      func(w *world, _ *plan.Application) { w.policy.Projects = []string{"other"} },
	}) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.app("web")
			change(w, app)
			setFinalizers(app, v1alpha1.CleanerFinalizer)
			w.remove(app)
			w.wait(time.Hour)
			w.wantWrites()
		})
	}
}
