package upgrade_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  (\S+)`)
	// flagLine captures the shorthand, the name with the type, and the default.
	flagLine = regexp.MustCompile(`^ +(-\w, )?(--\S+(?: \S+)?)  +.*?( \(default .*\))?$`)
	// valuesByType are valid for every flag of that type.
	valuesByType = map[string]string{"duration": "1h", "list": "deckhouse", "name": "a"}
)

func testFlagsStay(t *testing.T, old, current version) {
	g := NewWithT(t)
	before, after := flagsByCommand(t, old), flagsByCommand(t, current)
	g.Expect(before["run"]).To(ContainElement(MatchRegexp(`^--settle .*\(default 10m`)), "the help was misread")
	for command, flags := range before {
		g.Expect(after).To(HaveKey(command))
		// A command's help leaves out the controller's settings that cannot change its result. It must still accept them.
		hidden := missingFrom(after[command], flags)
		g.Expect(missingFrom(after["run"], hidden)).To(BeEmpty(), "flags of berth %s are gone, or have another type or default", command)
		for _, flag := range hidden {
			name, kind, _ := strings.Cut(flag, " ")
			kind, _, _ = strings.Cut(kind, " ")
			if value, hasValue := valuesByType[kind]; hasValue {
				name += "=" + value
			}
			g.Expect(current.run(t, command, name, "--help")).To(ContainSubstring("Usage:"))
		}
	}
}

// flagsByCommand reads the help of a command and of all those below it.
// A flag is given as "-o, --output TYPE (default VALUE)".
func flagsByCommand(t testing.TB, v version, command ...string) map[string][]string {
	t.Helper()
	help := v.run(t, slices.Concat(command, []string{"--help"})...)

	var flags []string
	for line := range strings.Lines(section(help, "Flags") + section(help, "Global Flags")) {
		match := flagLine.FindStringSubmatch(strings.TrimRight(line, "\n"))
		if match == nil {
			t.Fatalf("cannot read this line in the help of berth %v: %s", command, line)
		}
		flags = append(flags, strings.Join(match[1:], ""))
	}
	all := map[string][]string{strings.Join(command, " "): flags}
	for _, match := range commandLine.FindAllStringSubmatch(section(help, "Available Commands"), -1) {
		maps.Copy(all, flagsByCommand(t, v, slices.Concat(command, match[1:])...))
	}
	return all
}

// section is the indented lines under a heading of the help.
func section(help, heading string) string {
	match := regexp.MustCompile(fmt.Sprintf(`(?m)^%s:\n((?: .*\n)*)`, heading)).FindStringSubmatch(help)
	if match == nil {
		return ""
	}
	return match[1]
}
