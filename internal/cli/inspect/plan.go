package inspect

import (
	"context"
	"slices"
	"time"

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
	Writes   []Write   `json:"writes"`
	Warnings []Warning `json:"warnings"`
	// Expiries include those that are not due yet.
	Expiries []Expiry `json:"expiries"`
	// Files is set with -f.
	Files *Files `json:"files,omitempty"`
}

// Files says which of the objects in the files a Plan takes as applied, and which have no bearing on it.
type Files struct {
	Applied []Object `json:"applied"`
	Ignored []Object `json:"ignored"`
}

// Plan lists the writes, assuming that each of them succeeds.
func (s *Snapshot) Plan(ctx context.Context) (*Plan, error) {
	forecasts, err := s.Forecasts(ctx)
	if err != nil {
		return nil, err
	}
	report := &Plan{Settings: s.Controller.Source, Writes: []Write{}, Warnings: warningsOf(forecasts...), Expiries: expiriesOf(forecasts)}
	report.Warnings = append(report.Warnings, slices.Concat(s.clusterWarnings(), s.APIWarnings())...)
	for _, f := range forecasts {
		writes := writesOf(f)
		if err := s.inspectAdoptions(ctx, f, writes, report); err != nil {
			return nil, err
		}
		report.Writes = append(report.Writes, writes...)
	}
	if configMap := s.View.Hub.Rules.PendingSourceHistory(); configMap != nil {
		report.Writes = append(report.Writes, Write{
			Action: WriteSourceHistory,
			Object: Object{Kind: rule.KindConfigMap, Namespace: configMap.Namespace, Name: configMap.Name},
			Reason: "it lists the labelled Secrets that have annotations or share a target name",
		})
	}
	if secret := s.View.Fleet.PendingSeals(); secret != nil {
		report.Writes = append(report.Writes, Write{
			Action: WriteSeals, Object: Object{Kind: rule.KindSecret, Namespace: secret.Namespace, Name: secret.Name},
			Reason: "it holds the keys with which Berth knows its own records on other clusters",
		})
	}
	report.Warnings = append(report.Warnings, s.ruleWarnings()...)
	now := time.Now()
	tallies := map[string]*results.Tally{}
	lastWrites := map[string]time.Time{}
	for _, r := range s.View.Rules().All() {
		tallies[r.ID] = &results.Tally{Outages: s.outagesOf(r)}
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
			report.Warnings = append(report.Warnings, Warning{Reason: summary.Reason, Object: ObjectOf(r.Object), Message: summary.Message})
		}
		stored := s.View.Hub.Rules.StoredStatus(r)
		if stored == nil {
			continue
		}
		if _, changed := summary.Status(*stored, r.Generation, lastWrites[r.ID], now); changed {
			report.Writes = append(report.Writes, Write{Action: WriteStatus, Object: ObjectOf(r.Object), Reason: summary.Message})
		}
	}
	return report, nil
}
