package planners_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/conditions"
	"github.com/berth-dev/berth/internal/plan"
)

// showConditions makes the writes of that job, which began at started, and returns the Application's conditions by type.
func (w *world) showConditions(app *plan.Application, started time.Time) (shown map[string]string, writes int) {
	in := &conditions.Input{Input: w.input().ForSleep(), Warnings: map[types.UID][]plan.Event{}, Started: started}
	for _, warning := range w.last.Warnings {
		in.Warnings[warning.Regarding.UID] = append(in.Warnings[warning.Regarding.UID], warning)
	}
	for _, action := range conditions.Decide(in).Actions {
		app.Status.Conditions = action.Conditions
		for _, condition := range app.Status.Conditions {
			*condition.LastTransitionTime = condition.LastTransitionTime.Rfc3339Copy()
		}
		writes++
	}
	shown = map[string]string{}
	for _, condition := range app.Status.Conditions {
		shown[condition.Type] = condition.Message
	}
	return shown, writes
}

func TestTheConditionsFollowSleepAndTheWarnings(t *testing.T) {
	g := NewWithT(t)
	w, app := sleepy(t, sleepAfter, "1h", awakeHours, "mon")
	shown := func() map[string]string {
		w.settle()
		first, _ := w.showConditions(app, start)
		_, writes := w.showConditions(app, start)
		g.Expect(writes).To(BeZero())
		return first
	}
	g.Expect(shown()).To(BeEmpty())

	w.wait(2 * time.Hour)
	g.Expect(shown()).To(Equal(map[string]string{"BerthAsleep": "Namespace preview has been asleep since 2026-03-01T12:00:01Z. It is woken by the Sync button, " +
		"a push that changes what it deploys, the start of its berth.dev/awake-hours, or berth wake preview."}))

	w.cluster.Outage = &plan.Outage{Kind: plan.Unreachable, Since: w.now}
	g.Expect(shown()).To(And(HaveKey("BerthAsleep"), HaveKeyWithValue("BerthWarning", HavePrefix("ClusterUnavailable: "))))
	w.cluster.Outage = nil

	app.Annotations[sleepAfter] = "soon\x1b[2J"
	g.Expect(shown()).To(And(HaveLen(1), HaveKeyWithValue("BerthWarning", And(HavePrefix("InvalidValue: "), Not(ContainSubstring("\x1b"))))))
	app.Annotations[sleepAfter], app.Annotations[awakeHours] = "never", "always"
	g.Expect(shown()).To(BeEmpty())
}

func TestANewLeaderLeavesTheLastOnesWarningUntilItCanHaveFoundIt(t *testing.T) {
	g := NewWithT(t)
	w, app := sleepy(t, sleepAfter, "soon")
	w.showConditions(app, start.Add(-time.Hour))

	// The new leader starts in the very second of the last one's write.
	w.now, w.last.Warnings = w.now.Add(time.Millisecond), nil
	restarted := w.now
	shown, writes := w.showConditions(app, restarted)
	g.Expect(writes).To(BeZero())
	g.Expect(shown).To(HaveKey("BerthWarning"))
	w.now = w.now.Add(time.Minute)
	shown, _ = w.showConditions(app, restarted)
	g.Expect(shown).To(BeEmpty())
}

func TestAWarningFromTheSecondOfALeadersStartGoesWithItsCause(t *testing.T) {
	g := NewWithT(t)
	w, app := sleepy(t, sleepAfter, "soon")
	w.now = w.now.Add(time.Millisecond)
	started := w.now
	shown, _ := w.showConditions(app, started)
	g.Expect(shown).To(HaveKey("BerthWarning"))

	w.last.Warnings = nil
	shown, _ = w.showConditions(app, started)
	g.Expect(shown).To(BeEmpty())
}
