package rule

import (
	"errors"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// maxProblems is more than a rule has fields. Only unknown keys can pass it.
const maxProblems = 16

// fieldReader collects the errors in a rule's fields, so that one message names them all.
type fieldReader struct {
	problems []string
}

type listParser func(...string) (parse.Patterns, error)

func (r *fieldReader) check(key string, err error) {
	if err != nil && len(r.problems) < maxProblems {
		r.problems = append(r.problems, key+": "+err.Error())
	}
}

func (r *fieldReader) list(key string, read listParser, entries []string) parse.Patterns {
	patterns, err := read(entries...)
	r.check(key, err)
	return patterns
}

// nonBlankList is list for a field that must not be blank if it is there at all.
func (r *fieldReader) nonBlankList(key string, read listParser, entries []string) parse.Patterns {
	if len(entries) > 0 && len(parse.List(strings.Join(entries, ","))) == 0 {
		r.check(key, errors.New("it is blank; list names or globs such as team-*, or * for all"))
	}
	return r.list(key, read, entries)
}

func (r *fieldReader) clusters(key string, entries []string) parse.ClusterPatterns {
	return parse.ClusterPatterns(r.nonBlankList(key, parse.ClusterGlobs, entries))
}

// finish gives the rule its targets, or else its Problem.
func (r *fieldReader) finish(rule *Rule, targets *Targets) *Rule {
	if len(r.problems) > 0 {
		rule.Problem = &Problem{Reason: v1alpha1.ReasonInvalidRule, Message: strings.Join(r.problems, ". ")}
	} else {
		rule.Targets = targets
	}
	return rule
}
