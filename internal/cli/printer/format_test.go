package printer_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/cli/printer"
)

type report struct {
	Reasons []string `json:"reasons"`
}

func layout(page *printer.Page, r report) {
	for _, reason := range r.Reasons {
		page.Line(printer.Plain, reason)
		page.Table([]printer.Row{{printer.Text(reason), printer.Coloured(printer.Red, reason)}}, "PLAIN", "RED")
	}
}

func FuzzNoFormatPrintsAControlOrLosesText(f *testing.F) {
	for _, seed := range []string{
		"plain", "no", "a\x1b[2J\r\n", "\u202eright to left", "\x01\u2066", `\x01` + "\u200f",
		"\x7f\u009b\u0085", "a\tb\nc", "größer 🚢\u00a0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		// Text from the API server is valid UTF-8, and YAML has no way to read these two.
		text = strings.NewReplacer("\ufffe", "", "\uffff", "").Replace(strings.ToValidUTF8(text, string(utf8.RuneError)))
		for _, format := range printer.Formats {
			var out bytes.Buffer
			printed := report{Reasons: []string{text}}
			g.Expect(printer.Print(&out, printer.Format(format), printed, layout)).To(Succeed())
			g.Expect(bytes.ContainsFunc(out.Bytes(), func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
			})).To(BeFalse(), "%q", out.String())
			if format != string(printer.Table) {
				var read report
				g.Expect(yaml.Unmarshal(out.Bytes(), &read)).To(Succeed())
				g.Expect(read).To(Equal(printed), format)
			}
		}
	})
}
