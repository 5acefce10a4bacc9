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
	value = parse.Word(value)
	if !slices.Contains(Formats, value) {
		return errors.New("use table, json or yaml")
	}
	*f = Format(value)
	return nil
}

// Print writes a report in a format. layout arranges it for Table.
func Print[R any](w io.Writer, format Format, report R, layout func(*Page, R)) error {
	if format == Table {
		page := &Page{useColour: supportsColour(w)}
		layout(page, report)
		_, err := io.WriteString(w, page.text.String())
		return err
	}
	data, err := marshal(report, format)
	if err != nil {
		return fmt.Errorf("cannot write the report as %s: %w", format, err)
	}
	_, err = w.Write(data)
	return err
}

func marshal(report any, format Format) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report); err != nil {
		return nil, err
	}
	if format == YAML {
		return toYAML(buffer.String())
	}
	return escape(buffer.String()), nil
}

// bidiControls can reorder a line on a terminal, but the YAML encoder treats them as printable.
const bidiControls = `[\x{061c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`

var (
	bidiControl         = regexp.MustCompile(bidiControls)
	prefixedBidiControl = regexp.MustCompile(`\\x01(` + bidiControls + `)`)
)

// toYAML converts a JSON document. YAML allows an escape sequence only inside double
// quotes. To make the encoder quote each string that has a bidirectional control,
// U+0001 is put before that character, and is removed again afterwards.
func toYAML(document string) ([]byte, error) {
	prefixed := bidiControl.ReplaceAllString(document, `\u0001$0`)
	data, err := yaml.JSONToYAML(escape(prefixed))
	if err != nil {
		return nil, err
	}
	return escape(prefixedBidiControl.ReplaceAllString(string(data), "$1")), nil
}

// escape replaces the control characters that the encoders leave as they are.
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
