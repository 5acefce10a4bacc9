package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

func TestTheBrakeNeedsThreeNamespacesAndHalfOfThem(t *testing.T) {
	for _, c := range []struct {
		previews, closed int
		want             nsState
	}{
		{2, 2, gone}, {3, 2, gone}, {3, 3, pending}, {6, 3, pending}, {7, 3, gone}, {30, 14, gone}, {30, 15, pending},
	} {
		t.Run(fmt.Sprint(c.closed, " of ", c.previews), func(t *testing.T) {
			w, app := inSet(t, c.previews-1)
			w.closePeers(c.closed - 1)
			w.remove(app)
			w.settle()
			w.wait(3 * time.Second)
			w.wantState(c.want)
			w.wantFinalizer(app, false)
		})
	}
}

func TestTheBrakeIsOnlyForABurstOfALiveSet(t *testing.T) {
	for name, change := range map[string]func(*world, *plan.Application){
		"the others went over two minutes ago": func(w *world, _ *plan.Application) { w.now = w.now.Add(2*time.Minute + time.Second) },
		"the set is being deleted":             func(w *world, _ *plan.Application) { w.set = nil },
		"the Application is an orphan":         func(_ *world, a *plan.Application) { a.AppSet, a.OwnerReferences = nil, nil },
		"the brake is off":                     func(w *world, _ *plan.Application) { w.policy.BrakePeriod = 0 },
		"the others were renamed": func(w *world, _ *plan.Application) {
			for _, peer := range w.peers {
				w.peers = append(w.peers, plan.AppSetMember{Namespace: peer.Namespace, Created: peer.Deleted})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, app := inSet(t, 3)
			w.closePeers(3)
			change(w, app)
			w.remove(app)
			w.wait(3 * time.Second)
			w.wantState(gone)
		})
	}
}

func braked(t *testing.T, key, value string) *world {
	t.Helper()
	w, app := inSet(t, 3)
	app.Annotations[key] = value
	w.closePeers(3)
	w.remove(app)
	w.settle()
	w.wantFinalizer(app, false)
	w.wantEvent("previews", v1alpha1.ReasonMassDeletion, "generator")
	w.restart()
	w.peers = nil
	return w
}

func TestTheBrakeIsAGracePeriod(t *testing.T) {
	for _, c := range []struct {
		key, value string
		wait       time.Duration
	}{{gracePeriod, "0", time.Hour}, {onDelete, "force", time.Hour}, {gracePeriod, "3h", 3 * time.Hour}} {
		t.Run(c.value, func(t *testing.T) {
			w := braked(t, c.key, c.value)
			w.wait(c.wait - time.Second)
			w.wantState(pending)
			w.wait(2 * time.Second)
			w.wantState(gone)
		})
	}
	t.Run("a returning Application cancels it", func(t *testing.T) {
		w := braked(t, gracePeriod, "0")
		w.wantEvent("web", v1alpha1.ReasonDeletionScheduled, "--brake-period")
		back := w.generated("web")
		w.wait(2 * time.Hour)
		w.wantState(claimed)
		if len(w.last.Warnings) > 0 {
			t.Errorf("Warnings still stand: %+v", w.last.Warnings)
		}
		w.remove(back)
		w.settle()
		w.wantState(gone)
	})
}

func TestTheBrakeHoldsForACascadeThatOutlastsTheBurst(t *testing.T) {
	w, app := inSet(t, 3)
	w.closePeers(3)
	w.startDeleting(app)
	w.settle()

	w.restart()
	w.peers = nil
	w.addPeers(3)
	w.now = w.now.Add(10 * time.Minute)
	w.remove(app)
	w.settle()
	w.wantState(pending)
}

func TestTheBrakeCatchesADeletionThatWasScheduledBeforeTheBurstShowed(t *testing.T) {
	w, app := inSet(t, 3)
	app.Annotations[gracePeriod] = "1m"
	w.remove(app)
	w.settle()
	w.now = w.now.Add(30 * time.Second)
	w.closePeers(2)
	w.wait(time.Minute)
	w.wantState(pending)
	w.wait(time.Hour)
	w.wantState(gone)
}

func TestPreviewsThatHaveReturnedCountAsTheSetsAgain(t *testing.T) {
	w, app := inSet(t, 20)
	w.closePeers(20)
	w.now = w.now.Add(5 * time.Second)
	for _, peer := range w.peers {
		w.peers = append(w.peers, plan.AppSetMember{Namespace: peer.Namespace, Created: w.now})
	}
	w.now = w.now.Add(20 * time.Second)
	w.closePeers(2)
	w.remove(app)
	w.wait(3 * time.Second)
	w.wantState(gone)
}
