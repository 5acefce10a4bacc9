package testcluster

import (
	"math"
	"testing"
)

func TestAMissingMetricIsNotZero(t *testing.T) {
	const m Metrics = "copies{state=\"synced\"} 2\ncopies{state=\"failed\"} 1\ncopies_total 7\nready 0\n"
	if all, failed, ready := m.Sum("copies"), m.Sum("copies", `state="failed"`), m.Sum("ready"); all != 3 || failed != 1 || ready != 0 {
		t.Errorf("got the sums %v, %v and %v, want 3, 1 and 0", all, failed, ready)
	}
	if !math.IsNaN(m.Sum("absent")) || !math.IsNaN(m.Sum("copies", `state="held"`)) {
		t.Error("the sum of no samples is a number, want NaN")
	}
	if !m.Has("ready") || m.Has("absent") {
		t.Error("Has does not tell a zero from a missing metric")
	}
}
