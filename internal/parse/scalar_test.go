package parse_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/berth-dev/berth/internal/parse"
)

// wantError checks that an error gives its cause or the accepted forms.
func wantError(t *testing.T, input string, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("%q: error = %v, want one with %q", input, err, text)
	}
}

// wantPrintable checks that a user's text can neither flood nor garble a message.
func wantPrintable(t *testing.T, err error) {
	t.Helper()
	if text := err.Error(); len(text) > 1000 || strings.ContainsFunc(text, unicode.IsControl) {
		t.Fatalf("the message is unfit for an Event: %q", text)
	}
}

var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "yes": true, "On": true, "1": true, "\ttrue\r\n": true, "\ufefftrue\u00a0": true,
	"false": false, "False": false, "NO": false, "off": false, "0": false, "\tfalse\n": false,
}

func TestBoolReadsWhatPeopleType(t *testing.T) {
	for text, want := range booleans {
		if got, err := parse.Bool(text); err != nil || got != want {
			t.Errorf("%q = %t, %v; want %t", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", "ture", "2", "true false", `"true"`} {
		_, err := parse.Bool(text)
		wantError(t, text, err, "use true, yes, on or 1")
	}
}

var durations = map[string]time.Duration{
	"0": 0, "0s": 0, "90s": 90 * time.Second, "30m": 30 * time.Minute, "30M": 30 * time.Minute, " 2h\r\n": 2 * time.Hour,
	"1d12h": 36 * time.Hour, "1h\n 30 min": 90 * time.Minute, "2 Days": 48 * time.Hour, "1w": 168 * time.Hour,
	".5h": 30 * time.Minute, "4.1m": 246 * time.Second, "500ms": 500 * time.Millisecond, "3650d": parse.MaxDuration,
}

func TestDurationReadsWhatPeopleType(t *testing.T) {
	for text, want := range durations {
		if got, err := parse.Duration(text); err != nil || got != want {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "-1h", "h", "1h30", "1,5h", "1 month", "1e3s", "soon"} {
		_, err := parse.Duration(text)
		wantError(t, text, err, "such as 90s, 30m, 2h or 1d")
	}
	for _, text := range []string{"3651d", "3650d1s", strings.Repeat("9", 400) + "s"} {
		_, err := parse.Duration(text)
		wantError(t, text, err, "at most 3650d")
	}
}

func TestQuoteShortensAndEscapes(t *testing.T) {
	if got, want := parse.Quote("\x1b"+strings.Repeat("é", 100)), `"\x1b`+strings.Repeat("é", 79)+`..."`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzBool(f *testing.F) {
	for text := range booleans {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse.Bool(text)
		if err != nil {
			wantPrintable(t, err)
			if got {
				t.Fatal("an unreadable value is true")
			}
			return
		}
		if standard, err := strconv.ParseBool(text); err == nil && standard != got {
			t.Fatalf("got %t, and Go reads %t", got, standard)
		}
		if again, err := parse.Bool(" " + strings.ToUpper(text) + "\r\n"); err != nil || again != got {
			t.Fatalf("got %t, but %t, %v in capitals and blanks", got, again, err)
		}
	})
}

func FuzzDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse.Duration(text)
		if err != nil {
			wantPrintable(t, err)
			return
		}
		if got < 0 || got > parse.MaxDuration {
			t.Fatalf("%v is out of range", got)
		}
		if standard, err := time.ParseDuration(text); err == nil && (standard-got).Abs() > time.Millisecond {
			t.Fatalf("got %v, and Go reads %v", got, standard)
		}
		if again, err := parse.Duration("\t" + text + "\r\n"); err != nil || again != got {
			t.Fatalf("got %v, but %v, %v between blanks", got, again, err)
		}
	})
}
