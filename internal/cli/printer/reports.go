package printer

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/keep"
	"github.com/berth-dev/berth/internal/cli/uninstall"
)

// Status lays out the report of status.
func (p *Page) Status(s *inspect.Status) {
	p.settings(s.Settings)
	var rules, failures, namespaces [][]cell
	for _, r := range s.Rules {
		reason := state(r.Reason)
		if reason.colour == plain {
			reason.colour = red
		}
		rules = append(rules, []cell{text(r.Name), text(r.Secret), text(fmt.Sprintf("%d/%d", r.Synced, r.Desired)), number(r.Failed), reason})
		for _, f := range r.Failures {
			failures = append(failures, []cell{text(r.Name), text(f.Namespace), {f.Reason, red}, text(f.Message)})
		}
		if !r.Ready && len(r.Failures) == 0 {
			failures = append(failures, []cell{text(r.Name), list(nil), reason, text(r.Message)})
		}
	}
	for _, ns := range s.Namespaces {
		namespaces = append(namespaces, []cell{text(ns.Name), until(ns.State, ns.Deadline), yesNo(ns.Owned), list(ns.Applications)})
	}
	p.table(rules, "RULE", "SECRET", "SYNCED", "FAILED", "STATUS")
	p.table(namespaces, "NAMESPACE", "STATE", "OWNED", "APPLICATIONS")
	p.table(failures, "FAILING", "NAMESPACE", "REASON", "MESSAGE")
	p.warnings(s.Warnings)
	switch {
	case s.PendingWrites > 0:
		p.line(yellow, count(s.PendingWrites, "write")+" outstanding; see plan.")
	case len(rules)+len(namespaces) == 0:
		p.line(plain, "No rule, and no claimed namespace.")
	}
}

func until(word string, deadline time.Time) cell {
	c := state(word)
	if !deadline.IsZero() {
		c.text += " (" + duration.HumanDuration(max(0, time.Until(deadline))) + " left)"
	}
	return c
}

// Explanation lays out the report of explain.
func (p *Page) Explanation(e *inspect.Explanation) {
	p.settings(e.Settings)
	ns := e.Namespace
	facts := []string{ns.Phase}
	for _, fact := range []struct {
		holds bool
		text  string
	}{
		{ns.Owned, "owned by Berth"},
		{!ns.Owned && ns.Phase != inspect.PhaseMissing, "not owned by Berth"},
		{ns.Protected, "protected"},
		{ns.Isolated, "isolated"},
		{ns.State == inspect.StateScheduled, "to be deleted at " + ns.Deadline.Format(time.RFC3339)},
		{ns.State == inspect.StateBlocked, "to be deleted if its other use ends by " + ns.Deadline.Format(time.RFC3339)},
	} {
		if fact.holds {
			facts = append(facts, fact.text)
		}
	}
	p.line(bold, "Namespace "+ns.Name+": "+strings.Join(facts, ", "))

	var secrets, applications [][]cell
	for _, s := range e.Secrets {
		secrets = append(secrets, []cell{text(s.Name), text(s.Rule), state(s.State), text(s.Reason)})
	}
	for _, a := range e.Applications {
		applications = append(applications, []cell{text(a.Namespace + "/" + a.Name), state(a.Claim), state(a.OnDelete), text(a.Reason)})
	}
	if p.table(secrets, "SECRET", "RULE", "STATE", "WHY"); len(secrets) == 0 {
		p.line(plain, "It gets no Secret.")
	}
	if p.table(applications, "APPLICATION", "CLAIM", "NAMESPACE ON DELETE", "WHY"); len(applications) == 0 {
		p.line(plain, "No Application targets it.")
	}
	p.writes(e.Writes)
	p.warnings(e.Warnings)
}

// Plan lays out the report of plan.
func (p *Page) Plan(plan *inspect.Plan) {
	p.settings(plan.Settings)
	p.writes(plan.Writes)
	p.warnings(plan.Warnings)
	if len(plan.Writes) == 0 {
		p.line(plain, "Berth has nothing to write.")
	} else {
		p.line(plain, "Berth would make "+count(len(plan.Writes), "write")+".")
	}
}

// Leftovers lays out the report of leftovers.
func (p *Page) Leftovers(l *inspect.Leftovers) {
	p.settings(l.Settings)
	var rows [][]cell
	for _, ns := range l.Namespaces {
		rows = append(rows, []cell{text(ns.Name), text(ns.MadeBy), text(duration.HumanDuration(time.Since(ns.Created))), yesNo(ns.Scheduled)})
	}
	if p.table(rows, "NAMESPACE", "MADE BY", "AGE", "TEARDOWN AHEAD"); len(rows) == 0 {
		p.line(plain, "No namespace is left over.")
	}
}

// Keep lays out the result of keep.
func (p *Page) Keep(r *keep.Result) {
	lines := [][]cell{{{r.Summary, bold}}}
	for _, note := range r.Notes {
		lines = append(lines, []cell{text(note)})
	}
	p.rows(lines)
}

// Diagnosis lays out the report of doctor.
func (p *Page) Diagnosis(d *doctor.Diagnosis) {
	p.settings(d.Settings)
	var rows [][]cell
	for _, check := range d.Checks {
		if len(check.Findings) == 0 {
			rows = append(rows, []cell{text(check.Name), state(check.Result), text(check.Summary)})
		}
		for _, finding := range check.Findings {
			rows = append(rows, []cell{text(check.Name), state(check.Result), text(finding.Object.String() + ": " + finding.Message)})
		}
	}
	p.table(rows, "CHECK", "RESULT", "DETAIL")
}

// Release lays out the result of release.
func (p *Page) Release(r *uninstall.Result) {
	done, summary := "released", "Released %s."
	if r.DryRun {
		done, summary = "released (dry run)", "Would release %s."
	}
	var applications, sets [][]cell
	for _, app := range r.Released {
		applications = append(applications, []cell{text(app.Namespace + "/" + app.Name), list(app.Finalizers), {done, green}})
	}
	for _, app := range r.Failed {
		applications = append(applications, []cell{text(app.Namespace + "/" + app.Name), list(app.Finalizers), {app.Error, red}})
	}
	for _, set := range r.ApplicationSets {
		sets = append(sets, []cell{text(set.Namespace + "/" + set.Name), list(set.Finalizers), {"take it out of the template, then release again", red}})
	}
	p.table(applications, "APPLICATION", "FINALIZER", "RESULT")
	p.table(sets, "APPLICATIONSET", "FINALIZER", "TO DO")
	p.line(plain, fmt.Sprintf(summary, count(len(r.Released), "Application")))
}
