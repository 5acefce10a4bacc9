package testcluster

import (
	"slices"
	"strconv"
	"strings"
)

// Metrics is a scrape in Prometheus's text format.
type Metrics string

// Sum adds up the samples of a metric that have each of the labels, given as name="value".
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for line := range strings.Lines(string(m)) {
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") ||
			slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			continue
		}
		fields := strings.Fields(line)
		value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
		sum += value
	}
	return sum
}
