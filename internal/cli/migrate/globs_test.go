package migrate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"
)

func TestAPatternBecomesTheGlobsThatMatchTheSameValidNames(t *testing.T) {
	for pattern, want := range map[string]string{
		`^*$`: "*", `^.+$`: "*", `^tenant-[\-a-z0-9]*$`: "tenant-*", `^ns-[a-z0-9-]+$`: "ns-*", `^pr-[\w-]+$`: "pr-*", `^(dev|test)-.*$`: "dev-* test-*",
		`^a|b$`: "a* *b", `^pr-\d{1,2}$`: "pr-[0-9] pr-[0-9][0-9]", `^x[a-z-]y$`: "x[^0-9]y", `^(?i)Prod$`: "prod", `^Prod$`: "",
	} {
		if globs, exact := toGlobs(pattern); strings.Join(globs, " ") != want || !exact {
			t.Errorf("%s gives %q, exactly: %t; want %q", pattern, globs, exact, want)
		}
	}
	if globs, exact := toGlobs(`^namespace-[0-9]*$`); exact || !globs.Match("namespace-123456") || globs.Match("namespace-1a") {
		t.Errorf("a number of any length gives %q, exactly: %t", globs, exact)
	}
}

func TestAChoiceOfReflectorsGetsGlobsOnlyIfItsFirstMatchIsItsLongest(t *testing.T) {
	for pattern, want := range map[string]string{
		`dev-.*|test-.*`: "dev-* test-*", `dev|test`: "dev test", `(prod|preprod)-.*`: "prod-* preprod-*", `dev|dev2`: "", `.*(abc|b)`: "", `(a|b)c|acd`: "",
	} {
		s := reflector{}.scopeOf(&Object{Annotations: map[string]string{reflectorPrefix + "key": pattern}}, "key")
		if !sets.New(s.globs...).Equal(sets.New(strings.Fields(want)...)) || s.partial != (want == "") {
			t.Errorf("%s gives %q, in part: %t; want %q", pattern, s.globs, s.partial, want)
		}
	}
}

func TestGlobsMatchNoMoreThanTheirPatternAndAsMuchWhenExact(t *testing.T) {
	pieces := []string{"a", "b", "-", "1", ".", "*", "+", "?", "|", "(a|ab)", "(a|b)", "[a-z]", "[a-z0-9-]", `\d`, "[^a]", "{2}", "^", "$"}
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pattern"), "")
		source := &Object{Annotations: map[string]string{replicatorPrefix + "key": pattern, reflectorPrefix + "key": pattern}}
		s := rapid.SampledFrom([]func(*Object, string) scope{replicator{}.patterns, reflector{}.scopeOf}).Draw(t, "tool")(source, "key")
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[ab1]([ab1-]{0,3}[ab1])?`), 30, 30).Draw(t, "names") {
			if ns := (Namespace{Name: name}); s.selects(ns) && !s.has(ns) || !s.partial && s.selects(ns) != s.has(ns) {
				t.Fatalf("%q has %s: %t, and the globs %q disagree", pattern, name, s.has(ns), s.globs)
			}
		}
	})
}
