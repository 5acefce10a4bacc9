package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
)

// rememberingKeep is a shared namespace that one Application has left with on-delete: keep.
func rememberingKeep(t *testing.T) (*world, *plan.Application) {
	t.Helper()
	w, first := opened(t)
	first.Annotations[onDelete] = "keep"
	second := w.app("second")
	w.settle()
	w.remove(first)
	w.settle()
	return w, second
}

func TestALostRecordIsPutBack(t *testing.T) {
	w, app := rememberingKeep(t)
	before := w.ns.Annotations[v1alpha1.AnnotationRecord]
	w.wipeMetadata()
	w.settle()
	w.wantWrites(lifecycle.RestoreRecord)
	if after := w.ns.Annotations[v1alpha1.AnnotationRecord]; after != before {
		t.Errorf("the record is %s, want %s", after, before)
	}
	w.restart()
	w.remove(app)
	w.settle()
	w.wantState(kept)
}

func TestARecordThatWasLostUnseenIsWarnedOf(t *testing.T) {
	t.Run("a copy shows it", func(t *testing.T) {
		w, app := rememberingKeep(t)
		w.wipeMetadata()
		w.restart()
		w.settle()
		w.wantEvent("second", v1alpha1.ReasonRecordIgnored, "does not own")
		w.wantSecrets("pull")
		w.remove(app)
		w.settle()
		w.wantState(unowned)
	})
	for option, want := range map[string]nsState{"Replace=true": unowned, "Validate=false": gone} {
		t.Run("only the finalizer hints at it, with "+option, func(t *testing.T) {
			w, app := rememberingKeep(t)
			w.wipeMetadata()
			clear(w.secrets)
			w.restart()
			app.FinalizerFromBerth, app.Spec.SyncPolicy.SyncOptions = true, []string{option}
			w.settle()
			w.wantEvent("preview", v1alpha1.ReasonRecordIgnored, "finalizer")
			w.remove(app)
			w.settle()
			w.wantState(want)
		})
	}
}

func TestANewerRecordIsLeftAlone(t *testing.T) {
	w, app := opened(t)
	w.ns.Annotations[v1alpha1.AnnotationRecord] = newerRecord
	w.ns.Labels[v1alpha1.SwitchAdopt] = "true"
	w.wait(time.Hour)
	w.wantWrites()
	w.wantEvent("web", v1alpha1.ReasonClaimRefused, "upgrade Berth")
	w.remove(app)
	w.settle()
	w.wantWrites(lifecycle.RemoveFinalizer)
}

func TestTheAdviceClearsTheWarningAboutARestoredRecord(t *testing.T) {
	restored := func(t *testing.T, ending string) *world {
		w, app := opened(t)
		app.Annotations[onDelete], app.Annotations[gracePeriod] = ending, "1h"
		w.remove(app)
		w.settle()
		w.ns.UID = w.uid()
		w.settle()
		return w
	}
	if w := restored(t, "keep"); len(w.last.Warnings) > 0 {
		t.Errorf("a kept namespace has lost nothing, yet gets %+v", w.last.Warnings)
	}
	for key, value := range map[string]string{v1alpha1.SwitchAdopt: "true", onDelete: "keep"} {
		w := restored(t, "delete")
		w.wantEvent("preview", v1alpha1.ReasonRecordIgnored, "restore")
		w.ns.Labels[key] = value
		w.settle()
		if len(w.last.Warnings) > 0 {
			t.Errorf("with %s, %+v still stands", key, w.last.Warnings)
		}
	}
}

func TestAReplacedNamespaceWhoseApplicationListsTheFinalizerItselfIsNotOwnedAgain(t *testing.T) {
	w, app := rememberingKeep(t)
	w.wipeMetadata()
	clear(w.secrets)
	w.ns.Annotations[syncOptions] = "Replace=true"
	w.restart()
	w.wait(5 * time.Minute)
	w.wantEvent("preview", v1alpha1.ReasonRecordIgnored, "does not own")
	w.remove(app)
	w.settle()
	w.wantState(unowned)
}

func TestASyncThatReplacesTheNamespaceEndsNoKeepOfAPersons(t *testing.T) {
	for key, value := range map[string]string{onDelete: "keep", v1alpha1.SwitchProtected: "true", keepUntil: "2999-01-01"} {
		for manager, want := range map[string]bool{"kubectl": true, "argocd-controller": false} {
			w, app := opened(t)
			w.writeAs(manager, key, value)
			w.settle()
			w.wipeMetadata()
			w.settle()
			w.restart()
			w.remove(app)
			w.settle()
			if stays := w.ns != nil; stays != want {
				t.Errorf("with %s by %s, the namespace stays: %t", key, manager, stays)
			}
		}
	}
}

func TestSeedingLeavesTheCopyThatShowsALostRecordUntilTheOwnershipIsDecided(t *testing.T) {
	for _, jobs := range [][]job{{planSeeding, planLifecycle}, {planLifecycle, planSeeding}} {
		w, app := opened(t)
		w.ns.Annotations, w.ns.Labels, w.jobs = map[string]string{}, map[string]string{}, jobs
		w.remove(app)
		w.restart()
		w.settle()
		w.wantState(unowned)
		w.wantSecrets()
	}
}
