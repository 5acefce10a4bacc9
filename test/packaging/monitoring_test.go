package packaging

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth-dev/berth/test/install/manifest"
)

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string      `json:"name"`
	Rules []alertRule `json:"rules"`
}

type alertRule struct {
	Alert string `json:"alert"`
	Expr  string `json:"expr"`
}

// needsAnotherCluster reports whether the query names a series or a label that only --clusters brings.
func (r alertRule) needsAnotherCluster() bool {
	return regexp.MustCompile(`berth_cluster_connected|\bcluster\b|namespace/`).MatchString(r.Expr)
}

// alertFile is the PrometheusRule's spec, which the operator hands to Prometheus as it is.
func alertFile(t *testing.T) json.RawMessage {
	t.Helper()
	set := manifest.Split(t, manifest.Read(t, "config", "components", "monitoring", "alerts.yaml"))
	return manifest.Get[struct{ Spec json.RawMessage }](t, set, "PrometheusRule/berth").Spec
}

func alertQueries(t *testing.T) []alertRule {
	t.Helper()
	var file ruleFile
	manifest.Must(t, json.Unmarshal(alertFile(t), &file))
	var rules []alertRule
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries gives the panels' queries as rules, which promtool can parse.
func dashboardQueries(t *testing.T) []alertRule {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			ID      int
			Targets []struct{ RefID, Expr string }
		}
	}
	manifest.Must(t, json.Unmarshal([]byte(manifest.Read(t, "config", "components", "dashboard", "dashboard.json")), &dashboard))
	var rules []alertRule
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, alertRule{
				Alert: fmt.Sprint("Panel", panel.ID, target.RefID), Expr: strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"),
			})
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return rules
}

var (
	// Of the words with an underscore, those that are not called are metrics.
	metricOrCall = regexp.MustCompile(`\b([a-z]+_[a-z_]+)(\(|\{[^}]*\})?`)
	matcher      = regexp.MustCompile(`(\w+)!?=("[^"]*")`)
	grouping     = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
)

// checkServed looks for each metric, label and label value of the queries in a scrape.
func checkServed(queries []alertRule, scrape string) error {
	lines := strings.Split(scrape, "\n")
	var faults []error
	for _, query := range queries {
		fault := func(format, what string) { faults = append(faults, fmt.Errorf("%s: "+format, query.Alert, what)) }
		// Prometheus adds these two.
		const added = `job="berth" instance=`
		var all []string
		for _, use := range metricOrCall.FindAllStringSubmatch(query.Expr, -1) {
			name, selector := use[1], use[2]
			if selector == "(" {
				continue
			}
			series := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
				return !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ")
			})
			if len(series) == 0 {
				fault("%s is not served", name)
			}
			if !strings.Contains(selector, `job="berth"`) {
				fault("%s is not narrowed to Berth's job", name)
			}
			text := added + strings.Join(series, "\n")
			for _, m := range matcher.FindAllStringSubmatch(selector, -1) {
				if !strings.Contains(text, m[1]+"="+m[2]) {
					fault("no series fits %s", name+"{"+m[0]+"}")
				}
			}
			all = append(all, text)
		}
		for _, group := range grouping.FindAllStringSubmatch(query.Expr, -1) {
			for label := range strings.SplitSeq(group[1], ", ") {
				if !strings.Contains(strings.Join(all, "\n"), label+"=") {
					fault("no series has the label %s", label)
				}
			}
		}
	}
	return errors.Join(faults...)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	cases := manifest.Read(t, "test", "packaging", "testdata", "alerts_test.yaml")
	for _, rule := range alertQueries(t) {
		if !strings.Contains(cases, "alertname: "+rule.Alert+"\n") {
			t.Errorf("testdata/alerts_test.yaml has no case in which %s fires", rule.Alert)
		}
	}
	promtool := tool(t, "promtool")
	promtool.dir = t.TempDir()
	promtool.run(t, "check", "rules", write(t, promtool.dir, "alerts.yaml", string(alertFile(t))))
	promtool.run(t, "test", "rules", write(t, promtool.dir, "alerts_test.yaml", cases))
}

func TestDashboardQueriesParse(t *testing.T) {
	file, err := json.Marshal(ruleFile{Groups: []ruleGroup{{Name: "dashboard", Rules: dashboardQueries(t)}}})
	manifest.Must(t, err)
	tool(t, "promtool").run(t, "check", "rules", write(t, t.TempDir(), "rules.yaml", string(file)))
}
