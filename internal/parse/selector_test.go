package parse_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/internal/parse"
)

var selectors = map[string]string{
	"team=web":                     "team=web",
	" team = Web ,":                "team=Web",
	"a=1\r\nb!=2\r\n":              "a=1,b!=2",
	"a=1 b=2 c=3 d==4":             "a=1,b=2,c=3,d==4",
	"env IN (dev, qa,)":            "env in (dev,qa)",
	"env not in(dev\nqa) team=web": "env notin (dev,qa),team=web",
	"team=web env in (dev)":        "env in (dev),team=web",
	"\ufeff!legacy,,\ttier":        "!legacy,tier",
	"example.com/a=":               "example.com/a=",
}

func TestSelectorReadsWhatPeopleType(t *testing.T) {
	for text, want := range selectors {
		if got, err := parse.Selector(text); err != nil || got.String() != want {
			t.Errorf("%q = %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestASelectorThatIsBlankOrMistypedIsAnError(t *testing.T) {
	for _, text := range []string{"", " ,\r\n", "*", "team web", "team: web", "env in dev", "env in ()", "env notin (,)", "a=b=c", "a=1\x00,b=2", `team="web"`} {
		_, err := parse.Selector(text)
		wantError(t, text, err, "such as team=web")
	}
}

func FuzzSelector(f *testing.F) {
	for text := range selectors {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse.Selector(text)
		if err != nil {
			wantPrintable(t, err)
			return
		}
		if got.Empty() {
			t.Fatal("it selects everything")
		}
		// Only a new line, or a blank or spaced entry in a set, means more here than to kubectl.
		if standard, err := labels.Parse(text); err == nil && !strings.ContainsAny(text, "(\r\n") && standard.String() != got.String() {
			t.Fatalf("got %s, and kubectl reads %s", got, standard)
		}
		if again, err := parse.Selector(got.String()); err != nil || len(again.String()) != len(got.String()) {
			t.Fatalf("%s reads back as %v, %v", got, again, err)
		}
	})
}
