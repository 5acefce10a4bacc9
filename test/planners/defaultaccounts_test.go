package planners_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

// chart is a settled preview with a pull secret whose rule names no account. Its chart has
// the account plain, and the account listing with imagePullSecrets of its own.
func chart(t *testing.T, arrange ...func(*world)) (*world, *plan.Application) {
	t.Helper()
	w := newWorld(t)
	w.namespace(0)
	w.pull().Content.Type = corev1.SecretTypeDockerConfigJson
	w.accounts["plain"] = &seed.Account{Name: "plain", AppliedByArgoCD: true}
	w.accounts["listing"] = &seed.Account{Name: "listing", PullSecrets: []string{"own"}, HasOwnList: true, AppliedByArgoCD: true}
	for _, change := range arrange {
		change(w)
	}
	app := w.app("web")
	w.settle()
	return w, app
}

func naming(accounts ...string) func(*world) {
	return func(w *world) { w.pull().ServiceAccounts = accounts }
}

func turnedOff(w *world)          { w.pull().NoServiceAccounts = true }
func madeLongAgo(w *world)        { w.namespace(30 * 24 * time.Hour) }
func forbiddingAccounts(w *world) { w.forbid("ServiceAccount") }

func (w *world) wantOnlyAdvisoryWarnings() {
	w.t.Helper()
	if slices.ContainsFunc(w.last.Warnings, func(event plan.Event) bool { return !event.Advisory }) {
		w.t.Fatalf("a healthy preview has the Warnings %+v", w.last.Warnings)
	}
}

func TestAPullSecretGoesOnEveryAccountWithoutAListOfItsOwn(t *testing.T) {
	for name, arrange := range map[string]func(*world){"by default": naming(), "with a star": naming("*")} {
		t.Run(name, func(t *testing.T) {
			w, _ := chart(t, arrange)
			w.wantPullSecrets("default", "pull")
			w.wantPullSecrets("plain", "pull")
			w.wantPullSecrets("listing", "own")
			w.wantEvent("web", v1alpha1.ReasonNotSeeded, "ServiceAccount listing in namespace preview does not get the pull secret pull")
			w.wantOnlyAdvisoryWarnings()

			w.accounts["listing"].PullSecrets = []string{"own", "pull"}
			w.settle()
			w.wantWrites()
			if len(w.last.Warnings) > 0 {
				t.Errorf("the cure leaves the Warnings %+v", w.last.Warnings)
			}
		})
	}
}

func TestTheDefaultReachesNoAccount(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"with none":                     turnedOff,
		"if the rule names another":     naming("other"),
		"in an unowned namespace":       madeLongAgo,
		"if the project forbids them":   forbiddingAccounts,
		"for a copy of some other type": func(w *world) { w.pull().Content.Type = corev1.SecretTypeOpaque },
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := chart(t, arrange)
			w.wantSecrets("pull")
			w.wantPullSecrets("default")
			w.wantPullSecrets("plain")
			w.wantOnlyAdvisoryWarnings()
		})
	}
}

func TestAnAccountWithItsOwnListGetsTheEntryOnlyWhenAskedFor(t *testing.T) {
	w, _ := chart(t, naming("listing"))
	w.wantPullSecrets("listing", "own", "pull")

	// Nothing heals an account that Argo CD does not deploy.
	w, _ = chart(t, naming("*"), func(w *world) { w.accounts["listing"].AppliedByArgoCD = false })
	w.wantPullSecrets("listing", "own", "pull")
}

func TestAManifestThatGainsAListIsNotFought(t *testing.T) {
	w, _ := chart(t)
	w.accounts["plain"] = &seed.Account{Name: "plain", PullSecrets: []string{"own"}, Added: []string{"pull"}, HasOwnList: true}
	w.settle()
	w.wantPullSecrets("plain", "own")
	if added := w.accounts["plain"].Added; len(added) > 0 {
		t.Errorf("the account is still marked with %q", added)
	}
}

func TestTheDefaultsEntriesGoWhenTheRuleNoLongerAsksForThem(t *testing.T) {
	for _, change := range []func(*world){turnedOff, naming("default")} {
		w, _ := chart(t)
		change(w)
		w.settle()
		w.wantPullSecrets("plain")
	}
}

func TestTheDefaultsEntriesStayWithTheirCopy(t *testing.T) {
	for name, change := range (changes{
		"broken": func(w *world, _ *plan.Application) { breakRule(w.pull(), v1alpha1.ReasonInvalidRule) },
		"frozen": func(w *world, a *plan.Application) { w.deploy(a, "web"); w.remove(a) },
		"under a newer record": func(w *world, _ *plan.Application) {
			w.pull().Targets.Names = parse.Patterns{"*"}
			w.ns.Annotations[v1alpha1.AnnotationRecord] = newerRecord
		},
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := chart(t)
			change(w, app)
			w.settle()
			w.wantPullSecrets("plain", "pull")
		})
	}
}
