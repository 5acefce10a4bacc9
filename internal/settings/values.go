package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

const deckhouse = "deckhouse"

// DurationVar adds a flag that reads a duration as the annotations do.
func DurationVar(flags *pflag.FlagSet, into *time.Duration, flag, usage string) {
	flags.Var((*duration)(into), flag, usage)
}

// BoolVar adds a flag that reads true and false as the labels do.
func BoolVar(flags *pflag.FlagSet, into *bool, flag, usage string) {
	flags.VarPF((*boolean)(into), flag, "", usage).NoOptDefVal = "true"
}

type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(*d).String())
}

func (d *duration) Set(text string) error {
	value, err := parse.Duration(text)
	*d = duration(value)
	return err
}

type boolean bool

func (b *boolean) Type() string   { return "bool" }
func (b *boolean) String() string { return strconv.FormatBool(bool(*b)) }

func (b *boolean) Set(text string) error {
	value, err := parse.Bool(text)
	*b = boolean(value)
	return err
}

type name struct{ into *string }

func (n *name) Type() string   { return "name" }
func (n *name) String() string { return *n.into }

func (n *name) Set(text string) error {
	*n.into = parse.Word(text)
	return checkName(*n.into)
}

// list replaces its default at the first use of the flag, and grows at each further one.
type list struct {
	into *[]string
	read func(...string) (parse.Patterns, error)
	used bool
}

func (l *list) Type() string   { return "list" }
func (l *list) String() string { return strings.Join(*l.into, ",") }

func (l *list) Set(text string) error {
	entries, err := l.read(parse.List(text)...)
	if !l.used {
		*l.into, l.used = nil, true
	}
	*l.into = append(*l.into, entries...)
	return err
}

func checkName(text string) error {
	if !plan.IsNamespaceName(text) {
		return fmt.Errorf("%s is not a namespace's name; use letters, digits and dashes, and no glob", parse.Quote(text))
	}
	return nil
}

func names(entries ...string) (parse.Patterns, error) {
	for i := range entries {
		entries[i] = parse.Word(entries[i])
		if err := checkName(entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func projects(entries ...string) (parse.Patterns, error) {
	if len(entries) == 0 {
		return nil, errors.New("it is blank; list names or globs, or * for all")
	}
	return parse.Globs(entries...)
}

// servers accepts any text, since Argo CD's server field need not be a URL:
// Amazon's managed Argo CD has an ARN there.
func servers(entries ...string) (parse.Patterns, error) { return entries, nil }

func modules(entries ...string) (parse.Patterns, error) {
	for i := range entries {
		if entries[i] = parse.Word(entries[i]); entries[i] != deckhouse {
			return nil, fmt.Errorf("%s is not known; the only choice is %s", parse.Quote(entries[i]), deckhouse)
		}
	}
	return entries, nil
}
