package parse_test

import (
	"strings"
	"testing"
	"time"

	"github.com/berth-dev/berth/internal/parse"
)

func TestDeadlineReadsTimesAndDatesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"2030-01-31T18:00:00Z":       "2030-01-31T18:00:00Z",
		" 2030-01-31t18:00:00z\n":    "2030-01-31T18:00:00Z",
		"2030-01-31 18:00 UTC":       "2030-01-31T18:00:00Z",
		"2030-01-31 19:00:00 +01:00": "2030-01-31T18:00:00Z",
		"2030-01-31T17:59:59.2Z":     "2030-01-31T18:00:00Z",
		"2030-01-31":                 "2030-02-01T00:00:00Z",
		"2030/1/31":                  "2030-02-01T00:00:00Z",
		"9999-12-31":                 "9999-12-31T23:59:59Z",
	} {
		if got, err := parse.Deadline(text); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("Deadline(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestAnMThatMayMeanMonthsIsRefused(t *testing.T) {
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{"1M": 0, "18 M": 0, "3m": 0, "30m": 30 * time.Minute, "3min": 3 * time.Minute, "1H5M": 65 * time.Minute} {
		got, err := parse.Expiry(text, created)
		if (err != nil) != (want == 0) || err == nil && got.Sub(created) != want {
			t.Errorf("Expiry(%q) = %v, %v; want %v after the creation", text, got, err, want)
		}
	}
	if _, err := parse.Duration("1M"); err == nil || !strings.Contains(err.Error(), "minutes or months") {
		t.Errorf("Duration(1M) gives error %v", err)
	}
}

func TestDeadlineRefusesWhatIsNoDate(t *testing.T) {
	for _, text := range []string{"", "tomorrow", "3d", "01/02/2030", "2030-02-30", "2030-01-31T25:00:00Z", "2030-01-31 18:00 CET"} {
		if _, err := parse.Deadline(text); err == nil || !strings.Contains(err.Error(), "2030-01-31T18:00:00Z") {
			t.Errorf("Deadline(%q) gives error %v, want one with the accepted forms", text, err)
		}
	}
}
