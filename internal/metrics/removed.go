package metrics

import (
	"slices"

	dto "github.com/prometheus/client_model/go"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// WithoutRemoved leaves out the series of the clusters that have been removed. controller-runtime
// and client-go keep those of a controller or a host for ever, and give no way to delete them.
type WithoutRemoved struct {
	ctrlmetrics.RegistererGatherer
	// IsRemoved gets each label of a series.
	IsRemoved func(label, value string) bool
}

// Gather is part of prometheus.Gatherer.
func (r WithoutRemoved) Gather() ([]*dto.MetricFamily, error) {
	families, err := r.RegistererGatherer.Gather()
	isRemoved := func(label *dto.LabelPair) bool { return r.IsRemoved(label.GetName(), label.GetValue()) }
	for _, family := range families {
		family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool { return slices.ContainsFunc(series.GetLabel(), isRemoved) })
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return len(family.Metric) == 0 }), err
}
