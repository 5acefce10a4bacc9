package terminal_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/berth-dev/berth/internal/report"
	"github.com/berth-dev/berth/internal/terminal"
)

func FuzzNoFormatPrintsAControlOrLosesText(f *testing.F) {
	for _, seed := range []string{"plain", "no", "a\x1b[2J\r\n", "\u202eright to left", "\x01\u2066", `\x01` + "\u200f", "\x7f\u009b\u0085", "a\tb\nc", "größer 🚢\u00a0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		// Text from the API server is valid UTF-8, and YAML has no way to read these two.
		text = strings.NewReplacer("\ufffe", "", "\uffff", "").Replace(strings.ToValidUTF8(text, string(utf8.RuneError)))
		for _, format := range terminal.Formats {
			var out bytes.Buffer
			plan := &report.Plan{Writes: []report.Write{{Reason: text}}}
			g.Expect(terminal.Print(&out, terminal.Format(format), plan, (*terminal.Page).Plan)).To(Succeed())
			g.Expect(bytes.ContainsFunc(out.Bytes(), func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
			})).To(BeFalse(), "%q", out.String())
			if format != string(terminal.Table) {
				var read report.Plan
				g.Expect(yaml.Unmarshal(out.Bytes(), &read)).To(Succeed())
				g.Expect(read.Writes).To(Equal(plan.Writes), format)
			}
		}
	})
}
