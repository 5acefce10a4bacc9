package parse_test

import (
	"archive/zip"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/internal/parse"
)

func moment(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// periods are the next so many after a moment, each as "DAY START-END" in UTC.
func periods(t *testing.T, hours string, from time.Time, count int) (list []string) {
	t.Helper()
	week, err := parse.Hours(hours)
	if err != nil {
		t.Fatal(err)
	}
	for range count {
		_, from = week.Around(from)
		period, _ := week.Around(from)
		list = append(list, period.Start.UTC().Format("Mon 15:04-")+period.End.UTC().Format("Mon 15:04"))
	}
	return list
}

func TestHoursAreReadAsPeopleTypeThem(t *testing.T) {
	sunday := moment(t, "2026-01-04T12:00:00Z")
	for want, spellings := range map[string][]string{
		"Mon 07:00-Mon 18:00, Tue 07:00-Tue 18:00, Wed 07:00-Wed 18:00": {
			"Mon-Fri 08:00-19:00 Europe/Berlin", "mon-fri 8:00-19:00 europe/berlin", " MONDAY to FRIDAY, 8 - 19 (EUROPE/BERLIN)\n",
			"weekdays 8am\u20137pm UTC+1", "Mon-Fri: 07.00-18.00", "0700-1800 mon-fri", "mon,tues,wednesday 7h-18h utc", "Mon-Wed 2-13 America/New York",
		},
		"Mon 08:00-Mon 12:00, Mon 13:30-Mon 18:00, Sat 10:00-Sat 12:00": {
			"mon 8-12, 13:30-18; sat 10-12", "Mon 8:00-12:00 and 13:30-18:00\nSat 10am-12pm", "mon 8-12 13:30-18 UTC, sat 11-13 Europe/Paris",
		},
		"Mon 09:00-Mon 17:00, Tue 09:00-Tue 17:00, Wed 09:00-Wed 17:00": {"mon-fri 9-5pm", "mon-fri 9am-5pm", "mon-fri 9-17"},
		"Mon 01:00-Mon 05:00, Tue 01:00-Tue 05:00, Wed 01:00-Wed 05:00": {"01:00-05:00", "01-05", "1am-5am", "1h-5h"},
		"Sun 22:00-Mon 06:00, Mon 22:00-Tue 06:00, Tue 22:00-Wed 06:00": {"22:00-06:00", "daily 10pm-6am", "fri-tue 22-6"},
		"Mon 00:00-Sat 00:00, Mon 00:00-Sat 00:00, Mon 00:00-Sat 00:00": {"mon-fri", "Mon-Fri 00:00-24:00", "mon-fri 0-12, 11-0"},
	} {
		for _, hours := range spellings {
			NewWithT(t).Expect(strings.Join(periods(t, hours, sunday, 3), ", ")).To(Equal(want), hours)
		}
	}
}

func TestHoursThatCannotBeReadNameTheCause(t *testing.T) {
	for hours, cause := range map[string]string{
		"":                                "neither days nor times",
		"Europe/Berlin":                   "neither days nor times",
		"mon-fri 8-19 Mars/Crater":        `"mars/crater" is not a day, a range of times or a time zone`,
		"mon-fri 8-19 Local":              `"local" is not`,
		"mon-fri 8":                       `"8" is not`,
		"mo-fr 8-19":                      `"mo-fr 8-19" is not`,
		"mon 8:00-25:00":                  "25:00 is not a time of day",
		"mon 8:61-9":                      "8:61 is not a time of day",
		"mon 13pm-2am":                    "13:00 is not a time of day",
		"mon 8-8":                         "end at another time",
		"1-5 08:00-20:00":                 `"1-5" may mean Mon-Fri or 01:00-05:00`,
		"08:00-20:00 0-6":                 "Sun-Sat or 00:00-06:00",
		"6 - 7":                           "Sat-Sun or 06:00-07:00",
		"sat 2-6":                         "14:00-18:00 or 02:00-06:00",
		"mon-fri 9-5":                     "09:00-17:00 or 09:00-05:00",
		"mon-fri 8:30am-5:30":             "08:30-17:30 or 08:30-05:30",
		"mon 1-5pm":                       "13:00-17:00 or 01:00-17:00",
		strings.Repeat("mon 8-9, ", 5000): "45000 bytes long, and the limit is 512",
		"8-12 mon, 13-17 tue":             "no days before them",
	} {
		NewWithT(t).Expect(parse.Hours(hours)).Error().To(MatchError(ContainSubstring(cause)), hours)
	}
}

func TestHoursFollowTheClocksOnTheDaysThatTheyChange(t *testing.T) {
	for _, c := range []struct{ hours, from, want string }{
		// Berlin skips 02:00 to 03:00 at 01:00 UTC on 29 March, and has that hour twice on 25 October.
		{"8-19 Europe/Berlin", "2026-03-28T00:00:00Z", "Sat 07:00-Sat 18:00, Sun 06:00-Sun 17:00"},
		{"8-19 Europe/Berlin", "2026-10-24T00:00:00Z", "Sat 06:00-Sat 17:00, Sun 07:00-Sun 18:00"},
		{"22-6 Europe/Berlin", "2026-03-28T12:00:00Z", "Sat 21:00-Sun 04:00, Sun 20:00-Mon 04:00"},
		{"22-6 Europe/Berlin", "2026-10-24T12:00:00Z", "Sat 20:00-Sun 05:00, Sun 21:00-Mon 05:00"},
		{"2:30-5 Europe/Berlin", "2026-03-28T12:00:00Z", "Sun 01:00-Sun 03:00, Mon 00:30-Mon 03:00"},
		{"2:15-2:45 Europe/Berlin", "2026-03-28T12:00:00Z", "Mon 00:15-Mon 00:45, Tue 00:15-Tue 00:45"},
		{"2:15-2:45 Europe/Berlin", "2026-10-24T12:00:00Z", "Sun 00:15-Sun 01:45, Mon 01:15-Mon 01:45"},
		{"0-2:30 America/New_York", "2026-03-07T12:00:00Z", "Sun 05:00-Sun 07:00, Mon 04:00-Mon 06:30"},
		// Santiago skips midnight itself.
		{"sun America/Santiago", "2026-09-05T12:00:00Z", "Sun 04:00-Mon 03:00, Sun 03:00-Mon 03:00"},
	} {
		NewWithT(t).Expect(strings.Join(periods(t, c.hours, moment(t, c.from), 2), ", ")).To(Equal(c.want), "%s from %s", c.hours, c.from)
	}
}

func TestHoursWithoutAGapNeverStartOrEnd(t *testing.T) {
	g, now := NewWithT(t), moment(t, "2026-03-29T01:00:00Z")
	for _, hours := range []string{"always", "mon-sun 0-24 Europe/Berlin", "6-18, 18-6"} {
		week, err := parse.Hours(hours)
		g.Expect(err).NotTo(HaveOccurred())
		last, next := week.Around(now)
		g.Expect([]time.Time{last.Start, next}).To(HaveEach(BeZero()), hours)
		g.Expect(last.End).To(BeTemporally(">", now.AddDate(0, 0, 7)), hours)
	}
}

func TestAMomentIsWithinTheHoursIfItsClockIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"UTC", "Europe/Berlin", "America/Los_Angeles", "Australia/Lord_Howe", "Asia/Kathmandu"}).Draw(t, "zone")
		// These hours keep clear of those that are repeated.
		day, start, end := rapid.IntRange(0, 6).Draw(t, "day"), rapid.IntRange(4, 13).Draw(t, "start"), rapid.IntRange(14, 24).Draw(t, "end")
		week, err := parse.Hours(fmt.Sprintf("%s %d-%d %s", time.Weekday(day), start, end, name))
		zone, zoneErr := time.LoadLocation(name)
		if err != nil || zoneErr != nil {
			t.Fatal(err, zoneErr)
		}
		now := time.Date(2026, 1, 1, 0, rapid.IntRange(0, 365*24*4).Draw(t, "quarters")*15, 0, 0, time.UTC).In(zone)
		last, next := week.Around(now)
		want := int(now.Weekday()) == day && now.Hour() >= start && now.Hour() < end
		if now.Before(last.End) != want || last.Start.After(now) || !next.After(now) {
			t.Fatalf("at %s the last period is %v and the next %v", now, last, next)
		}
	})
}

func TestEveryTimeZoneIsFoundInLowerCase(t *testing.T) {
	g := NewWithT(t)
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	g.Expect(err).NotTo(HaveOccurred())
	names, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	g.Expect(err).NotTo(HaveOccurred())
	defer names.Close()
	for _, file := range names.File {
		if zone, err := parse.Zone(strings.ToLower(file.Name)); err != nil || zone.String() != file.Name {
			t.Errorf("%s is read as %s, %v", file.Name, zone, err)
		}
	}
}

func TestAnExpiryIsATimeOrAnAge(t *testing.T) {
	g, created := NewWithT(t), moment(t, "2026-01-04T12:00:00Z")
	for text, want := range map[string]string{"7  Days": "2026-01-11T12:00:00Z", "2026-02-01": "2026-02-02T00:00:00Z", "2026-02-01t10:00+01:00": "2026-02-01T09:00:00Z"} {
		g.Expect(parse.Expiry(text, created)).To(BeTemporally("==", moment(t, want)), text)
	}
	for _, text := range []string{"", "7", "-1d", "soon", "2026-13-01"} {
		g.Expect(parse.Expiry(text, created)).Error().To(MatchError(ContainSubstring("is not a time, a date or a duration")), text)
	}
}
