package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

const misspeltKey = "berth.dev/sleep-afer"

// keptInSet is a preview of a live set that something has kept for a day, across a restart.
func keptInSet(t *testing.T, keep func(*world, *plan.Application)) *world {
	t.Helper()
	w, app := inSet(t)
	keep(w, app)
	w.settle()
	w.remove(w.existing()...)
	w.settle()
	w.restart()
	w.wait(24 * time.Hour)
	w.wantState(kept)
	return w
}

func keepByNamespace(w *world, _ *plan.Application) { w.ns.Annotations[onDelete] = "keep" }
func keepByMark(w *world, _ *plan.Application)      { w.put(secretKind, "key", helmPolicy, "keep") }
func keepBySetKey(w *world, _ *plan.Application)    { w.set.Annotations[misspeltKey] = "1h" }
func undoKeep(w *world)                             { delete(w.ns.Annotations, onDelete) }
func forceSet(w *world)                             { w.set.Annotations[onDelete] = "force" }
func correctSet(w *world)                           { delete(w.set.Annotations, misspeltKey) }

type keepAndChange struct {
	keep   func(*world, *plan.Application)
	change func(*world)
}

func TestAPersonEndsAKeep(t *testing.T) {
	for name, c := range map[string]keepAndChange{
		"berth keep --undo":                                {keepByNamespace, undoKeep},
		"force on the set":                                 {keepByMark, forceSet},
		"force in the template":                            {keepByMark, func(w *world) { w.set.Spec.Template.Metadata.Annotations = map[string]string{onDelete: "force"} }},
		"force in place of keep":                           {func(w *world, _ *plan.Application) { w.set.Annotations[onDelete] = "keep" }, forceSet},
		"a corrected key on the set":                       {keepBySetKey, correctSet},
		"a corrected key on the set of a shared namespace": {func(w *world, a *plan.Application) { keepBySetKey(w, a); w.generated("db") }, correctSet},
		"a corrected key on the Namespace": {
			func(w *world, _ *plan.Application) { w.ns.Annotations["berth.dev/kep"] = "1" }, func(w *world) { delete(w.ns.Annotations, "berth.dev/kep") },
		},
		"a corrected key in the template": {
			func(w *world, a *plan.Application) {
				a.Annotations[misspeltKey] = "1h"
				w.set.Spec.Template.Metadata.Annotations = map[string]string{misspeltKey: "1h"}
			},
			func(w *world) { w.set.Spec.Template.Metadata.Annotations = nil },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := keptInSet(t, c.keep)
			c.change(w)
			w.settle()
			w.wantEvent("preview", v1alpha1.ReasonDeletionScheduled, "what kept it has been withdrawn")
			w.restart()
			w.wait(w.policy.Settle - time.Second)
			w.wantState(pending)
			w.wait(2 * time.Second)
			w.wantState(gone)
		})
	}
}

func TestNothingElseEndsAKeep(t *testing.T) {
	ownKeep := func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" }
	for name, c := range map[string]keepAndChange{
		"the marked object goes": {keepByMark, func(w *world) { w.contents = nil }},
		"the set loses its keep": {func(w *world, _ *plan.Application) { w.set.Annotations[onDelete] = "keep" }, func(w *world) { clear(w.set.Annotations) }},
		"the set loses its keep, and later a typo": {
			func(w *world, _ *plan.Application) { w.set.Annotations[onDelete] = "keep" },
			func(w *world) {
				clear(w.set.Annotations)
				w.settle()
				keepBySetKey(w, nil)
				w.settle()
				correctSet(w)
			},
		},
		"the set is deleted":             {keepBySetKey, func(w *world) { w.set = nil }},
		"the annotations are replaced":   {keepByNamespace, (*world).wipeMetadata},
		"force, against an own keep":     {ownKeep, forceSet},
		"force, against the Namespace":   {keepByNamespace, forceSet},
		"--undo, while a mark is there":  {func(w *world, a *plan.Application) { keepByNamespace(w, a); keepByMark(w, a) }, undoKeep},
		"the key is corrected to a keep": {keepBySetKey, func(w *world) { correctSet(w); w.set.Annotations[onDelete] = "keep" }},
		"the key is misspelt anew":       {keepBySetKey, func(w *world) { correctSet(w); w.set.Annotations["berth.dev/sleep"] = "1h" }},
		"a key of the set is corrected, and another is the Application's": {
			func(w *world, a *plan.Application) { keepBySetKey(w, a); a.Annotations["berth.dev/ondelete"] = "keep" }, correctSet,
		},
		"force, on what Berth does not own": {keepByMark, func(w *world) { w.ns.UID = w.uid(); forceSet(w) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := keptInSet(t, c.keep)
			c.change(w)
			for range 3 {
				w.wait(24 * time.Hour)
				if w.ns == nil || w.record().Active() {
					t.Fatalf("it is not kept; Events: %+v", w.events)
				}
			}
		})
	}
}

func TestTheEndOfAKeepShortensNoWait(t *testing.T) {
	t.Run("the brake", func(t *testing.T) {
		w, app := inSet(t)
		w.keepVolumes("data")
		w.remove(app)
		w.settle()
		forceSet(w)
		w.settle()
		w.wantRequeueAfter(time.Hour)
	})
	t.Run("the grace period that the key was meant to be", func(t *testing.T) {
		w := keptInSet(t, func(w *world, _ *plan.Application) { w.set.Annotations[gracePeriod] = "7" })
		w.set.Annotations[gracePeriod] = "7d"
		w.settle()
		w.wantRequeueAfter(7 * 24 * time.Hour)
	})
}

func TestAKeepOnTheSetCountsDuringAWait(t *testing.T) {
	w := braked(t, gracePeriod, "0")
	w.set.Annotations[onDelete] = "keep"
	w.wait(2 * time.Hour)
	w.wantState(kept)
}
