package migrate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/berth-dev/berth/internal/parse"
)

// scope is a set of namespaces, as one of the old tools describes it.
type scope struct {
	// has is that tool's own answer.
	has func(Namespace) bool
	// globs and selector are as much of it as a SecretSync can say. They select nothing that has does not, now or later.
	globs    parse.Patterns
	selector labels.Selector
	// partial says that they select less.
	partial bool
	// inexact are the patterns that are to blame for that, if any are.
	inexact []string
	// problems are the parts that the tool cannot read either.
	problems []string
}

func noNamespace() scope { return scope{has: func(Namespace) bool { return false }} }

func selectorScope(selector labels.Selector) scope {
	s := scope{has: func(ns Namespace) bool { return selector.Matches(ns.Labels) }, selector: selector}
	if toLabelSelector(selector) == nil {
		s.selector, s.partial = nil, true
	}
	return s
}

// parseSelectorScope reads an annotation. A blank one selects every namespace, and one that cannot be read selects none.
func parseSelectorScope(key, text string) scope {
	selector, err := labels.Parse(text)
	if err != nil {
		s := noNamespace()
		s.problems = []string{key + " is no label selector"}
		return s
	}
	return selectorScope(selector)
}

// patternScope is one regular expression. matches is the tool's way to apply it, and anchored says the same as that, or is empty.
func patternScope(pattern, anchored string, matches func(name string) bool) scope {
	s, exact := scope{has: func(ns Namespace) bool { return matches(ns.Name) }}, false
	if anchored != "" {
		s.globs, exact = toGlobs(anchored)
	}
	if !exact {
		s.partial, s.inexact = true, []string{pattern}
	}
	return s
}

func (s scope) selects(ns Namespace) bool {
	return s.globs.Match(ns.Name) || s.selector != nil && s.selector.Matches(ns.Labels)
}

func (s scope) isEverything() bool {
	return slices.Contains(s.globs, "*") || s.selector != nil && s.selector.Empty()
}

func (s scope) or(other scope) scope {
	union := scope{
		has:      func(ns Namespace) bool { return s.has(ns) || other.has(ns) },
		globs:    slices.Concat(s.globs, other.globs),
		selector: s.selector,
		inexact:  slices.Concat(s.inexact, other.inexact),
		problems: slices.Concat(s.problems, other.problems),
	}
	if s.selector == nil || other.isEverything() && other.selector != nil {
		union.selector = other.selector
	}
	// A SecretSync has one selector.
	losesSelector := s.selector != nil && other.selector != nil && s.selector.String() != other.selector.String()
	union.partial = (s.partial || other.partial || losesSelector) && !union.isEverything()
	return union
}

func (s scope) and(other scope) scope {
	both := scope{has: func(ns Namespace) bool { return s.has(ns) && other.has(ns) }, problems: slices.Concat(s.problems, other.problems)}
	both.inexact = slices.Concat(s.inexact, other.inexact)
	for _, pair := range [][2]scope{{s, other}, {other, s}} {
		if wide, narrow := pair[0], pair[1]; wide.covers(narrow) {
			both.globs, both.selector, both.partial = narrow.globs, narrow.selector, narrow.partial
			return both
		}
	}
	both.partial = len(s.globs)+len(other.globs) > 0 || s.partial || other.partial
	both.globs = slices.DeleteFunc(slices.Concat(s.globs, other.globs), func(glob string) bool { return !s.coversGlob(glob) || !other.coversGlob(glob) })
	if s.selector != nil && other.selector != nil {
		more, _ := other.selector.Requirements()
		both.selector = s.selector.Add(more...)
	}
	return both
}

// covers is true only if s has all that another scope's globs and selector select.
func (s scope) covers(other scope) bool {
	sameSelector := other.selector == nil || s.selector != nil && s.selector.String() == other.selector.String()
	return s.isEverything() || sameSelector && !slices.ContainsFunc(other.globs, func(glob string) bool { return !s.coversGlob(glob) })
}

func (s scope) coversGlob(glob string) bool {
	const special = "*?["
	if !strings.ContainsAny(glob, special) {
		return s.globs.Match(glob)
	}
	return slices.ContainsFunc(s.globs, func(own string) bool {
		prefix, endsInStar := strings.CutSuffix(own, "*")
		return own == glob || endsInStar && !strings.ContainsAny(prefix, special) && strings.HasPrefix(glob, prefix)
	})
}

// toLabelSelector is nil for a selector that compares numbers, which a SecretSync cannot.
func toLabelSelector(selector labels.Selector) *metav1.LabelSelector {
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	converted := &metav1.LabelSelector{}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		operator, known := operators[r.Operator()]
		if !known {
			return nil
		}
		converted.MatchExpressions = append(converted.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.Values().List()})
	}
	return converted
}
