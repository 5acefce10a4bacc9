// Package metrics has Berth's Prometheus metrics.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/berth-dev/berth/internal/lifecycle"
)

const (
	resultSuccess = "success"
	resultError   = "error"
)

// Recorder has the metrics that the controllers write. None is labelled by namespace.
type Recorder struct {
	reconciles        *prometheus.CounterVec
	reconcileDuration prometheus.Histogram
	lastSuccess       prometheus.Gauge
	teardowns         *prometheus.CounterVec
	teardownDuration  prometheus.Histogram
	copies            *prometheus.GaugeVec
	ruleReady         *prometheus.GaugeVec
}

// NewRecorder registers the series. Counters start at zero, so that a first increase shows.
func NewRecorder(registry prometheus.Registerer) *Recorder {
	factory := promauto.With(registry)
	r := &Recorder{
		reconciles: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_sync_total", Help: "Passes over a namespace, by result.",
		}, []string{"result"}),
		reconcileDuration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_sync_duration_seconds", Help: "Time of one pass over a namespace.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
		lastSuccess: factory.NewGauge(prometheus.GaugeOpts{
			Name: "berth_last_success_timestamp_seconds", Help: "When a pass last succeeded.",
		}),
		teardowns: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_teardowns_total", Help: "Claims that have ended and namespaces that have expired, by outcome.",
		}, []string{"outcome"}),
		teardownDuration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "berth_teardown_duration_seconds", Help: "Time from an Application's deletion to the release of its finalizer.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 12),
		}),
		copies: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_copies", Help: "Namespaces that a rule targets, by the state of their copy.",
		}, []string{"rule", "state"}),
		ruleReady: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_rule_ready", Help: "1 if a rule is valid and every target has a current copy, else 0.",
		}, []string{"rule"}),
	}
	for _, result := range []string{resultSuccess, resultError} {
		r.reconciles.WithLabelValues(result)
	}
	for _, outcome := range []lifecycle.Outcome{lifecycle.Deleted, lifecycle.Kept, lifecycle.Shared, lifecycle.Deferred, lifecycle.TimedOut, lifecycle.Expired} {
		r.teardowns.WithLabelValues(string(outcome))
	}
	return r
}

// ObserveReconcile counts one reconcile of a namespace.
func (r *Recorder) ObserveReconcile(started time.Time, err error) {
	r.reconcileDuration.Observe(time.Since(started).Seconds())
	if err != nil {
		r.reconciles.WithLabelValues(resultError).Inc()
		return
	}
	r.reconciles.WithLabelValues(resultSuccess).Inc()
	r.lastSuccess.SetToCurrentTime()
}

// ObserveWrite counts the claims that a successful write has ended, and times a finished teardown.
func (r *Recorder) ObserveWrite(action lifecycle.Action) {
	for _, outcome := range action.Outcomes {
		r.teardowns.WithLabelValues(string(outcome)).Inc()
	}
	if action.Verb == lifecycle.RemoveFinalizer && action.Application.DeletionTimestamp != nil {
		r.teardownDuration.Observe(time.Since(action.Application.DeletionTimestamp.Time).Seconds())
	}
}

// SetRule sets a rule's readiness and its counts of copies.
func (r *Recorder) SetRule(id string, ready bool, synced, failed, held int) {
	r.ruleReady.WithLabelValues(id).Set(boolToFloat(ready))
	for state, count := range map[string]int{"synced": synced, "failed": failed, "held": held} {
		r.copies.WithLabelValues(id, state).Set(float64(count))
	}
}

// ForgetRule drops the series of a rule that is gone.
func (r *Recorder) ForgetRule(id string) {
	r.ruleReady.DeleteLabelValues(id)
	r.copies.DeletePartialMatch(prometheus.Labels{"rule": id})
}

func boolToFloat(value bool) float64 {
	if value {
		return 1
	}
	return 0
}
