package parse

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what a terminal would act on or hide, so that a user's text is safe to print.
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

// EventNote is Printable, cut to the 1 KiB that an Event's note may hold.
func EventNote(text string) string {
	const maxLength, ellipsis = 1024, "..."
	text = Printable(text)
	if len(text) > maxLength {
		return strings.ToValidUTF8(text[:maxLength-len(ellipsis)], "") + ellipsis
	}
	return text
}
