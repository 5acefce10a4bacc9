package parse_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
)

func TestGlobsReadListsAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"web,team-*", "web team-*", " Web , TEAM-* ,", "web\nteam-*\n", "web\r\nteam-*\r\n", ",,web,\t\u200bteam-*"} {
		if got, err := parse.NamespaceGlobs(text); err != nil || !slices.Equal(got, parse.Patterns{"web", "team-*"}) {
			t.Errorf("%q = %q, %v", text, got, err)
		}
	}
}

func TestAGlobMatchesAWholeName(t *testing.T) {
	patterns, err := parse.Globs("web", "team-*", "pr-[0-9]?", "x-[!a]", "a.b")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"web": true, "web-2": false, "my-web": false, "team-a": true, "my-team-a": false,
		"pr-12": true, "pr-1": false, "pr-a1": false, "x-b": true, "x-a": false, "a.b": true, "a-b": false,
	} {
		if patterns.Match(name) != want {
			t.Errorf("%q matches: %t, want %t", name, !want, want)
		}
	}
}

func TestAGlobThatCouldMatchNothingIsRefused(t *testing.T) {
	for _, text := range []string{"team-.*", ".*", "team.*", "^web$", "a|b", "a;b", "- web", "team-", "web.", `["a"]`, "[a, b]", "pr-[0-9", "!web", "a_b"} {
		_, err := parse.NamespaceGlobs(text)
		wantError(t, text, err, "team-*")
	}
}

func TestGlobsAreLimited(t *testing.T) {
	maxLength := strings.Repeat("a,", v1alpha1.MaxPatterns)
	if _, err := parse.Globs(maxLength); err != nil {
		t.Error(err)
	}
	_, err := parse.Globs(maxLength, "b")
	wantError(t, "one too many", err, "limit of 1024")
}

func TestAGlobOrASelectorPastItsLimitIsRefused(t *testing.T) {
	_, err := parse.Globs(strings.Repeat("*a", 257))
	wantError(t, "a long glob", err, "limit of 512")
	atTheLimit := "name in (" + strings.Repeat("a,", parse.MaxSelectorLength/2-6) + "bb)"
	if _, err := parse.Selector(atTheLimit); err != nil {
		t.Error(err)
	}
	_, err = parse.Selector(atTheLimit + " ")
	wantError(t, "a long selector", err, "limit of 16384")
}

func FuzzGlobs(f *testing.F) {
	for _, text := range []string{"web, team-*", "PR-[!0-9]?", "[", "a\\", "*a*a*a*a*a*a*a*a*b", "[z-a]"} {
		f.Add(text, "team-a")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		patterns, err := parse.Globs(text)
		if err != nil {
			if len(err.Error()) > 1024 {
				t.Errorf("the message has %d bytes", len(err.Error()))
			}
			return
		}
		again, err := parse.Globs(patterns...)
		if err != nil || again.Match(name) != patterns.Match(name) {
			t.Errorf("%q is read as %q, which is then read as %q with error %v", text, patterns, again, err)
		}
	})
}
