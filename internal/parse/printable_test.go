package parse_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth-dev/berth/internal/parse"
)

func TestTextEscapesWhatATerminalWouldActOn(t *testing.T) {
	for text, want := range map[string]string{
		`plain "größe" \ 'x'`: `plain "größe" \ 'x'`,
		"a\x1b[2Jb\r\n":       `a\x1b[2Jb\r\n`,
		"\u202etxt\u009b":     `\u202etxt\u009b`,
		"\xff":                "\ufffd",
	} {
		if got := parse.Printable(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestANoteFitsAnEventAndEndsOnAWholeCharacter(t *testing.T) {
	for _, text := range []string{strings.Repeat("ö", 600), "x" + strings.Repeat("ö", 600), strings.Repeat("\x00", 300)} {
		if got := parse.EventNote(text); len(got) > 1024 || !utf8.ValidString(got) || !strings.HasSuffix(got, "...") {
			t.Errorf("Note gave %d bytes: %q", len(got), got)
		}
	}
	if whole := strings.Repeat("x", 1024); parse.EventNote(whole) != whole {
		t.Error("a note of 1,024 bytes was cut")
	}
}
