package parse

import (
	"slices"
	"time"
)

// Week is the result of Hours: ranges of time that come back every week.
type Week []window

// weekdays is indexed by time.Weekday.
type weekdays [7]bool

type window struct {
	// days are those on which it starts.
	days weekdays
	// start and end are on the clock, from the midnight before its start.
	start, end time.Duration
	zone       *time.Location
}

// Period is one unbroken stretch of a Week. It includes its Start, and not its End.
type Period struct {
	Start, End time.Time
}

// Around returns the last Period that has started by a moment, and when the next one starts.
// For a Week that has no gap, both starts are zero.
func (w Week) Around(moment time.Time) (last Period, nextStart time.Time) {
	const daysEachWay = 9
	var periods []Period
	for _, window := range w {
		year, month, today := moment.In(window.zone).Date()
		for offset := -daysEachWay; offset <= daysEachWay; offset++ {
			if midnight := time.Date(year, month, today+offset, 0, 0, 0, 0, time.UTC); window.days[midnight.Weekday()] {
				start, _ := instantsOf(midnight.Add(window.start), window.zone)
				_, end := instantsOf(midnight.Add(window.end), window.zone)
				periods = append(periods, Period{Start: start, End: end})
			}
		}
	}
	slices.SortFunc(periods, func(a, b Period) int { return a.Start.Compare(b.Start) })
	for _, period := range periods {
		switch {
		case !period.End.After(period.Start):
			// The clocks skip all of it.
		case !last.End.IsZero() && !period.Start.After(last.End):
			last.End = slices.MaxFunc([]time.Time{last.End, period.End}, time.Time.Compare)
		case period.Start.After(moment):
			return last, period.Start
		default:
			last = period
		}
	}
	return Period{End: last.End}, time.Time{}
}

// instantsOf says when a zone's clocks first and last show a time, which is given as if in UTC. The two
// differ in an hour that is repeated. For a time that is skipped, both are when the clocks jump.
func instantsOf(clock time.Time, zone *time.Location) (first, last time.Time) {
	var candidates, valid []time.Time
	for _, nearby := range []time.Time{clock.Add(-day), clock.Add(day)} {
		_, offset := nearby.In(zone).Zone()
		candidate := clock.Add(-time.Duration(offset) * time.Second)
		candidates = append(candidates, candidate)
		if _, actual := candidate.In(zone).Zone(); actual == offset {
			valid = append(valid, candidate)
		}
	}
	if len(valid) == 0 {
		jump, _ := candidates[0].In(zone).ZoneBounds()
		return jump.UTC(), jump.UTC()
	}
	return valid[0], valid[len(valid)-1]
}
