// Package plan is berth plan: every write that the controller would make now.
package plan

import (
	"context"
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/cli/files"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/rule"
)

// The actions that the planner has no verb for.
const (
	WriteStatus        = "write status"
	WriteSourceHistory = "write source history"
	WriteSeals         = "write seals"
)

// Plan is every write that the controller would make now, Events aside.
type Plan struct {
	Settings installed.Source `json:"settings"`
	// Writes are in order within a namespace. Status comes last.
	Writes   []inspect.Write   `json:"writes"`
	Warnings []inspect.Warning `json:"warnings"`
	// Expiries include those that are not due yet.
	Expiries []inspect.Expiry `json:"expiries"`
	// Files is set with -f.
	Files *files.Summary `json:"files,omitempty"`
}

// reporter builds the report from a Snapshot.
type reporter struct {
	*inspect.Snapshot
}

// report lists the writes, assuming that each of them succeeds.
func (s reporter) report(ctx context.Context) (*Plan, error) {
	forecasts, err := s.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	report := &Plan{Settings: s.Controller.Source, Writes: []inspect.Write{}, Warnings: inspect.WarningsOf(forecasts...), Expiries: inspect.ExpiriesOf(forecasts)}
	report.Warnings = append(report.Warnings, slices.Concat(s.ClusterWarnings(), s.APIWarnings(), s.SetWarnings(), s.WakerWarnings())...)
	for _, f := range forecasts {
		writes := inspect.WritesOf(f)
		if err := s.inspectAdoptions(ctx, f, writes, report); err != nil {
			return nil, err
		}
		report.Writes = append(report.Writes, writes...)
	}
	if configMap := s.View.Hub.Rules.PendingSourceHistory(); configMap != nil {
		report.Writes = append(report.Writes, inspect.Write{
			Action: WriteSourceHistory,
			Object: inspect.Object{Kind: rule.KindConfigMap, Namespace: configMap.Namespace, Name: configMap.Name},
			Reason: "it lists the labelled Secrets that have annotations or share a target name",
		})
	}
	if secret := s.View.Fleet.PendingSeals(); secret != nil {
		report.Writes = append(report.Writes, inspect.Write{
			Action: WriteSeals, Object: inspect.Object{Kind: rule.KindSecret, Namespace: secret.Namespace, Name: secret.Name},
			Reason: "it holds the keys with which Berth knows its own records on other clusters",
		})
	}
	report.Warnings = append(report.Warnings, s.RuleWarnings()...)
	now := time.Now()
	tallies := map[string]*results.Tally{}
	lastWrites := map[string]time.Time{}
	for _, r := range s.View.Rules().All() {
		tallies[r.ID] = &results.Tally{Outages: s.OutagesOf(r)}
	}
	for _, f := range forecasts {
		for _, c := range f.Copies {
			tallies[c.Rule].Add(f.Now.Key(), c)
		}
		for _, action := range f.Actions {
			if action.Content != nil {
				lastWrites[action.Copy.Rule()] = now
			}
		}
	}
	for _, r := range s.View.Rules().All() {
		summary := results.Summarize(r, tallies[r.ID])
		if !summary.Ready {
			report.Warnings = append(report.Warnings, inspect.Warning{Reason: summary.Reason, Object: inspect.ObjectOf(r.Object), Message: summary.Message})
		}
		stored := s.View.Hub.Rules.StoredStatus(r)
		if stored == nil {
			continue
		}
		if _, changed := summary.Status(*stored, r.Generation, lastWrites[r.ID], now); changed {
			report.Writes = append(report.Writes, inspect.Write{Action: WriteStatus, Object: inspect.ObjectOf(r.Object), Reason: summary.Message})
		}
	}
	return report, nil
}
