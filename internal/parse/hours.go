package parse

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxHoursLength bounds the ranges, each of which is worked out again at every reconcile.
	maxHoursLength = 512

	dayPattern   = `(sun|mon|tue|wed|thu|fri|sat)(?:days?|s|sdays?|nesdays?|r|rs|rsdays?|urdays?)?\b\.?`
	clockPattern = `(\d{1,2})(?:[:.h]?(\d\d))?h?(?: ?([ap])m)?`
	toPattern    = ` ?(?:-|to|\.\.) ?`
)

var (
	hoursSeparators = regexp.MustCompile(`^(?:[ ,;&:]|and\b|from\b)+`)
	dayRange        = regexp.MustCompile(`^` + dayPattern + `(?:` + toPattern + dayPattern + `)?`)
	clockRange      = regexp.MustCompile(`^` + clockPattern + toPattern + clockPattern + `\b`)
	// dayNumbers are days of the week as cron counts them.
	dayNumbers = regexp.MustCompile(`^([0-7])` + toPattern + `([0-7])$`)
	// hoursSpellings turns other ways to write the same into those that the patterns know.
	hoursSpellings = strings.NewReplacer(
		"\u2013", "-", "\u2014", "-", "\n", ";", "weekdays", "mon-fri", "weekends", "sat-sun", "weekend", "sat-sun", "daily", "mon-sun", "always", "mon-sun")
	dayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	everyDay = weekdays{true, true, true, true, true, true, true}
)

// Hours reads hours of the week, such as "Mon-Fri 08:00-19:00 Europe/Berlin". Several ranges may follow each other.
// Hours without days are those of every day, days without hours count whole, and a zone holds for the ranges before it.
func Hours(text string) (Week, error) {
	if len(text) > maxHoursLength {
		return nil, fmt.Errorf("it is %d bytes long, and the limit is %d; use fewer ranges", len(text), maxHoursLength)
	}
	var r hoursReader
	if err := r.read(oneLine(hoursSpellings.Replace(Word(text)))); err != nil {
		return nil, fmt.Errorf("%s is not hours of the week, since %w; use a form such as Mon-Fri 08:00-19:00 Europe/Berlin", Quote(text), err)
	}
	return r.week, nil
}

type hoursReader struct {
	week Week
	// days are those of the ranges that follow, and daysUsed says that a range has had them.
	days     weekdays
	daysUsed bool
	// zone is the last one that was named.
	zone *time.Location
}

func (r *hoursReader) read(rest string) error {
	for {
		rest = rest[len(hoursSeparators.FindString(rest)):]
		var token string
		var err error
		switch days, clocks := dayRange.FindStringSubmatch(rest), clockRange.FindStringSubmatch(rest); {
		case rest == "":
			return r.finish()
		case days != nil:
			token = days[0]
			r.addDays(days[1], cmp.Or(days[2], days[1]))
		case clocks != nil:
			token, err = clocks[0], r.addRange(clocks[0], clocks[1:4], clocks[4:7])
		default:
			token = rest[:strings.IndexAny(rest+";", ",;")]
			err = r.setZone(token)
		}
		if err != nil {
			return err
		}
		rest = rest[len(token):]
	}
}

func (r *hoursReader) addDays(first, last string) {
	if r.daysUsed {
		r.days, r.daysUsed = weekdays{}, false
	}
	for i := slices.Index(dayNames, first); ; i = (i + 1) % len(dayNames) {
		r.days[i] = true
		if dayNames[i] == last {
			return
		}
	}
}

func (r *hoursReader) addRange(text string, from, to []string) error {
	if r.days != (weekdays{}) && len(r.week) > 0 && r.week[0].days == (weekdays{}) {
		return errors.New("its first hours have no days before them, and later ones do")
	}
	start, startErr := clockOf(from)
	end, endErr := clockOf(to)
	if err := cmp.Or(startErr, endErr); err != nil {
		return err
	}
	if start == end || start == day {
		return errors.New("a range must start before 24:00 and end at another time")
	}
	if other := r.otherReading(text, from, to, start, end); other != "" {
		return fmt.Errorf("%s may mean %s or %s, so write one of those", Quote(text), other, clockText(start, end))
	}
	if end < start {
		end += day
	}
	r.week, r.daysUsed = append(r.week, window{days: r.days, start: start, end: end}), true
	return nil
}

// otherReading is what a range may mean beside the hours of a 24-hour clock, or empty.
func (r *hoursReader) otherReading(text string, from, to []string, start, end time.Duration) string {
	const noon = 12 * time.Hour
	// A leading zero, am or pm settles the half of the day.
	mayBeAfternoon := func(parts []string, clock time.Duration) bool {
		return parts[2] == "" && parts[0][0] != '0' && clock < noon
	}
	switch days := dayNumbers.FindStringSubmatch(text); {
	case days != nil && r.days == (weekdays{}):
		name := func(number string) string { return time.Weekday((number[0] - '0') % 7).String()[:3] }
		return name(days[1]) + "-" + name(days[2])
	case days != nil && start < end && mayBeAfternoon(from, start):
		return clockText(start+noon, end+noon)
	case mayBeAfternoon(to, end) && end < start && start < noon+time.Hour:
		return clockText(start, end+noon)
	case mayBeAfternoon(from, start) && to[2] == "p" && start+noon < end:
		return clockText(start+noon, end)
	}
	return ""
}

func clockText(start, end time.Duration) string {
	var midnight time.Time
	return midnight.Add(start).Format("15:04-") + midnight.Add(end).Format("15:04")
}

// clockOf turns the hour, the minute and a or p into the time since midnight.
func clockOf(parts []string) (time.Duration, error) {
	hour, _ := strconv.Atoi(parts[0])
	minute, _ := strconv.Atoi(cmp.Or(parts[1], "0"))
	if half := parts[2]; minute > 59 || hour*60+minute > 24*60 || half != "" && hour > 12 {
		return 0, fmt.Errorf("%d:%02d is not a time of day", hour, minute)
	}
	switch parts[2] {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	return time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute, nil
}

func (r *hoursReader) setZone(name string) error {
	zone, err := Zone(strings.Trim(name, "() "))
	if err != nil {
		return fmt.Errorf("%s is not a day, a range of times or a time zone", Quote(name))
	}
	r.useLeftoverDays()
	r.zone = zone
	for i := range r.week {
		r.week[i].zone = cmp.Or(r.week[i].zone, zone)
	}
	return nil
}

// useLeftoverDays handles days that no hours follow. They belong to earlier hours that have none, or else count whole.
func (r *hoursReader) useLeftoverDays() {
	if r.daysUsed || r.days == (weekdays{}) {
		return
	}
	r.daysUsed = true
	if len(r.week) == 0 || r.week[0].days != (weekdays{}) {
		r.week = append(r.week, window{days: r.days, end: day})
		return
	}
	for i := range r.week {
		r.week[i].days = r.days
	}
}

func (r *hoursReader) finish() error {
	r.useLeftoverDays()
	if len(r.week) == 0 {
		return errors.New("it has neither days nor times")
	}
	for i := range r.week {
		r.week[i].days = cmp.Or(r.week[i].days, everyDay)
		r.week[i].zone = cmp.Or(r.week[i].zone, r.zone, time.UTC)
	}
	return nil
}
