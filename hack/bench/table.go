package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// table collects one sample of each figure from each run.
type table struct {
	rows []*row
}

type row struct {
	figure, subject string
	samples         []float64
}

func (t *table) add(figure, subject string, sample float64) {
	progress(fmt.Sprintf("  %s, %s: %.4g", figure, subject, sample))
	i := slices.IndexFunc(t.rows, func(r *row) bool { return r.figure == figure && r.subject == subject })
	if i < 0 {
		// A new row goes after the other rows of its figure.
		i = len(t.rows)
		for j, r := range t.rows {
			if r.figure == figure {
				i = j + 1
			}
		}
		t.rows = slices.Insert(t.rows, i, &row{figure: figure, subject: subject})
	}
	t.rows[i].samples = append(t.rows[i].samples, sample)
}

func (t *table) print(to io.Writer) {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, "\nFIGURE\tSUBJECT\tMEDIAN\tTIMES THE FLOOR\tRUNS")
	for _, r := range t.rows {
		ratio := ""
		floorIndex := slices.IndexFunc(t.rows, func(other *row) bool { return other.figure == r.figure && other.subject == floor })
		if floorIndex >= 0 && r.subject != floor {
			ratio = fmt.Sprintf("%.2f", median(r.samples)/median(t.rows[floorIndex].samples))
		}
		runs := strings.Trim(fmt.Sprintf("%.4g", r.samples), "[]")
		fmt.Fprintf(w, "%s\t%s\t%.4g\t%s\t%s\n", r.figure, r.subject, median(r.samples), ratio, runs)
	}
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
