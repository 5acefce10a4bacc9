package metrics

import (
	"iter"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

var (
	namespacesDesc = prometheus.NewDesc("berth_namespaces",
		"Namespaces with a claim or a deletion ahead, by state.", []string{"state"}, nil)
	brakedDesc = prometheus.NewDesc("berth_braked_namespaces",
		"Namespaces whose deletion waits for --brake-period.", nil, nil)
	readableDesc = prometheus.NewDesc("berth_cluster_readable",
		"1 if Berth can read all that it follows, else 0. A source that it has no right to read does not count.", nil, nil)
)

// ClusterCollector computes its metrics from the view at each scrape.
type ClusterCollector struct {
	Namespaces func() iter.Seq2[plan.Key, *plan.Namespace]
	Err        func() error
	// Elected keeps a standby from counting the namespaces a second time.
	Elected <-chan struct{}
}

// Describe is part of prometheus.Collector.
func (c ClusterCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- namespacesDesc
	descs <- brakedDesc
	descs <- readableDesc
}

// Collect is part of prometheus.Collector.
func (c ClusterCollector) Collect(samples chan<- prometheus.Metric) {
	samples <- prometheus.MustNewConstMetric(readableDesc, prometheus.GaugeValue, boolToFloat(c.Err() == nil))
	select {
	case <-c.Elected:
	default:
		return
	}
	counts := map[string]float64{"owned": 0, "unowned": 0, "pending": 0, "terminating": 0, "stuck": 0}
	braked := 0.0
	for _, ns := range c.Namespaces() {
		if ns.Live() && slices.ContainsFunc(ns.Record.AllClaims(), isBraked) {
			braked++
		}
		if ns.Record.Active() {
			counts[stateOf(ns)]++
		}
	}
	samples <- prometheus.MustNewConstMetric(brakedDesc, prometheus.GaugeValue, braked)
	for state, count := range counts {
		samples <- prometheus.MustNewConstMetric(namespacesDesc, prometheus.GaugeValue, count, state)
	}
}

func isBraked(claim record.Claim) bool { return claim.BrakedUntil.After(time.Now()) }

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
