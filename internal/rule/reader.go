package rule

import (
	"errors"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

// reader collects every fault in a rule's fields, so that one message names them all.
type reader struct {
	faults []string
}

type listParser func(...string) (parse.Patterns, error)

func (r *reader) note(key string, err error) {
	if err != nil {
		r.faults = append(r.faults, key+": "+err.Error())
	}
}

func (r *reader) list(key string, read listParser, entries []string) parse.Patterns {
	patterns, err := read(entries...)
	r.note(key, err)
	return patterns
}

// target is list for a field that must not be blank if it is there at all.
func (r *reader) target(key string, read listParser, entries []string) parse.Patterns {
	if len(entries) > 0 && len(parse.List(strings.Join(entries, ","))) == 0 {
		r.note(key, errors.New("it is blank; list names or globs such as team-*, or * for all"))
	}
	return r.list(key, read, entries)
}

// finish gives the rule its targets, or else its Problem.
func (r *reader) finish(rule *Rule, targets *Targets) *Rule {
	if len(r.faults) > 0 {
		rule.Problem = &Problem{Reason: v1alpha1.ReasonInvalidRule, Message: strings.Join(r.faults, ". ")}
	} else {
		rule.Targets = targets
	}
	return rule
}
