// Package printer prints the commands' reports, for people and for scripts.
package printer

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/berth-dev/berth/internal/parse"
)

// colour is a parameter of the escape sequence that selects it.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

type cell struct {
	text   string
	colour colour
}

func text(s string) cell { return cell{text: s} }

// Page gathers tables and lines, with a blank line between them. All text is
// escaped on its way in, so the only control sequences are the Page's own.
type Page struct {
	text    strings.Builder
	colours bool
}

// inColour follows no-color.org.
func inColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func (p *Page) line(c colour, line string) { p.rows([][]cell{{{line, c}}}) }

// table prints nothing without rows.
func (p *Page) table(rows [][]cell, headings ...string) {
	if len(rows) == 0 {
		return
	}
	head := make([]cell, len(headings))
	for i, heading := range headings {
		head[i] = cell{heading, bold}
	}
	p.rows(append([][]cell{head}, rows...))
}

// rows aligns by hand, since text/tabwriter would count the colours' bytes.
func (p *Page) rows(rows [][]cell) {
	const gap = 3
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i].text = parse.Printable(row[i].text)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	for _, row := range rows {
		padding := 0
		for i, c := range row {
			if c.text != "" {
				p.text.WriteString(strings.Repeat(" ", padding) + p.paint(c))
				padding = 0
			}
			padding += widths[i] - utf8.RuneCountInString(c.text) + gap
		}
		p.text.WriteByte('\n')
	}
}

func (p *Page) paint(c cell) string {
	if !p.colours || c.colour == plain {
		return c.text
	}
	return "\x1b[" + string(c.colour) + "m" + c.text + "\x1b[0m"
}
