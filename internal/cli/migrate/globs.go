package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/internal/parse"
)

// maxDigits is how long a number may be for the globs that stand for \d+ to match it.
const maxDigits = 6

// regexpToken is each part of a regular expression that means the same to Go and to .NET, and that a glob can say.
var regexpToken = regexp.MustCompile(`^(?:\.[*+]?|(?:\\d|\[0-9\])\+?|\[(?:a-z|0-9|[a-z0-9])+\]|\\?-|[a-z0-9])`)

// toGlobs returns globs that match no name which a regular expression does not match whole. exact says that they match all that it does.
func toGlobs(pattern string) (globs parse.Patterns, exact bool) {
	const number = "#"
	replacements := map[string]string{".": "?", ".*": "*", ".+": "?*", `\d`: "[0-9]", `\d+`: number, "[0-9]+": number, `\-`: "-"}
	var glob string
	for rest := strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$"); rest != ""; {
		token := regexpToken.FindString(rest)
		if token == "" {
			return nil, false
		}
		glob, rest = glob+cmp.Or(replacements[token], token), rest[len(token):]
	}
	texts := []string{glob}
	before, after, hasNumber := strings.Cut(glob, number)
	if hasNumber {
		texts = nil
		for digits := 1; digits <= maxDigits; digits++ {
			texts = append(texts, before+strings.Repeat("[0-9]", digits)+after)
		}
	}
	globs, err := parse.NamespaceGlobs(texts...)
	// That is the limit of the CRD.
	if err != nil || slices.ContainsFunc(globs, func(glob string) bool { return len(glob) > validation.DNS1123SubdomainMaxLength }) {
		return nil, false
	}
	return globs, !hasNumber
}
