package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/berth-dev/berth/internal/parse"
)

const reflectorPrefix = "reflector.v1.k8s.emberstack.com/"

// reflector reads the annotations of emberstack's reflector.
type reflector struct{}

func (reflector) isOn(object *Object, key string) bool {
	return strings.EqualFold(strings.TrimSpace(object.Annotations[reflectorPrefix+key]), "true")
}

func (r reflector) pulledFrom(target *Object) string {
	return target.Annotations[reflectorPrefix+"reflects"]
}

// isPushed holds for a mirror that reflector made itself, and deletes once its source no longer selects the namespace.
func (r reflector) isPushed(target *Object) bool { return r.isOn(target, "auto-reflects") }

func (r reflector) allowed(source *Object) scope {
	if !r.isOn(source, "reflection-allowed") {
		return noNamespace()
	}
	return r.scopeOf(source, "reflection-allowed-namespaces")
}

// pushed has only the namespaces that are in both of the source's lists.
func (r reflector) pushed(source *Object) (s scope, pushes bool) {
	if !r.isOn(source, "reflection-auto-enabled") {
		return noNamespace(), false
	}
	return r.allowed(source).and(r.scopeOf(source, "reflection-auto-namespaces")), true
}

// overwrites is true only of the source's own mirror.
func (r reflector) overwrites(source, existing *Object) bool {
	return refOf(source.Kind, r.pulledFrom(existing)) == source.Ref
}

// scopeOf joins a list of patterns and its selector. With neither, it has every namespace.
func (reflector) scopeOf(source *Object, key string) scope {
	patterns, selector := source.Annotations[reflectorPrefix+key], source.Annotations[reflectorPrefix+key+"-selector"]
	s := noNamespace()
	if selector != "" || patterns == "" {
		s = parseSelectorScope(key+"-selector", selector)
	}
	for pattern := range strings.SplitSeq(patterns, ",") {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		compiled, err := regexp2.Compile(pattern, regexp2.None)
		if err != nil {
			// reflector fails on this one, and never gets to those after it.
			s.problems = append(s.problems, fmt.Sprintf("%s in %s is no regular expression", parse.Quote(pattern), key))
			break
		}
		compiled.MatchTimeout = time.Second
		s = s.or(patternScope(pattern, anchorAsReflector(pattern), func(name string) bool {
			match, err := compiled.FindStringMatch(name)
			return err == nil && match != nil && match.Length == len(name)
		}))
	}
	return s
}

var (
	// mayStopShort are the forms with which the first match can end early, although a longer one would be whole.
	mayStopShort = regexp.MustCompile(`[*+?}]\?|\)[?*+{]`)
	// plainChoice is a group of words.
	plainChoice = regexp.MustCompile(`\((?:\?:)?([a-z0-9|-]+)\)`)
	// otherInDotNet are the forms that .NET reads in another way than Go.
	otherInDotNet = regexp.MustCompile(`\[\[|-\[.*\]\]|\\[^-.dwsDWS]`)
)

// anchorAsReflector is a regular expression for Go that matches the same names, or empty if Berth cannot tell.
// The tool takes a pattern's first match, and wants that to be the whole name.
func anchorAsReflector(pattern string) string {
	// A choice among words can end in only one place if none lies within another, short of its end.
	settled := plainChoice.ReplaceAllStringFunc(pattern, func(group string) string {
		words := strings.Split(plainChoice.FindStringSubmatch(group)[1], "|")
		if anyPair(words, func(a, b string) bool { return strings.Contains(a[:max(len(a)-1, 0)], b) }) {
			return group
		}
		return "(x)"
	})
	// A choice of the whole pattern can go only one way if each branch starts with a text of its own.
	var starts []string
	for branch := range strings.SplitSeq(settled, "|") {
		compiled, err := regexp.Compile(strings.TrimPrefix(strings.ReplaceAll(branch, "(x)", "."), "^"))
		if err != nil || mayStopShort.MatchString(branch) {
			return ""
		}
		start, _ := compiled.LiteralPrefix()
		starts = append(starts, start)
	}
	if anyPair(starts, strings.HasPrefix) || otherInDotNet.MatchString(pattern) {
		return ""
	}
	return "^(?:" + pattern + ")$"
}

// anyPair reports whether a relation holds between any two of some texts.
func anyPair(texts []string, holds func(a, b string) bool) bool {
	for i, a := range texts {
		if slices.ContainsFunc(slices.Concat(texts[:i], texts[i+1:]), func(b string) bool { return holds(a, b) }) {
			return true
		}
	}
	return false
}
