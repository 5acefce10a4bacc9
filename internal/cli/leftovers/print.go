package leftovers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
)

// These keep a report of any number of namespaces on one screen.
const (
	maxLeftoverRows = 20
	maxGroups       = 10
	maxLargest      = 5
	maxNames        = 3
)

// particulars are the names and numbers by which two reasons of one kind differ.
var particulars = regexp.MustCompile(`(Application|ApplicationSet|PersistentVolumeClaim) \S+|\d+`)

func printLeftovers(page *printer.Page, leftovers *Leftovers, all bool) {
	layout.PrintSettings(page, leftovers.Settings)
	namespaces := leftovers.Namespaces
	switch {
	case len(namespaces) == 0:
		page.Line(printer.Plain, "No namespace is left over.")
	case len(namespaces) <= maxLeftoverRows || all:
		printLeftoverRows(page, slices.Collect(slices.Chunk(namespaces, 1)), "NAMESPACE")
	default:
		printLeftoverRows(page, groupBy(namespaces, maxGroups, func(ns Leftover) string { return ns.MadeBy + whyStillThere(ns) }), "NAMESPACES")
		withVolumes := slices.DeleteFunc(slices.Clone(namespaces), func(ns Leftover) bool { return len(ns.Volumes) == 0 })
		slices.SortStableFunc(withVolumes, func(a, b Leftover) int {
			return cmp.Compare(inspect.TotalBytes(b.Volumes), inspect.TotalBytes(a.Volumes))
		})
		printLeftoverRows(page, slices.Collect(slices.Chunk(withVolumes[:min(len(withVolumes), maxLargest)], 1)), "LARGEST VOLUMES")
		page.Line(printer.Plain, fmt.Sprintf("%d namespaces are left over; --all gives each a row.", len(namespaces)))
	}
	printLeftOut(page, leftovers.LeftOut, all)
	layout.PrintUnseen(page, leftovers.Unseen)
}

// groupBy puts the largest group first. Past the limit, the last group has all the others.
func groupBy[T any](items []T, limit int, keyOf func(T) string) [][]T {
	var groups [][]T
	indexes := map[string]int{}
	for _, item := range items {
		key := particulars.ReplaceAllString(keyOf(item), "$1")
		if _, known := indexes[key]; !known {
			indexes[key], groups = len(groups), append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], item)
	}
	slices.SortStableFunc(groups, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	if len(groups) > limit {
		groups = append(groups[:limit-1], slices.Concat(groups[limit-1:]...))
	}
	return groups
}

func printLeftoverRows(page *printer.Page, groups [][]Leftover, heading string) {
	var rows []printer.Row
	for _, group := range groups {
		var names, makers, reasons []string
		var volumes []inspect.Volume
		workloads := 0
		for _, ns := range group {
			names, makers, reasons = append(names, ns.Name), append(makers, ns.MadeBy), append(reasons, whyStillThere(ns))
			volumes, workloads = append(volumes, ns.Volumes...), workloads+len(ns.Workloads)
		}
		slices.Sort(makers)
		rows = append(rows, printer.Row{
			namesCell(names), layout.ListCell(slices.Compact(makers)), agesCell(group), layout.NumberCell(workloads), volumesCell(volumes), reasonsCell(reasons),
		})
	}
	page.Table(rows, heading, "MADE BY", "AGE", "WORKLOADS", "VOLUMES", "WHY IT IS STILL THERE")
}

func printLeftOut(page *printer.Page, leftOut []LeftOut, all bool) {
	groups := groupBy(leftOut, maxGroups, func(ns LeftOut) string { return ns.Reason })
	if all {
		groups = slices.Collect(slices.Chunk(leftOut, 1))
	}
	var rows []printer.Row
	for _, group := range groups {
		var names, reasons []string
		for _, ns := range group {
			names, reasons = append(names, ns.Name), append(reasons, ns.Reason)
		}
		rows = append(rows, printer.Row{namesCell(names), reasonsCell(reasons)})
	}
	page.Table(rows, "UNUSED, BUT LEFT OUT", "WHY")
}

func whyStillThere(ns Leftover) string {
	switch {
	case ns.Guard != "":
		return "Cannot expire: " + ns.Guard
	case ns.Deadline.After(time.Now()):
		return "To be deleted at " + ns.Deadline.Format(time.RFC3339)
	case ns.Scheduled:
		return "Its deletion is due"
	}
	return "Kept: " + ns.Reason
}

func namesCell(names []string) printer.Cell {
	if len(names) > maxNames {
		return printer.Text(fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames-1], ","), len(names)-maxNames+1))
	}
	return layout.ListCell(names)
}

func reasonsCell(reasons []string) printer.Cell {
	kindOf := func(reason string) string { return particulars.ReplaceAllString(reason, "$1") }
	switch {
	case slices.ContainsFunc(reasons, func(reason string) bool { return kindOf(reason) != kindOf(reasons[0]) }):
		return printer.Text("Various reasons; see --all")
	case slices.ContainsFunc(reasons, func(reason string) bool { return reason != reasons[0] }):
		return printer.Text(reasons[0] + " (the others alike)")
	}
	return printer.Text(reasons[0])
}

func agesCell(group []Leftover) printer.Cell {
	byCreation := func(a, b Leftover) int { return a.Created.Compare(b.Created) }
	ages := []string{layout.Age(slices.MaxFunc(group, byCreation).Created), layout.Age(slices.MinFunc(group, byCreation).Created)}
	return printer.Text(strings.Join(slices.Compact(ages), " to "))
}

func volumesCell(volumes []inspect.Volume) printer.Cell {
	if len(volumes) == 0 {
		return layout.NumberCell(0)
	}
	return printer.Coloured(printer.Yellow, fmt.Sprintf("%d (%s)", len(volumes), inspect.TotalSize(volumes...)))
}

// describeExpirable is the question before --expire-in.
func describeExpirable(namespaces []Leftover, expireIn time.Duration) string {
	var volumes []inspect.Volume
	workloads, byOthers := 0, 0
	for _, ns := range namespaces {
		volumes, workloads = append(volumes, ns.Volumes...), workloads+len(ns.Workloads)
		if ns.MadeBy == MadeByOther {
			byOthers++
		}
	}
	question := fmt.Sprintf("Have Berth delete %s in %s, with %s and %s (%s)?", layout.Plural(len(namespaces), "namespace"),
		duration.HumanDuration(expireIn), layout.Plural(workloads, "workload"), layout.Plural(len(volumes), "volume"), inspect.TotalSize(volumes...))
	if byOthers > 0 {
		question = fmt.Sprintf("Neither Argo CD nor Berth made %d of these. %s", byOthers, question)
	}
	return question
}

func printExpiring(page *printer.Page, leftovers *Leftovers) {
	expiring := leftovers.Expiring
	var rows []printer.Row
	for _, ns := range expiring.Failed {
		rows = append(rows, printer.Row{printer.Text(ns.Name), printer.Coloured(printer.Red, ns.Reason)})
	}
	page.Table(rows, "NOT CHANGED", "WHY")
	if len(expiring.Namespaces) == 0 {
		page.Line(printer.Bold, "No namespace was set to expire.")
		return
	}
	page.Line(printer.Bold, fmt.Sprintf("%s will expire at %s. Until then, %s keep NAMESPACE saves one.",
		layout.Plural(len(expiring.Namespaces), "namespace"), expiring.At.Format(time.RFC3339), command.ProgramName()))
}
