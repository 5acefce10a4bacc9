package parse

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what a terminal would act on or hide, so that a user's text stays text.
func Printable(text string) string {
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

// EventNote is Text, cut to the 1 KiB that an Event's note may hold.
func EventNote(text string) string {
	const most, cut = 1024, "..."
	if text = Printable(text); len(text) > most {
		return strings.ToValidUTF8(text[:most-len(cut)], "") + cut
	}
	return text
}
