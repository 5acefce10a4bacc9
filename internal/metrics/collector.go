package metrics

import (
	"iter"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
)

var (
	namespacesDesc = prometheus.NewDesc("berth_namespaces",
		"Namespaces with a claim or a deletion ahead, by state.", []string{"state"}, nil)
	// clusterNamespacesDesc is the same metric for another cluster than the hub, whose series have no such label.
	clusterNamespacesDesc = prometheus.NewDesc("berth_namespaces",
		"Namespaces with a claim or a deletion ahead, by state.", []string{"cluster", "state"}, nil)
	connectedDesc = prometheus.NewDesc("berth_cluster_connected",
		"1 if Berth can work on a cluster that --clusters lists, else 0.", []string{"cluster"}, nil)
	brakedDesc = prometheus.NewDesc("berth_braked_namespaces",
		"Namespaces whose deletion waits for --brake-period.", nil, nil)
	keptDesc = prometheus.NewDesc("berth_kept_namespaces",
		"Namespaces that have stayed after their last claim ended, with no deletion ahead.", nil, nil)
	emptiedDesc = prometheus.NewDesc("berth_emptied_applicationsets",
		"ApplicationSets that have no Application left, while three or more of their namespaces wait for --brake-period.", nil, nil)
	waitingDesc = prometheus.NewDesc("berth_waiting_teardowns",
		"Deleted Applications whose teardown waits for Argo CD's cascade or delete hooks.", nil, nil)
	longestWaitDesc = prometheus.NewDesc("berth_longest_teardown_wait_seconds",
		"Time since the first of the Applications in berth_waiting_teardowns was deleted, or 0.", nil, nil)
	readableDesc = prometheus.NewDesc("berth_cluster_readable",
		"1 if Berth can read all that it follows, else 0. A source that it has no right to read does not count.", nil, nil)
)

// ClusterCollector computes its metrics from the view at each scrape.
type ClusterCollector struct {
	Namespaces     func() iter.Seq2[plan.Key, *plan.Namespace]
	Applications   func() []*argocd.Application
	EmptiedAppSets func() int
	Err            func() error
	// Clusters says for each other cluster than the hub whether Berth is connected to it.
	Clusters func() map[string]bool
	// Elected keeps a standby from counting the namespaces a second time.
	Elected <-chan struct{}
}

// Describe is part of prometheus.Collector.
func (c ClusterCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- namespacesDesc
	descs <- connectedDesc
	descs <- brakedDesc
	descs <- keptDesc
	descs <- emptiedDesc
	descs <- waitingDesc
	descs <- longestWaitDesc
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
	type series struct{ cluster, state string }
	counts := map[series]float64{}
	var braked, kept float64
	for key, ns := range c.Namespaces() {
		if ns.Live() && ns.Record.IsBraked(time.Now()) {
			braked++
		}
		if ns.IsKept() {
			kept++
		}
		if ns.Record.Active() || ns.Terminating() && !ns.Expires.IsZero() {
			counts[series{key.Cluster, stateOf(ns)}]++
		}
	}
	samples <- prometheus.MustNewConstMetric(brakedDesc, prometheus.GaugeValue, braked)
	samples <- prometheus.MustNewConstMetric(keptDesc, prometheus.GaugeValue, kept)
	samples <- prometheus.MustNewConstMetric(emptiedDesc, prometheus.GaugeValue, float64(c.EmptiedAppSets()))
	c.collectWaits(samples)
	clusters := c.Clusters()
	for cluster, connected := range clusters {
		samples <- prometheus.MustNewConstMetric(connectedDesc, prometheus.GaugeValue, boolToFloat(connected), cluster)
	}
	for _, state := range []string{"owned", "unowned", "pending", "terminating", "stuck"} {
		samples <- prometheus.MustNewConstMetric(namespacesDesc, prometheus.GaugeValue, counts[series{v1alpha1.InCluster, state}], state)
		for cluster, connected := range clusters {
			if connected {
				samples <- prometheus.MustNewConstMetric(clusterNamespacesDesc, prometheus.GaugeValue, counts[series{cluster, state}], cluster, state)
			}
		}
	}
}

func (c ClusterCollector) collectWaits(samples chan<- prometheus.Metric) {
	var waiting float64
	var longest time.Duration
	for _, app := range c.Applications() {
		if app.DeletionTimestamp != nil && app.Finalizing() && slices.ContainsFunc(app.Finalizers, plan.IsFinalizer) {
			waiting++
			longest = max(longest, time.Since(app.DeletionTimestamp.Time))
		}
	}
	samples <- prometheus.MustNewConstMetric(waitingDesc, prometheus.GaugeValue, waiting)
	samples <- prometheus.MustNewConstMetric(longestWaitDesc, prometheus.GaugeValue, longest.Seconds())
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
