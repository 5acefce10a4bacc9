// Package parse reads booleans, durations, lists and selectors as people type
// them. Each error quotes the value and gives the accepted forms.
package parse

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Bool reads true, yes, on or 1 and their opposites, in any letter case.
func Bool(text string) (bool, error) {
	switch Word(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s is not true or false; use true, yes, on or 1, or false, no, off or 0", Quote(text))
}

// Word trims the white space around a keyword and lowers its case.
func Word(text string) string {
	return strings.ToLower(strings.TrimFunc(text, isBlank))
}

// Quote makes a user's text safe and short enough for a message.
func Quote(text string) string {
	const maxLength = 80
	if runes := []rune(text); len(runes) > maxLength {
		text = string(runes[:maxLength]) + "..."
	}
	return strconv.Quote(text)
}

// isBlank also covers the invisible characters that come along with pasted text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b'
}

const (
	day          = 24 * time.Hour
	monthsInYear = 12
	// MaxDuration keeps every deadline far from an overflow.
	MaxDuration = 3650 * day
)

var (
	durationTerm  = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([a-z]+) ?`)
	loneMTerm     = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([mM])$`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// Duration reads 30m, 2h, 1d12h or "2 days". Only 0 may lack a unit.
func Duration(text string) (time.Duration, error) {
	rest := oneLine(Word(text))
	if rest == "0" {
		return 0, nil
	}
	if count, unit := loneM(text); unit == "M" && count <= monthsInYear {
		return 0, minutesOrMonths(text)
	}
	var total float64
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnits[term[2]] == 0 {
			return 0, fmt.Errorf("%s is not a duration; use a number and a unit, such as 90s, 30m, 2h or 1d", Quote(text))
		}
		count, err := strconv.ParseFloat(term[1], 64)
		total += count * float64(durationUnits[term[2]])
		if err != nil || total > float64(MaxDuration) {
			return 0, fmt.Errorf("%s is too long; use at most %dd", Quote(text), MaxDuration/day)
		}
		rest = rest[len(term[0]):]
		if rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

// loneM reads a number whose only unit is an m, in either case. The unit is empty for any other text.
func loneM(text string) (count float64, unit string) {
	term := loneMTerm.FindStringSubmatch(oneLine(text))
	if term == nil {
		return 0, ""
	}
	count, _ = strconv.ParseFloat(term[1], 64) // A number that is too large counts as infinite.
	return count, term[2]
}

func minutesOrMonths(text string) error {
	return fmt.Errorf("%s may mean minutes or months; write min for minutes, or count in days, such as 30d", Quote(text))
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, isBlank), " ")
}
