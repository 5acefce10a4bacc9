// Package printer prints a report as tables, JSON or YAML, and escapes its control characters.
package printer

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/berth-dev/berth/internal/parse"
)

// Colour is the parameter of an ANSI escape sequence.
type Colour string

// The colours and text styles.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Cell is one field of a table.
type Cell struct {
	Text   string
	Colour Colour
}

// Row is one line of a table.
type Row []Cell

// Text makes a Cell with no colour.
func Text(text string) Cell { return Cell{Text: text} }

// Coloured makes a Cell that has a colour on a terminal.
func Coloured(colour Colour, text string) Cell { return Cell{Text: text, Colour: colour} }

// Page collects tables and lines, with a blank line between them. It escapes all
// text that is added, so the only control sequences in the output are its own colours.
type Page struct {
	text      strings.Builder
	useColour bool
}

// supportsColour reports whether w is a terminal, and the user has not opted out as no-color.org describes.
func supportsColour(w io.Writer) bool {
	file, isFile := w.(*os.File)
	isTerminal := isFile && term.IsTerminal(int(file.Fd()))
	return isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Line adds one line of text.
func (p *Page) Line(colour Colour, text string) { p.Rows([]Row{{Coloured(colour, text)}}) }

// Table adds rows under their headings. Without rows it adds nothing.
func (p *Page) Table(rows []Row, headings ...string) {
	if len(rows) == 0 {
		return
	}
	header := make(Row, len(headings))
	for i, heading := range headings {
		header[i] = Coloured(Bold, heading)
	}
	p.Rows(append([]Row{header}, rows...))
}

// Rows adds one or more rows of equal length. It aligns the columns itself,
// since text/tabwriter would count the bytes of the colours as width.
func (p *Page) Rows(rows []Row) {
	const gap = 3
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i].Text = parse.Printable(row[i].Text)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].Text))
		}
	}
	for _, row := range rows {
		// Padding is written only before text, so that no line ends in spaces.
		padding := 0
		for i, cell := range row {
			if cell.Text != "" {
				p.text.WriteString(strings.Repeat(" ", padding) + p.render(cell))
				padding = 0
			}
			padding += widths[i] - utf8.RuneCountInString(cell.Text) + gap
		}
		p.text.WriteByte('\n')
	}
}

func (p *Page) render(cell Cell) string {
	if !p.useColour || cell.Colour == Plain {
		return cell.Text
	}
	return "\x1b[" + string(cell.Colour) + "m" + cell.Text + "\x1b[0m"
}
