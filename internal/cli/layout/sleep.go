package layout

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/plan"
)

// DescribeSleep is one sentence on a namespace that is asked to sleep.
func DescribeSleep(sleep *inspect.Sleep) string {
	text, next := "It is awake", "falls asleep"
	switch {
	case sleep.State == inspect.SleepFallingAsleep:
		text, next = fmt.Sprintf("It has been falling asleep since %s, and some of its Pods are still there", sleep.Since.Format(time.RFC3339)), "wakes"
	case sleep.State == inspect.SleepAsleep:
		text, next = fmt.Sprintf("It fell asleep at %s, which freed %s", sleep.Since.Format(time.RFC3339), sleep.Freed), "wakes"
	case sleep.Never:
		text = "It never sleeps"
	}
	if sleep.Reason != "" {
		text += ": " + sleep.Reason
	}
	if !sleep.Next.IsZero() {
		text += fmt.Sprintf(". Unless there is activity before, it %s at %s", next, sleep.Next.Format(time.RFC3339))
	}
	if len(sleep.WakeOnRequest) > 0 {
		text += ". The waker takes the requests to Service " + strings.Join(sleep.WakeOnRequest, ", ")
	}
	return text + "."
}

// SleepCell is a namespace's state of sleep, in a few words.
func SleepCell(sleep *inspect.Sleep) printer.Cell {
	switch {
	case sleep == nil:
		return ListCell(nil)
	case sleep.State == inspect.SleepFallingAsleep:
		return printer.Text("Falling asleep")
	case sleep.State == inspect.SleepAsleep:
		return printer.Text("Asleep for " + Age(sleep.Since))
	case sleep.Never:
		return printer.Coloured(printer.Yellow, "Cannot sleep")
	case sleep.Next.IsZero():
		return printer.Text("Awake")
	}
	return printer.Text("Sleeps in " + TimeLeft(sleep.Next))
}

// TimeLeft is the time until a moment, as kubectl prints it.
func TimeLeft(until time.Time) string { return duration.HumanDuration(max(0, time.Until(until))) }

// DescribeExpiry completes "It".
func DescribeExpiry(expiry inspect.Expiry) string {
	switch {
	case expiry.KeptBecause != "":
		return "stays while " + expiry.KeptBecause
	case expiry.At.After(time.Now()):
		return "is deleted in " + TimeLeft(expiry.At) + ", unless an object in it is marked to be kept"
	}
	return "is deleted once nothing has used it for --settle"
}

// PrintExpiries is the table of the namespaces that expire.
func PrintExpiries(page *printer.Page, expiries []inspect.Expiry) {
	var rows []printer.Row
	for _, expiry := range expiries {
		name := plan.Key{Cluster: expiry.Cluster, Namespace: expiry.Namespace}
		rows = append(rows, printer.Row{printer.Text(name.String()), printer.Text(expiry.At.Format(time.RFC3339)), printer.Text("It " + DescribeExpiry(expiry))})
	}
	page.Table(rows, "NAMESPACE", "EXPIRES", "WHAT HAPPENS")
}
