package planners_test

import (
	"slices"
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func (w *world) wantPullSecrets(account string, want ...string) {
	w.t.Helper()
	if got := w.accounts[account].PullSecrets; !slices.Equal(got, want) {
		w.t.Fatalf("%s has pull secrets %q, want %q", account, got, want)
	}
}

// attached is a preview whose default ServiceAccount had entries before Berth came.
func attached(t *testing.T, entries ...string) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	w.namespace(0)
	w.accounts["default"].PullSecrets = entries
	w.pull().ServiceAccounts = parse.Patterns{"default", "ci-*"}
	app := w.app("web")
	w.settle()
	return w, app
}

func TestTheCopyIsAddedToEachNamedServiceAccount(t *testing.T) {
	w, _ := attached(t, "theirs")
	w.wantWrites(lifecycle.AddFinalizer, plan.WriteRecord, seed.CreateCopy, seed.SetPullSecrets)
	w.wantPullSecrets("default", "theirs", "pull")

	w.accounts["ci-build"], w.accounts["other"] = &seed.Account{Name: "ci-build"}, &seed.Account{Name: "other"}
	w.accounts["default"] = &seed.Account{Name: "default", Added: []string{"pull"}}
	w.settle()
	w.wantPullSecrets("ci-build", "pull")
	w.wantPullSecrets("default", "pull")
	w.wantPullSecrets("other")
}

func TestBerthRemovesOnlyItsOwnEntry(t *testing.T) {
	for name, change := range (changes{
		"the rule is deleted":      func(w *world, _ *plan.Application) { w.rules.Rules = nil },
		"the rule names another":   func(w *world, _ *plan.Application) { w.pull().ServiceAccounts = parse.Patterns{"other"} },
		"the Application opts out": func(_ *world, a *plan.Application) { clear(a.Labels) },
		"the name is taken":        func(w *world, _ *plan.Application) { w.foreign("pull") },
	}) {
		t.Run(name, func(t *testing.T) {
			for _, entries := range [][]string{{"b", "a"}, {"pull", "a"}} {
				w, app := attached(t, entries...)
				change(w, app)
				w.settle()
				w.wantPullSecrets("default", entries...)
			}
		})
	}
}

func TestAnEntryStaysForAsLongAsItsCopy(t *testing.T) {
	for name, change := range (changes{
		"broken": func(w *world, _ *plan.Application) { breakRule(w.pull(), v1alpha1.ReasonInvalidRule) },
		"retained": func(w *world, _ *plan.Application) {
			w.rules.Rules, w.rules.Retained = nil, []string{"secretsync/pull"}
		},
		"frozen": func(w *world, a *plan.Application) { w.deploy(a, "web"); w.remove(a) },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := attached(t)
			change(w, app)
			w.settle()
			w.wantPullSecrets("default", "pull")
		})
	}
}

func TestAProjectThatForbidsServiceAccountsGetsTheCopyAlone(t *testing.T) {
	w, _ := attached(t)
	w.forbid("ServiceAccount")
	w.settle()
	w.wantSecrets("pull")
	w.wantPullSecrets("default")
	w.wantEvent("web", v1alpha1.ReasonNotSeeded, "ServiceAccount kind")
}
