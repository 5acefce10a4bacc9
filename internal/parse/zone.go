package parse

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image has no zone files.
)

var (
	zoneWord   = regexp.MustCompile(`[a-z]+`)
	zoneOffset = regexp.MustCompile(`^(?:utc|gmt)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$`)
	// oddZoneWords are the words in the names of time zones that do not simply begin with a capital.
	oddZoneWords = strings.Fields("of es au US GMT UTC UCT ACT NSW LHI McMurdo DumontDUrville ComodRivadavia DeNoronha BajaNorte BajaSur EasterIsland IN")
	// zones saves reading a zone's rules at each reconcile.
	zones sync.Map
)

// Zone reads the name of a time zone in any letter case, or an offset such as UTC+2.
func Zone(text string) (*time.Location, error) {
	name := oneLine(Word(text))
	if parts := zoneOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + cmp.Or(parts[3], "0"))
		return time.FixedZone(strings.ToUpper(name), (hours*60+minutes)*60), nil
	}
	name = strings.NewReplacer(" / ", "/", " ", "_").Replace(name)
	if cached, ok := zones.Load(name); ok {
		return cached.(*time.Location), nil
	}
	for _, spelling := range []string{zoneWord.ReplaceAllStringFunc(name, spellZoneWord), strings.ToUpper(name), "GB-Eire"} {
		// These two stand for UTC and for the zone of the machine.
		if spelling == "" || spelling == "Local" || !strings.EqualFold(spelling, name) {
			continue
		}
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(name, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%s is not a time zone, such as Europe/Berlin or UTC", Quote(text))
}

func spellZoneWord(word string) string {
	for _, odd := range oddZoneWords {
		if strings.EqualFold(word, odd) {
			return odd
		}
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
