// Package telemetry is what the controller tells: logs, Events and metrics.
package telemetry

import (
	"strconv"
	"strings"
	"unicode"
)

// Text escapes what a terminal would act on or hide, so that a user's text stays text.
func Text(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Note is Text, cut to the 1 KiB that an Event's note may hold.
func Note(text string) string {
	const most, cut = 1024, "..."
	if text = Text(text); len(text) > most {
		return strings.ToValidUTF8(text[:most-len(cut)], "") + cut
	}
	return text
}
