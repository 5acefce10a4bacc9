package command

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// Version is that of the binary. Package main sets it.
var Version = "devel"

// ErrFinding ends a command that did its job and has printed something that needs attention.
var ErrFinding = errors.New("something needs attention")

// FindingUnless makes a command exit with 1 unless its report is healthy.
func FindingUnless(healthy bool) error {
	if healthy {
		return nil
	}
	return ErrFinding
}

// ProgramName is what the user typed to start this binary.
func ProgramName() string {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		return "kubectl berth"
	}
	return "berth"
}

// OneLine joins the lines of an error message, and drops its unprintable characters.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
}
