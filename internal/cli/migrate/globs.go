package migrate

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/internal/parse"
)

const (
	// maxRepeats is how often the globs that stand for something like \d+ repeat it.
	maxRepeats = 6
	// maxGlobs bounds those for one pattern.
	maxGlobs = 64
	// nameCharacters are those of a namespace's name. A pattern's others match nothing.
	nameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-"
)

// toGlobs returns globs that match no valid name in which a regular expression finds no match. exact says that they match all others.
func toGlobs(pattern string) (globs parse.Patterns, exact bool) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, false
	}
	t := &globTranslation{exact: true}
	for _, text := range t.translate(parsed.Simplify()) {
		text, isAtStart := strings.CutPrefix(text, "^")
		text, isAtEnd := strings.CutSuffix(text, "$")
		if !isAtStart {
			text = "*" + text
		}
		if !isAtEnd {
			text += "*"
		}
		text = tidyGlob(text)
		if text == "" || strings.Trim(text, "-") != text {
			continue // No valid name is like that.
		}
		// That is the limit of the CRD.
		if _, err := parse.NamespaceGlobs(text); err != nil || len(text) > validation.DNS1123SubdomainMaxLength {
			t.exact = false
		} else if !slices.Contains(globs, text) {
			globs = append(globs, text)
		}
	}
	if slices.Contains(globs, "*") {
		return parse.Patterns{"*"}, true
	}
	return globs, t.exact
}

var (
	repeatedStars = regexp.MustCompile(`\*+`)
	// A name is not empty, and neither starts nor ends with a dash.
	needlessAtStart = regexp.MustCompile(`^\?\*(-|$)`)
	needlessAtEnd   = regexp.MustCompile(`-\?\*$`)
)

func tidyGlob(glob string) string {
	return needlessAtEnd.ReplaceAllString(needlessAtStart.ReplaceAllString(repeatedStars.ReplaceAllString(glob, "*"), "*$1"), "-*")
}

// globTranslation turns each part of a regular expression into the globs that it stands for, with ^ and $ for the anchors.
type globTranslation struct {
	exact bool
}

func (t *globTranslation) translate(re *syntax.Regexp) (globs []string) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpBeginText:
		return []string{"^"}
	case syntax.OpEndText:
		return []string{"$"}
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return charactersGlob(re)
	case syntax.OpCapture:
		return t.translate(re.Sub[0])
	case syntax.OpQuest:
		return append([]string{""}, t.translate(re.Sub[0])...)
	case syntax.OpStar:
		return t.repeat(t.translate(re.Sub[0]), []string{""})
	case syntax.OpPlus:
		once := t.translate(re.Sub[0])
		return t.repeat(once, once)
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			globs = append(globs, t.translate(choice)...)
		}
		return globs
	case syntax.OpConcat:
		globs = []string{""}
		for _, part := range re.Sub {
			globs = t.join(globs, t.translate(part))
		}
		return globs
	default:
		t.exact = false
		return nil
	}
}

// repeat is what least stands for, followed by any number of once.
func (t *globTranslation) repeat(once, least []string) []string {
	if slices.Contains(once, "?") {
		return t.join(least, []string{"*"})
	}
	t.exact = t.exact && len(once) == 0
	all, limit := least, maxRepeats
	if slices.Contains(least, "") {
		limit++ // That one is no repeat.
	}
	for last := least; len(all) < limit && len(last) > 0; {
		last = t.join(last, once)
		all = slices.Concat(all, last)
	}
	return all
}

// join is each of first followed by each of second.
func (t *globTranslation) join(first, second []string) (joined []string) {
	if len(first)*len(second) > maxGlobs {
		t.exact = false
		return nil
	}
	for _, a := range first {
		for _, b := range second {
			joined = append(joined, strings.NewReplacer("^^", "^", "$$", "$").Replace(a+b))
		}
	}
	return joined
}

// charactersGlob is for a literal, or for any one of some characters. It is empty if no name has those.
func charactersGlob(re *syntax.Regexp) []string {
	if re.Op == syntax.OpLiteral {
		text := string(re.Rune)
		if re.Flags&syntax.FoldCase != 0 {
			text = strings.ToLower(text)
		}
		if strings.Trim(text, nameCharacters) != "" {
			return nil
		}
		return []string{text}
	}
	matcher := regexp.MustCompile(re.String())
	var in, out string
	for _, character := range nameCharacters {
		if matcher.MatchString(string(character)) {
			in += string(character)
		} else {
			out += string(character)
		}
	}
	ranges := strings.NewReplacer(nameCharacters[:26], "a-z", nameCharacters[26:36], "0-9")
	switch {
	case in == "":
		return nil
	case out == "":
		return []string{"?"}
	case len(in) == 1:
		return []string{in}
	case strings.Contains(in, "-"):
		// A glob's brackets cannot hold a dash.
		return []string{"[^" + ranges.Replace(out) + "]"}
	}
	return []string{"[" + ranges.Replace(in) + "]"}
}
