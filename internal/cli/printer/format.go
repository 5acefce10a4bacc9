package printer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/parse"
)

// Format is the value of the --output flag.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	YAML  Format = "yaml"
)

// Formats are the values that --output takes.
var Formats = []string{string(Table), string(JSON), string(YAML)}

// Type names the value in --help.
func (f *Format) Type() string { return "format" }

func (f *Format) String() string { return string(*f) }

// Set reads the flag.
func (f *Format) Set(value string) error {
	if value = parse.Word(value); !slices.Contains(Formats, value) {
		return errors.New("use table, json or yaml")
	}
	*f = Format(value)
	return nil
}

// Print writes a report in a format. layout arranges it for Table.
func Print[R any](w io.Writer, format Format, report R, layout func(*Page, R)) error {
	if format == Table {
		page := &Page{colours: inColour(w)}
		layout(page, report)
		_, err := io.WriteString(w, page.text.String())
		return err
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(report)
	data := escape(buffer.String())
	if err == nil && format == YAML {
		data, err = toYAML(buffer.String())
	}
	if err != nil {
		return fmt.Errorf("cannot write the report as %s: %w", format, err)
	}
	_, err = w.Write(data)
	return err
}

// The YAML encoder takes these for printable, though they reorder a line.
const bidirectional = `[\x{061c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`

var (
	unmarked = regexp.MustCompile(bidirectional)
	marked   = regexp.MustCompile(`\\x01(` + bidirectional + `)`)
)

// toYAML puts a control before each bidirectional mark for the while, which gets
// its string the double quotes that an escape needs.
func toYAML(document string) ([]byte, error) {
	data, err := yaml.JSONToYAML(escape(unmarked.ReplaceAllString(document, `\u0001$0`)))
	return escape(marked.ReplaceAllString(string(data), "$1")), err
}

// escape catches the controls that the encoders let through.
func escape(document string) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range document {
		if r == '\n' || !unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			escaped = append(escaped, string(r)...)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}
