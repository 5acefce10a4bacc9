package printer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/plan"
)

var stateColours = map[colour][]string{
	green:  {inspect.CopySynced, inspect.StateClaimed, inspect.OutcomeKept, doctor.OK},
	yellow: {inspect.CopyPending, inspect.CopyHeld, inspect.StateScheduled, inspect.StateBlocked, inspect.PhaseTerminating, inspect.ClaimWaiting},
	red:    {inspect.CopyFailed, inspect.OutcomeDeleted, inspect.ClaimRefused, string(plan.DeleteNamespace), string(plan.DeleteCopy)},
	faint:  {inspect.CopyNotTargeted, doctor.Skipped},
}

func state(word string) cell {
	for c, words := range stateColours {
		if slices.Contains(words, word) {
			return cell{word, c}
		}
	}
	return text(word)
}

func number(n int) cell { return text(strconv.Itoa(n)) }

func yesNo(b bool) cell {
	if b {
		return text("yes")
	}
	return text("no")
}

func list(entries []string) cell {
	if len(entries) == 0 {
		return text("<none>")
	}
	return text(strings.Join(entries, ","))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (p *Page) settings(source installed.Source) {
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
	p.line(faint, line)
	if source.Unverified {
		p.line(yellow, "That Deployment was found by its label alone, since you may not list ClusterRoleBindings. Pass --berth-namespace to name Berth's namespace.")
	}
	if len(source.Ignored) > 0 {
		p.line(yellow, "Ignored, since Berth's ClusterRoleBinding names no ServiceAccount in its namespace: Deployment "+
			strings.Join(source.Ignored, ", ")+". If it is Berth's, pass --berth-namespace.")
	}
}

func (p *Page) writes(writes []inspect.Write) {
	var rows [][]cell
	for _, w := range writes {
		rows = append(rows, []cell{state(w.Action), text(w.Object.String()), text(w.Reason)})
	}
	p.table(rows, "WRITE", "OBJECT", "WHY")
}

func (p *Page) warnings(warnings []inspect.Warning) {
	var rows [][]cell
	for _, w := range warnings {
		rows = append(rows, []cell{{w.Reason, yellow}, text(w.Object.String()), text(w.Message)})
	}
	p.table(rows, "WARNING", "OBJECT", "MESSAGE")
}
