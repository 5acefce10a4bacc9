package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/results"
)

// NewCommand is berth status.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the rules and the claimed namespaces",
		Long: `Show the rules and the claimed namespaces.

It exits 1 if a rule is broken, a copy is missing or out of date, a cluster is
not connected, a Warning of a fault applies, or the controller has a write
outstanding. A namespace that is kept, or will be, is no fault.`,
		Example: `  # Everything at a glance
  berth status

  # The rules that need attention
  berth status -o json | jq '.rules[] | select(.ready | not)'`,
	}
	flags := command.NewReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snapshot, err := flags.Snapshot(cmd.Context())
		if err != nil {
			return err
		}
		status, err := reporter{snapshot}.report(cmd.Context())
		if err != nil {
			return err
		}
		if err := printer.Print(cmd.OutOrStdout(), *flags.Format, status, printStatus); err != nil {
			return err
		}
		return command.FindingUnless(status.Healthy)
	}
	return cmd
}

func printStatus(page *printer.Page, status *Status) {
	layout.PrintSettings(page, status.Settings)
	isWarnedOf := func(message string) bool {
		return slices.ContainsFunc(status.Warnings, func(w inspect.Warning) bool { return strings.Contains(w.Message, message) })
	}
	var clusters, rules, failures, namespaces []printer.Row
	for _, cluster := range status.Clusters {
		clusters = append(clusters, printer.Row{printer.Text(cluster.Name), layout.StateCell(cluster.State), printer.Text(cluster.Message)})
	}
	for _, rule := range status.Rules {
		name := printer.Text(rule.Name)
		synced := printer.Text(fmt.Sprintf("%d/%d", rule.Synced, rule.Desired))
		reason := ruleStateCell(rule)
		rules = append(rules, printer.Row{name, writesCell(rule), synced, layout.NumberCell(rule.Failed), reason})
		for _, failure := range rule.Failures {
			if isWarnedOf(failure.Message) {
				continue
			}
			failures = append(failures, printer.Row{
				name, printer.Text(results.Where(failure)), printer.Coloured(printer.Red, failure.Reason), printer.Text(failure.Message),
			})
		}
		if !rule.Ready && len(rule.Failures) == 0 && !isWarnedOf(rule.Message) {
			failures = append(failures, printer.Row{name, layout.ListCell(nil), reason, printer.Text(rule.Message)})
		}
	}
	namespaceHeadings := []string{"NAMESPACE", "STATE", "OWNED", "APPLICATIONS"}
	anySleeps := slices.ContainsFunc(status.Namespaces, func(ns inspect.ClaimedNamespace) bool { return ns.Sleep != nil })
	if anySleeps {
		namespaceHeadings = append(namespaceHeadings, "SLEEP")
	}
	for _, ns := range status.Namespaces {
		name := plan.Key{Cluster: ns.Cluster, Namespace: ns.Name}
		row := printer.Row{printer.Text(name.String()), namespaceStateCell(ns), layout.YesNoCell(ns.Owned), layout.ListCell(ns.Applications), layout.SleepCell(ns.Sleep)}
		namespaces = append(namespaces, row[:len(namespaceHeadings)])
	}
	page.Table(clusters, "CLUSTER", "STATE", "WHY")
	page.Table(rules, "RULE", "WRITES", "SYNCED", "FAILED", "STATUS")
	page.Table(namespaces, namespaceHeadings...)
	switch kept := status.Kept; {
	case len(kept) == 1:
		name := plan.Key{Cluster: kept[0].Cluster, Namespace: kept[0].Name}
		page.Line(printer.Plain, "1 namespace is kept after its last claim: "+name.String()+"; explain says why.")
	case len(kept) > 1:
		page.Line(printer.Plain, layout.Plural(len(kept), "namespace")+" are kept after their last claim; -o json lists them, and explain says why.")
	}
	printSleep(page, status)
	layout.PrintExpiries(page, status.Expiries)
	page.Table(failures, "FAILING", "NAMESPACE", "REASON", "MESSAGE")
	layout.PrintWarnings(page, status.Warnings)
	switch {
	case status.PendingWrites > 0:
		page.Line(printer.Yellow, layout.Plural(status.PendingWrites, "write")+" outstanding; see plan.")
	case len(rules)+len(namespaces) == 0:
		page.Line(printer.Plain, "No rule, and no claimed namespace.")
	}
}

func printSleep(page *printer.Page, status *Status) {
	var lines []printer.Row
	add := func(format string, args ...any) {
		lines = append(lines, printer.Row{printer.Text(fmt.Sprintf(format, args...))})
	}
	if status.Freed.Pods > 0 {
		add("Sleep has freed %s.", status.Freed)
	}
	if saved := status.Saved; saved != (record.Savings{}) {
		const secondsInHour, gibibyte = 3600, 1 << 30
		add("So far it has saved %.2f CPU hours and %.2f GiB hours of memory in these namespaces.", saved.CoreSeconds/secondsInHour, saved.ByteSeconds/gibibyte/secondsInHour)
	}
	for _, set := range status.Caps {
		add("ApplicationSet %s has %d of %s awake, and a cap of %d.", set.ApplicationSet, set.Awake, layout.Plural(set.Namespaces, "namespace"), set.MaxAwake)
	}
	for _, waker := range status.Wakers {
		add("The waker on cluster %s has %s.", waker.Cluster, layout.Plural(waker.ReadyPods, "ready Pod"))
	}
	if len(lines) > 0 {
		page.Rows(lines)
	}
}

func ruleStateCell(rule inspect.Rule) printer.Cell {
	switch {
	case rule.Ready && rule.Desired == 0:
		return printer.Coloured(printer.Yellow, "Ready, but matches no namespace")
	case rule.NeedsArgoCD && rule.Reason == v1alpha1.ReasonArgoCDUnreadable:
		return printer.Coloured(printer.Red, "Needs Argo CD, which is turned off")
	}
	cell := layout.WordsCell(rule.Reason, layout.CopyWords)
	cell.Colour = cmp.Or(cell.Colour, printer.Red)
	return cell
}

func namespaceStateCell(ns inspect.ClaimedNamespace) printer.Cell {
	cell := layout.StateCell(ns.State)
	switch {
	case ns.State == inspect.StateScheduled:
		cell.Text = "To be deleted in " + layout.TimeLeft(ns.Deadline)
	case ns.State == inspect.StateBlocked:
		cell.Text = "Still in use; deleted if that ends within " + layout.TimeLeft(ns.Deadline) + ", else kept"
	case len(ns.Blockers) > 0:
		cell.Text = "Terminating, but blocked; see explain"
	case len(ns.Waiting) > 0:
		cell = printer.Coloured(printer.Yellow, fmt.Sprintf("Has waited %s for %s", layout.Age(ns.Waiting[0].Since), ns.Waiting[0].For))
	}
	return cell
}

// writesCell names a Secret by its name alone.
func writesCell(rule inspect.Rule) printer.Cell {
	switch {
	case rule.Secret != "":
		return printer.Text(rule.Secret)
	case len(rule.Objects) == 1:
		return printer.Text(rule.Objects[0])
	}
	return printer.Text(layout.Plural(len(rule.Objects), "object"))
}
