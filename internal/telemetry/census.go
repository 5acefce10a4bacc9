package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-dev/berth/internal/plan"
)

var (
	namespacesSeries = prometheus.NewDesc("berth_namespaces", "Namespaces with a claim or a deletion ahead, by state.", []string{"state"}, nil)
	readableSeries   = prometheus.NewDesc("berth_cluster_readable", "1 if Berth can read all that it follows, single sources aside, else 0.", nil, nil)
)

// Census gives the series that are read off the view at each scrape.
type Census struct {
	Namespaces func() []*plan.Namespace
	Err        func() error
	// Elected keeps a standby from counting the namespaces a second time.
	Elected <-chan struct{}
}

// Describe is part of prometheus.Collector.
func (c Census) Describe(series chan<- *prometheus.Desc) {
	series <- namespacesSeries
	series <- readableSeries
}

// Collect is part of prometheus.Collector.
func (c Census) Collect(samples chan<- prometheus.Metric) {
	samples <- prometheus.MustNewConstMetric(readableSeries, prometheus.GaugeValue, truth(c.Err() == nil))
	select {
	case <-c.Elected:
	default:
		return
	}
	counts := map[string]float64{"owned": 0, "unowned": 0, "pending": 0, "terminating": 0, "stuck": 0}
	for _, ns := range c.Namespaces() {
		if ns.Record.Active() {
			counts[stateOf(ns)]++
		}
	}
	for state, count := range counts {
		samples <- prometheus.MustNewConstMetric(namespacesSeries, prometheus.GaugeValue, count, state)
	}
}

func stateOf(ns *plan.Namespace) string {
	switch {
	case ns.Terminating() && len(ns.Blockers) > 0 && time.Since(ns.Deleted) > time.Minute:
		return "stuck"
	case ns.Terminating():
		return "terminating"
	case ns.Record.Pending != nil:
		return "pending"
	case ns.Owned():
		return "owned"
	}
	return "unowned"
}
