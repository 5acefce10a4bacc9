package parse

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	datePrefix = regexp.MustCompile(`^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})[T_ ]?`)
	// A layout without a zone is read as UTC.
	clockLayouts = []string{"15:04:05Z07:00", "15:04:05Z0700", "15:04:05", "15:04Z07:00", "15:04Z0700", "15:04"}
)

// Deadline reads an RFC 3339 time, or a date, which stands for the end of that day
// in UTC. The result is in UTC, and rounded up to a whole second.
func Deadline(text string) (time.Time, error) {
	// RFC 3339 has four digits for the year, and the result must fit it too.
	const lastYear = 9999
	if deadline, ok := readDeadline(strings.ToUpper(oneLine(text))); ok {
		deadline = deadline.Add(time.Second - 1).Truncate(time.Second).UTC()
		if deadline.Year() > lastYear {
			return time.Date(lastYear, time.December, 31, 23, 59, 59, 0, time.UTC), nil
		}
		return deadline, nil
	}
	return time.Time{}, fmt.Errorf("%s is not a time or a date; use a form such as 2030-01-31 or 2030-01-31T18:00:00Z", Quote(text))
}

// Expiry reads a Deadline, or a Duration that counts from a creation. It refuses what would more likely be a slip than a wish for now.
func Expiry(text string, created time.Time) (time.Time, error) {
	if count, unit := loneM(text); unit == "M" || unit == "m" && count <= monthsInYear {
		return time.Time{}, minutesOrMonths(text)
	}
	age, ageErr := Duration(text)
	deadline, deadlineErr := Deadline(text)
	switch {
	case ageErr == nil && age == 0:
		return time.Time{}, fmt.Errorf("%s is no lifetime; use a form such as 7d, or remove the key", Quote(text))
	case ageErr == nil:
		return created.Add(age + time.Second - 1).Truncate(time.Second).UTC(), nil
	case deadlineErr == nil && deadline.Before(created):
		return time.Time{}, fmt.Errorf("%s is before the namespace was created, at %s; use a later time", Quote(text), created.UTC().Format(time.RFC3339))
	case deadlineErr == nil:
		return deadline, nil
	}
	return time.Time{}, fmt.Errorf("%s is not a time, a date or a duration of at most %dd; use a form such as 2030-01-31, 2030-01-31T18:00:00Z or 7d",
		Quote(text), MaxDuration/day)
}

func readDeadline(text string) (time.Time, bool) {
	parts := datePrefix.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	const dateLayout = "2006-1-2"
	date := strings.Join(parts[1:], "-")
	clock := strings.NewReplacer(" ", "", "UTC", "Z").Replace(text[len(parts[0]):])
	if clock == "" {
		start, err := time.Parse(dateLayout, date)
		return start.Add(day), err == nil
	}
	for _, layout := range clockLayouts {
		if moment, err := time.Parse(dateLayout+" "+layout, date+" "+clock); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}
