package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

const deckhouse = "deckhouse"

// DurationVar adds a flag that reads a duration as the annotations do.
func DurationVar(flags *pflag.FlagSet, into *time.Duration, flag, usage string) {
	flags.Var((*durationValue)(into), flag, usage)
}

// BoolVar adds a flag that reads true and false as the labels do.
func BoolVar(flags *pflag.FlagSet, into *bool, flag, usage string) {
	flags.VarPF((*boolValue)(into), flag, "", usage).NoOptDefVal = "true"
}

type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return "0"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(*d).String())
}

func (d *durationValue) Set(text string) error {
	value, err := parse.Duration(text)
	*d = durationValue(value)
	return err
}

type boolValue bool

func (b *boolValue) Type() string   { return "bool" }
func (b *boolValue) String() string { return strconv.FormatBool(bool(*b)) }

func (b *boolValue) Set(text string) error {
	value, err := parse.Bool(text)
	*b = boolValue(value)
	return err
}

type namespaceValue struct{ into *string }

func (n *namespaceValue) Type() string   { return "name" }
func (n *namespaceValue) String() string { return *n.into }

func (n *namespaceValue) Set(text string) error {
	*n.into = parse.Word(text)
	return checkNamespaceName(*n.into)
}

// listValue replaces its default at the first use of the flag, and grows at each further one.
type listValue struct {
	into *[]string
	read func(...string) (parse.Patterns, error)
	used bool
	// given, unless it is nil, is set at that first use.
	given *bool
}

func (l *listValue) Type() string   { return "list" }
func (l *listValue) String() string { return strings.Join(*l.into, ",") }

func (l *listValue) Set(text string) error {
	entries, err := l.read(parse.List(text)...)
	if !l.used {
		*l.into, l.used = nil, true
	}
	if l.given != nil {
		*l.given = true
	}
	*l.into = append(*l.into, entries...)
	return err
}

func checkNamespaceName(text string) error {
	if !plan.IsNamespaceName(text) {
		return fmt.Errorf("%s is not a namespace's name; use letters, digits and dashes, and no glob", parse.Quote(text))
	}
	return nil
}

func parseNamespaces(entries ...string) (parse.Patterns, error) {
	for i := range entries {
		entries[i] = parse.Word(entries[i])
		if err := checkNamespaceName(entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func parseProjects(entries ...string) (parse.Patterns, error) {
	if len(entries) == 0 {
		return nil, errors.New("it is blank; list names or globs, or * for all")
	}
	return parse.Globs(entries...)
}

// parseServers accepts any text, since Argo CD's server field need not be a URL:
// Amazon's managed Argo CD has an ARN there.
func parseServers(entries ...string) (parse.Patterns, error) { return entries, nil }

func parseCompat(entries ...string) (parse.Patterns, error) {
	for i := range entries {
		entries[i] = parse.Word(entries[i])
		if entries[i] != deckhouse {
			return nil, fmt.Errorf("%s is not known; the only choice is %s", parse.Quote(entries[i]), deckhouse)
		}
	}
	return entries, nil
}

func parseCommands(entries ...string) (parse.Patterns, error) {
	for _, entry := range entries {
		if name, path, _ := strings.Cut(entry, "="); name == "" || !filepath.IsAbs(path) {
			return nil, fmt.Errorf("%s is not NAME=PATH with an absolute path, as in argocd-k8s-auth=/login/argocd-k8s-auth", parse.Quote(entry))
		}
	}
	return entries, nil
}

// installationValue ends up in the key of a label, which limits its form.
type installationValue struct{ into *string }

func (i *installationValue) Type() string   { return "name" }
func (i *installationValue) String() string { return *i.into }

func (i *installationValue) Set(text string) error {
	const maxLength = 40
	*i.into = parse.Word(text)
	if *i.into != "" && (len(*i.into) > maxLength || len(validation.IsDNS1123Label(*i.into)) > 0) {
		return fmt.Errorf("%s cannot name an installation; use at most %d letters, digits and dashes", parse.Quote(text), maxLength)
	}
	return nil
}
