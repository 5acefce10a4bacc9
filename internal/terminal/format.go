package terminal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"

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
	data := escapeJSON(buffer.String())
	if err == nil && format == YAML {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report as %s: %w", format, err)
	}
	_, err = w.Write(data)
	return err
}

// escapeJSON escapes the controls that encoding/json lets through: DEL, C1 and the bidirectional marks.
func escapeJSON(document string) []byte {
	escaped := make([]byte, 0, len(document))
	for _, r := range document {
		if r == '\n' || unicode.IsPrint(r) || utf16.RuneLen(r) > 1 {
			escaped = append(escaped, string(r)...)
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return escaped
}
