// Package layout has the cells and the tables that several commands print.
package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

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
	printer.Green: {inspect.CopySynced, inspect.CopyPresent, inspect.StateClaimed, inspect.OutcomeKept, inspect.ClusterConnected},
	printer.Yellow: {
		inspect.CopyPending, inspect.CopyHeld, inspect.StateScheduled, inspect.StateBlocked,
		inspect.PhaseTerminating, inspect.ClaimWaiting, inspect.ClusterNotVisible,
	},
	printer.Red: {
		inspect.CopyFailed, inspect.OutcomeDeleted, inspect.ClaimRefused, inspect.ClusterUnreachable,
		string(lifecycle.DeleteNamespace), string(seed.DeleteCopy), string(pullretry.ReplacePod), string(sleep.DeletePod),
	},
	printer.Faint: {inspect.CopyNotTargeted},
}

// StateCell colours one of the states in a report.
func StateCell(state string) printer.Cell {
	for colour, states := range stateColours {
		if slices.Contains(states, state) {
			return printer.Coloured(colour, state)
		}
	}
	return printer.Text(state)
}

// The tables say in words what JSON has as a code, wherever the code would need the manual.
var (
	// CopyWords are for the states of a copy.
	CopyWords = map[string]string{
		inspect.CopyPending: "Not written yet", inspect.CopyHeld: "Rule is broken", inspect.CopyLeft: "No longer updated",
		inspect.CopyNotTargeted: "Not for this namespace",
	}
	// OutcomeWords are for what becomes of a namespace.
	OutcomeWords = map[string]string{inspect.OutcomeScheduled: "Deleted later", inspect.OutcomeUntouched: "Not affected"}
)

// WordsCell is StateCell with the words for the state, if there are any.
func WordsCell(state string, words map[string]string) printer.Cell {
	cell := StateCell(state)
	cell.Text = cmp.Or(words[state], state)
	return cell
}

// Age is the time since a moment, as kubectl prints it.
func Age(since time.Time) string { return duration.HumanDuration(max(0, time.Since(since))) }

// PrintUnseen lists what the command could not read.
func PrintUnseen(page *printer.Page, unseen []string) {
	var rows []printer.Row
	for _, what := range unseen {
		rows = append(rows, printer.Row{printer.Coloured(printer.Yellow, "Not seen: "+what+".")})
	}
	if len(rows) > 0 {
		page.Rows(rows)
	}
}

// NamespacedNameCell is NAMESPACE/NAME.
func NamespacedNameCell(namespace, name string) printer.Cell {
	return printer.Text(namespace + "/" + name)
}

// NumberCell is a count.
func NumberCell(n int) printer.Cell { return printer.Text(strconv.Itoa(n)) }

// YesNoCell is yes or no.
func YesNoCell(b bool) printer.Cell {
	if b {
		return printer.Text("yes")
	}
	return printer.Text("no")
}

// ListCell joins its entries with commas.
func ListCell(entries []string) printer.Cell {
	if len(entries) == 0 {
		return printer.Text("<none>")
	}
	return printer.Text(strings.Join(entries, ","))
}

// Plural is a count with its noun.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// PrintSettings says where the controller's settings were found.
func PrintSettings(page *printer.Page, source installed.Source) {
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

// PrintWrites is the table of planned writes.
func PrintWrites(page *printer.Page, writes []inspect.Write) {
	var rows []printer.Row
	for _, w := range writes {
		rows = append(rows, printer.Row{StateCell(w.Action), printer.Text(w.Object.String()), printer.Text(w.Reason)})
	}
	page.Table(rows, "WRITE", "OBJECT", "WHY")
}

// PrintWarnings gives a message one row, however many objects it is about.
func PrintWarnings(page *printer.Page, warnings []inspect.Warning) {
	type text struct{ reason, message string }
	var texts []text
	objects := map[text][]string{}
	for _, w := range warnings {
		t := text{w.Reason, w.Message}
		if objects[t] == nil {
			texts = append(texts, t)
		}
		objects[t] = append(objects[t], w.Object.String())
	}
	var rows []printer.Row
	for _, t := range texts {
		about := objects[t][0]
		if more := len(objects[t]) - 1; more > 0 {
			about += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, printer.Row{printer.Coloured(printer.Yellow, t.reason), printer.Text(about), printer.Text(t.message)})
	}
	page.Table(rows, "WARNING", "OBJECT", "MESSAGE")
}
