// Package metrics has Berth's Prometheus metrics.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth-dev/berth/internal/plan"
)

const (
	resultSuccess = "success"
	resultError   = "error"
)

// Recorder are the series that the controllers write. None is labelled by namespace.
type Recorder struct {
	passes           *prometheus.CounterVec
	passDuration     prometheus.Histogram
	lastSuccess      prometheus.Gauge
	teardowns        *prometheus.CounterVec
	teardownDuration prometheus.Histogram
	copies           *prometheus.GaugeVec
	ruleReady        *prometheus.GaugeVec
}

// NewRecorder registers the series. Counters start at zero, so that a first increase shows.
func NewRecorder(registry prometheus.Registerer) *Recorder {
	with := promauto.With(registry)
	m := &Recorder{
		passes: with.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_sync_total", Help: "Passes over a namespace, by result.",
		}, []string{"result"}),
		passDuration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_sync_duration_seconds", Help: "Time of one pass over a namespace.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
		lastSuccess: with.NewGauge(prometheus.GaugeOpts{
			Name: "berth_last_success_timestamp_seconds", Help: "When a pass last succeeded.",
		}),
		teardowns: with.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_teardowns_total", Help: "Claims that have ended, by outcome.",
		}, []string{"outcome"}),
		teardownDuration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_teardown_duration_seconds", Help: "Time from an Application's deletion to the release of its finalizer.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 12),
		}),
		copies: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_copies", Help: "Namespaces that a rule targets, by the state of their copy.",
		}, []string{"rule", "state"}),
		ruleReady: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_rule_ready", Help: "1 if a rule is sound and every target has a current copy, else 0.",
		}, []string{"rule"}),
	}
	for _, result := range []string{resultSuccess, resultError} {
		m.passes.WithLabelValues(result)
	}
	for _, outcome := range []plan.Outcome{plan.Deleted, plan.Kept, plan.Shared, plan.Deferred, plan.TimedOut} {
		m.teardowns.WithLabelValues(string(outcome))
	}
	return m
}

// ObserveReconcile counts one pass over a namespace.
func (m *Recorder) ObserveReconcile(started time.Time, err error) {
	m.passDuration.Observe(time.Since(started).Seconds())
	if err != nil {
		m.passes.WithLabelValues(resultError).Inc()
		return
	}
	m.passes.WithLabelValues(resultSuccess).Inc()
	m.lastSuccess.SetToCurrentTime()
}

// ObserveWrite counts what a successful action has ended.
func (m *Recorder) ObserveWrite(action plan.Action) {
	for _, outcome := range action.Outcomes {
		m.teardowns.WithLabelValues(string(outcome)).Inc()
	}
	if action.Verb == plan.RemoveFinalizer && action.Application.DeletionTimestamp != nil {
		m.teardownDuration.Observe(time.Since(action.Application.DeletionTimestamp.Time).Seconds())
	}
}

// SetRule shows where a rule stands.
func (m *Recorder) SetRule(id string, ready bool, synced, failed, held int) {
	m.ruleReady.WithLabelValues(id).Set(truth(ready))
	for state, count := range map[string]int{"synced": synced, "failed": failed, "held": held} {
		m.copies.WithLabelValues(id, state).Set(float64(count))
	}
}

// ForgetRule drops the series of a rule that is gone.
func (m *Recorder) ForgetRule(id string) {
	m.ruleReady.DeleteLabelValues(id)
	m.copies.DeletePartialMatch(prometheus.Labels{"rule": id})
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
