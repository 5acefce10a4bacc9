package parse

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

var (
	equalityOperator = regexp.MustCompile(`\s*(!=|==|=)\s*`)
	setTerm          = regexp.MustCompile(`(?i)\s+(in|not\s*in)\s*\(([^()]*)\)`)
	// A space separates two terms only where both have an operator. Elsewhere, as
	// in "env in dev" or "team web", it is a mistake.
	spacedTerms = regexp.MustCompile(`(=[^\s,=()]+|\)) +([^\s,=!()]+(?:=|!=| in \(| notin \())`)
	separators  = regexp.MustCompile(`\s*[,\r\n][\s,]*`)
)

// MaxSelectorLength is in bytes. It leaves room for a set of some hundred names.
const MaxSelectorLength = 16 << 10

// SelectorTooLong is the error for a selector past MaxSelectorLength.
func SelectorTooLong(length int) error {
	return fmt.Errorf("the selector has %d bytes, more than the limit of %d; give the targets a label in common, and select that", length, MaxSelectorLength)
}

// Selector reads kubectl's label selector syntax, with new lines or spaces for
// commas and operators in any letter case. Blank text is an error, not "all".
func Selector(text string) (labels.Selector, error) {
	const forms = "use forms such as team=web, tier!=db, env in (dev,qa) or !legacy"
	if len(text) > MaxSelectorLength {
		return nil, SelectorTooLong(len(text))
	}
	emptySet := false
	normalized := strings.Map(func(r rune) rune {
		if isBlank(r) && r != '\n' && r != '\r' {
			return ' '
		}
		return r
	}, text)
	normalized = equalityOperator.ReplaceAllString(normalized, "$1")
	normalized = setTerm.ReplaceAllStringFunc(normalized, func(term string) string {
		parts := setTerm.FindStringSubmatch(term)
		values := List(parts[2])
		emptySet = emptySet || len(values) == 0
		operator := strings.Join(strings.Fields(strings.ToLower(parts[1])), "")
		return " " + operator + " (" + strings.Join(values, ",") + ")"
	})
	// Matches overlap, so one round separates only every other pair.
	for range 2 {
		normalized = spacedTerms.ReplaceAllString(normalized, "$1,$2")
	}
	normalized = strings.Trim(separators.ReplaceAllString(normalized, ","), ", ")
	if normalized == "" {
		return nil, fmt.Errorf("the selector is blank; %s", forms)
	}
	selector, err := labels.Parse(normalized)
	// The parser stops at a NUL, and would drop the terms after it.
	if err != nil || emptySet || selector.Empty() || strings.ContainsRune(normalized, 0) {
		return nil, fmt.Errorf("%s is not a label selector; %s", Quote(text), forms)
	}
	return selector, nil
}
