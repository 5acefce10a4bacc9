// Package status is berth status: the state of the rules and of the claimed namespaces.
package status

import (
	"context"
	"slices"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// Status is the current state of the rules and the claimed namespaces.
type Status struct {
	Settings installed.Source `json:"settings"`
	// Healthy says that every rule is ready and every cluster connected, with no warning and no write outstanding.
	Healthy       bool                       `json:"healthy"`
	Clusters      []inspect.Cluster          `json:"clusters"`
	Rules         []inspect.Rule             `json:"rules"`
	Namespaces    []inspect.ClaimedNamespace `json:"namespaces"`
	Warnings      []inspect.Warning          `json:"warnings"`
	PendingWrites int                        `json:"pendingWrites"`
	// Kept are the namespaces that have stayed after their last claim ended.
	Kept []KeptNamespace `json:"kept"`
	// Freed is the sum over the namespaces that are asleep.
	Freed    inspect.Freed    `json:"freed"`
	Expiries []inspect.Expiry `json:"expiries"`
	// Saved is the sum over all sleeps of the namespaces that are still claimed.
	Saved  record.Savings  `json:"saved"`
	Caps   []sleep.Cap     `json:"caps"`
	Wakers []inspect.Waker `json:"wakers"`
}

// KeptNamespace has no claim any more, and no deletion ahead.
type KeptNamespace struct {
	// Cluster is absent for the hub.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	Owned   bool   `json:"owned"`
	// Status is the sentence of its berth.dev/status.
	Status string `json:"status"`
}

// reporter builds the report from a Snapshot.
type reporter struct {
	*inspect.Snapshot
}

// report counts an outstanding write as unhealthy. A working controller makes each write within
// moments, and a write that keeps failing usually leaves no other trace in the cluster.
func (s reporter) report(ctx context.Context) (*Status, error) {
	forecasts, err := s.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	report := &Status{
		Settings:   s.Controller.Source,
		Clusters:   s.Clusters,
		Rules:      s.Rules(forecasts),
		Namespaces: []inspect.ClaimedNamespace{},
		Kept:       []KeptNamespace{},
		Warnings:   append(inspect.WarningsOf(forecasts...), slices.Concat(s.RuleWarnings(), s.APIWarnings(), s.SetWarnings(), s.WakerWarnings())...),
		Caps:       s.View.Caps(),
		Wakers:     s.Wakers(),
		Expiries:   inspect.ExpiriesOf(forecasts),
	}
	for _, f := range forecasts {
		report.PendingWrites += len(f.Actions)
		if ns := f.Now.Namespace; ns.IsKept() {
			report.Kept = append(report.Kept, KeptNamespace{Cluster: f.Now.Key().OtherCluster(), Name: ns.Name, Owned: ns.Owned(), Status: ns.Status})
		}
		if ns := f.Now.Namespace; ns != nil && ns.Record.Active() {
			entry := inspect.DescribeClaimed(ns)
			entry.Cluster, entry.Sleep, entry.Waiting = f.Now.Key().OtherCluster(), inspect.SleepOf(f), inspect.WaitsOf(f)
			if entry.Sleep != nil {
				report.Freed = inspect.Freed(record.Requests(report.Freed).Add(record.Requests(entry.Sleep.Freed)))
				report.Saved = report.Saved.Add(entry.Sleep.Saved)
			}
			report.Namespaces = append(report.Namespaces, entry)
		}
	}
	if s.View.Hub.Rules.PendingSourceHistory() != nil {
		report.PendingWrites++
	}
	allRulesReady := !slices.ContainsFunc(report.Rules, func(r inspect.Rule) bool { return !r.Ready })
	hasFault := slices.ContainsFunc(report.Warnings, func(w inspect.Warning) bool { return !w.Advisory })
	report.Healthy = allRulesReady && report.PendingWrites == 0 && !hasFault && len(s.ClusterWarnings()) == 0
	return report, nil
}
