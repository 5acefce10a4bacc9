package testcluster

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Metrics is a scrape in Prometheus's text format.
type Metrics string

// Sum adds up the samples of a metric that have each of the labels, given as name="value".
// With no such sample it is NaN, so that a missing metric does not pass for zero.
func (m Metrics) Sum(name string, labels ...string) float64 {
	samples := m.samples(name, labels)
	if len(samples) == 0 {
		return math.NaN()
	}
	var sum float64
	for _, sample := range samples {
		fields := strings.Fields(sample)
		value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil {
			return math.NaN()
		}
		sum += value
	}
	return sum
}

// Has reports whether a metric has a sample with each of the labels.
func (m Metrics) Has(name string, labels ...string) bool {
	return len(m.samples(name, labels)) > 0
}

func (m Metrics) samples(name string, labels []string) []string {
	var samples []string
	for line := range strings.Lines(string(m)) {
		hasName := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		if hasName && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			samples = append(samples, line)
		}
	}
	return samples
}
