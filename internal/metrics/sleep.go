package metrics

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

var (
	sleepingDesc = prometheus.NewDesc("berth_sleeping_namespaces",
		"Namespaces that are asleep.", []string{"cluster"}, nil)
	freedCPUDesc = prometheus.NewDesc("berth_sleep_freed_cpu_cores",
		"CPU that the Pods of the sleeping namespaces had requested.", []string{"cluster"}, nil)
	freedMemoryDesc = prometheus.NewDesc("berth_sleep_freed_memory_bytes",
		"Memory that the Pods of the sleeping namespaces had requested.", []string{"cluster"}, nil)
	savedCPUDesc = prometheus.NewDesc("berth_sleep_saved_cpu_core_seconds_total",
		"The CPU that sleep has freed, times the seconds for which it has.", []string{"cluster"}, nil)
	savedMemoryDesc = prometheus.NewDesc("berth_sleep_saved_memory_byte_seconds_total",
		"The memory that sleep has freed, times the seconds for which it has.", []string{"cluster"}, nil)
	wakesDesc = prometheus.NewDesc("berth_wakes_total",
		"Wakes, by what caused them.", []string{"cause"}, nil)
	wakerDesc = prometheus.NewDesc("berth_waker_ready_pods",
		"Ready Pods of the waker, on each cluster where it is installed.", []string{"cluster"}, nil)
	overCapDesc = prometheus.NewDesc("berth_namespaces_over_cap",
		"Namespaces that are awake beyond the berth.dev/max-awake of their sets.", nil, nil)
	queryFailingDesc = prometheus.NewDesc("berth_activity_query_failing",
		"1 if the latest --activity-query failed, else 0.", nil, nil)
)

// SleepSource is the part of the view that a SleepCollector reads.
type SleepSource interface {
	Namespaces() iter.Seq2[plan.Key, *plan.Namespace]
	ConnectedClusters() map[string]bool
	Wakers() map[string]*sleep.Waker
	Caps() []sleep.Cap
}

// SleepCollector has the metrics of sleep. It computes most at each scrape.
type SleepCollector struct {
	Source         SleepSource
	IsQueryFailing func() bool
	// Elected keeps a standby from counting the namespaces a second time.
	Elected <-chan struct{}

	mu sync.Mutex
	// saved has, by cluster, the sleeps that have ended, and the others until scrapedAt.
	saved     map[string]record.Savings
	scrapedAt time.Time
	wakes     map[record.Cause]float64
}

// Start is called when this replica becomes the leader, and counts from then.
func (c *SleepCollector) Start(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scrapedAt = time.Now()
	return nil
}

// ObserveWake counts a wake, and the rest of the sleep that it ends.
func (c *SleepCollector) ObserveWake(cluster string, cause record.Cause, ended *record.Sleep) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wakes == nil {
		c.wakes = map[record.Cause]float64{}
	}
	c.wakes[cause]++
	c.addSavings(cluster, ended, time.Now())
}

// addSavings needs mu.
func (c *SleepCollector) addSavings(cluster string, state *record.Sleep, now time.Time) {
	if c.saved == nil {
		c.saved = map[string]record.Savings{}
	}
	c.saved[cluster] = c.saved[cluster].Add(state.SavedBetween(cmp.Or(c.scrapedAt, now), now))
}

// Describe is part of prometheus.Collector.
func (c *SleepCollector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{sleepingDesc, freedCPUDesc, freedMemoryDesc, savedCPUDesc, savedMemoryDesc, wakesDesc, wakerDesc, overCapDesc, queryFailingDesc} {
		descs <- desc
	}
}

// Collect is part of prometheus.Collector.
func (c *SleepCollector) Collect(samples chan<- prometheus.Metric) {
	select {
	case <-c.Elected:
	default:
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value float64, label string) {
		samples <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, label)
	}
	overCap := 0
	for _, set := range c.Source.Caps() {
		overCap += max(set.Awake-set.MaxAwake, 0)
	}
	gauge(overCapDesc, float64(overCap))
	gauge(queryFailingDesc, boolToFloat(c.IsQueryFailing()))
	for cluster, waker := range c.Source.Wakers() {
		gauge(wakerDesc, float64(waker.ReadyPods()), cluster)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	now, sleeping, freed := time.Now(), map[string]float64{v1alpha1.InCluster: 0}, map[string]record.Requests{}
	for cluster, connected := range c.Source.ConnectedClusters() {
		if connected {
			sleeping[cluster] = 0
		}
	}
	for key, ns := range c.Source.Namespaces() {
		if ns.Live() && ns.Record.IsAsleep() {
			sleeping[key.Cluster]++
			freed[key.Cluster] = freed[key.Cluster].Add(ns.Record.Sleep.Freed)
			c.addSavings(key.Cluster, ns.Record.Sleep, now)
		}
	}
	c.scrapedAt = now
	for cluster, count := range sleeping {
		gauge(sleepingDesc, count, cluster)
		gauge(freedCPUDesc, float64(freed[cluster].MilliCPU)/1000, cluster)
		gauge(freedMemoryDesc, float64(freed[cluster].MemoryBytes), cluster)
		counter(savedCPUDesc, c.saved[cluster].CoreSeconds, cluster)
		counter(savedMemoryDesc, c.saved[cluster].ByteSeconds, cluster)
	}
	for _, cause := range record.Causes {
		counter(wakesDesc, c.wakes[cause], string(cause))
	}
}
