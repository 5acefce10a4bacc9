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
