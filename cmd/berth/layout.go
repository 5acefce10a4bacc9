package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// stateColours has the colour of each state that a report can show. Any other state has none.
var stateColours = map[printer.Colour][]string{
	printer.Green: {inspect.CopySynced, inspect.CopyPresent, inspect.StateClaimed, inspect.OutcomeKept, inspect.ClusterConnected, doctor.OK},
	printer.Yellow: {
		inspect.CopyPending, inspect.CopyHeld, inspect.StateScheduled, inspect.StateBlocked,
		inspect.PhaseTerminating, inspect.ClaimWaiting, inspect.ClusterNotVisible,
	},
	printer.Red: {
		inspect.CopyFailed, inspect.OutcomeDeleted, inspect.ClaimRefused, inspect.ClusterUnreachable,
		string(lifecycle.DeleteNamespace), string(seed.DeleteCopy), string(pullretry.ReplacePod), string(sleep.DeletePod),
	},
	printer.Faint: {inspect.CopyNotTargeted, doctor.Skipped},
}

func stateCell(state string) printer.Cell {
	for colour, states := range stateColours {
		if slices.Contains(states, state) {
			return printer.Coloured(colour, state)
		}
	}
	return printer.Text(state)
}

// The tables say in words what JSON has as a code, wherever the code would need the manual.
var (
	copyWords = map[string]string{
		inspect.CopyPending: "Not written yet", inspect.CopyHeld: "Rule is broken", inspect.CopyLeft: "No longer updated",
		inspect.CopyNotTargeted: "Not for this namespace",
	}
	outcomeWords = map[string]string{inspect.OutcomeScheduled: "Deleted later", inspect.OutcomeUntouched: "Not affected"}
)

func wordsCell(state string, words map[string]string) printer.Cell {
	cell := stateCell(state)
	cell.Text = cmp.Or(words[state], state)
	return cell
}

func age(since time.Time) string { return duration.HumanDuration(max(0, time.Since(since))) }

func printUnseen(page *printer.Page, unseen []string) {
	var rows []printer.Row
	for _, what := range unseen {
		rows = append(rows, printer.Row{printer.Coloured(printer.Yellow, "Not seen: "+what+".")})
	}
	if len(rows) > 0 {
		page.Rows(rows)
	}
}

func namespacedNameCell(namespace, name string) printer.Cell {
	return printer.Text(namespace + "/" + name)
}

func numberCell(n int) printer.Cell { return printer.Text(strconv.Itoa(n)) }

func yesNoCell(b bool) printer.Cell {
	if b {
		return printer.Text("yes")
	}
	return printer.Text("no")
}

func listCell(entries []string) printer.Cell {
	if len(entries) == 0 {
		return printer.Text("<none>")
	}
	return printer.Text(strings.Join(entries, ","))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func printSettings(page *printer.Page, source installed.Source) {
	line := "Settings: the defaults"
	if source.Deployment != "" {
		line = "Settings: from Deployment " + source.Deployment
	}
	if len(source.Args) > 0 {
		line += " (" + strings.Join(source.Args, " ") + ")"
	}
	if len(source.Overrides) > 0 {
		line += ", with " + strings.Join(source.Overrides, " ")
	}
	page.Line(printer.Faint, line)
	if source.Unverified {
		page.Line(printer.Yellow, "That Deployment was found by its label alone, since you may not list ClusterRoleBindings. "+
			"Pass --berth-namespace to name Berth's namespace.")
	}
	if len(source.Ignored) > 0 {
		page.Line(printer.Yellow, "Ignored, since Berth's ClusterRoleBinding names no ServiceAccount in its namespace: Deployment "+
			strings.Join(source.Ignored, ", ")+". If it is Berth's, pass --berth-namespace.")
	}
}

func printWrites(page *printer.Page, writes []inspect.Write) {
	var rows []printer.Row
	for _, w := range writes {
		rows = append(rows, printer.Row{stateCell(w.Action), printer.Text(w.Object.String()), printer.Text(w.Reason)})
	}
	page.Table(rows, "WRITE", "OBJECT", "WHY")
}

func printWarnings(page *printer.Page, warnings []inspect.Warning) {
	var rows []printer.Row
	for _, w := range warnings {
		rows = append(rows, printer.Row{printer.Coloured(printer.Yellow, w.Reason), printer.Text(w.Object.String()), printer.Text(w.Message)})
	}
	page.Table(rows, "WARNING", "OBJECT", "MESSAGE")
}
