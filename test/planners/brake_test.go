package planners_test

import (
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

func TestOnlyAVolumeOfALiveSetWaits(t *testing.T) {
	for name, change := range (changes{
		"there is no volume":           func(w *world, _ *plan.Application) { w.contents = nil },
		"the set is being deleted":     func(w *world, _ *plan.Application) { w.set.DeletionTimestamp = new(w.stamp()) },
		"the Application is an orphan": func(_ *world, a *plan.Application) { a.AppSet, a.OwnerReferences = nil, nil },
		"the brake is off":             func(w *world, _ *plan.Application) { w.policy.BrakePeriod = 0 },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := inSet(t)
			w.put(volumeClaim, "data")
			change(w, app)
			w.remove(app)
			w.settle()
			w.wantState(gone)
		})
	}
}

func braked(t *testing.T, key, value string) *world {
	t.Helper()
	w, app := inSet(t)
	app.Annotations[key] = value
	w.put(volumeClaim, "data")
	w.remove(app)
	w.settle()
	w.wantFinalizer(app, false)
	w.restart()
	return w
}

func TestAVolumeWaitsForTheBrakeOrALongerGracePeriod(t *testing.T) {
	for _, c := range []struct {
		key, value string
		wait       time.Duration
	}{{gracePeriod, "0", time.Hour}, {gracePeriod, "5m", time.Hour}, {onDelete, "force", time.Hour}, {gracePeriod, "3h", 3 * time.Hour}} {
		t.Run(c.value, func(t *testing.T) {
			w := braked(t, c.key, c.value)
			w.wait(c.wait - time.Second)
			w.wantState(pending)
			if len(w.last.Warnings) > 0 {
				t.Errorf("the wait is routine, but has Warnings: %+v", w.last.Warnings)
			}
			w.wait(2 * time.Second)
			w.wantState(gone)
		})
	}
}

func TestAReturningApplicationCancelsTheBrake(t *testing.T) {
	w := braked(t, gracePeriod, "0")
	w.wantEvent("web", v1alpha1.ReasonDeletionScheduled, "--brake-period")
	back := w.generated("web")
	w.wait(2 * time.Hour)
	w.wantState(claimed)
	w.remove(back)
	w.settle()
	w.wantRequeueAfter(time.Hour)
}

func TestAVolumeWaitsAlsoIfTheApplicationVanishedUnseen(t *testing.T) {
	w, app := inSet(t)
	w.set.Spec.Template.Metadata.Annotations = map[string]string{gracePeriod: "{{.grace}}"}
	w.put(volumeClaim, "data")
	w.vanish(app)
	w.settle()
	w.wantRequeueAfter(time.Hour)
}

func TestAnEmptiedSetIsWarnedOf(t *testing.T) {
	w := braked(t, gracePeriod, "0")
	w.setIsEmptied = true
	w.settle()
	w.wantEvent("previews", v1alpha1.ReasonMassDeletion, "generator")
}
