package planners_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// forAll checks a property, which sets its hooks on the world and then calls
// play. It fails if too few cases get as far as the writes that matter.
func forAll(t *testing.T, property func(t *rapid.T, w *world, play func())) {
	t.Helper()
	t.Parallel()
	for name, draw := range map[string]func(*rapid.T, *world){"inputs": drawInput, "histories": drawHistory} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cases, counts := 0, map[string]int{}
			rapid.Check(t, func(t *rapid.T) {
				w := newWorld(t)
				// The controllers run side by side, so no outcome may depend on their order.
				w.jobs = shuffle(t, allJobs)
				property(t, w, func() {
					hook := w.onWrite
					w.onWrite = func(action anyAction) {
						counts[string(action.Verb)]++
						for _, outcome := range action.Outcomes {
							counts[string(outcome)]++
						}
						if hook != nil {
							hook(action)
						}
					}
					draw(t, w)
					w.onWrite = hook
				})
				cases++
			})
			t.Logf("%d cases: %v", cases, counts)
			for what, percent := range map[string]int{
				string(lifecycle.DeleteNamespace): 10, string(lifecycle.RemoveFinalizer): 25, string(seed.CreateCopy): 10, string(seed.DeleteCopy): 10,
				string(lifecycle.Kept): 5, string(lifecycle.Shared): 3, string(lifecycle.Deferred): 5,
			} {
				if counts[what]*100 < cases*percent {
					t.Errorf("%q came up %d times in %d cases, want %d%%", what, counts[what], cases, percent)
				}
			}
		})
	}
}

func TestItNeverDeletesANamespaceThatIsProtectedUnownedOrInUse(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		w.onWrite = func(action anyAction) {
			if action.Verb != lifecycle.DeleteNamespace {
				return
			}
			switch r := w.record(); {
			case w.ns.Labels[v1alpha1.SwitchProtected] != "" || slices.Contains(w.policy.Protected, w.name):
				t.Fatalf("it is protected")
			case len(r.AllClaims()) == 0 || w.ns.Labels[v1alpha1.SwitchAdopt] == "" && !r.Owned:
				t.Fatalf("it is not Berth's to delete: %+v", r)
			case r.Retention.KeptBy != "" && r.Retention.KeptByKey == "" || w.now.Before(r.Retention.NotBefore):
				t.Fatalf("the Retention is ignored: %+v", r.Retention)
			case w.ns.Annotations[onDelete] != "" || w.now.Before(plan.ReadNamespace(w.ns, "").KeepUntil):
				t.Fatalf("the Namespace asks to stay: %q", w.ns.Annotations)
			case !w.argo.Readable || w.argo.CRD == "" || w.argo.NamespaceMissing:
				t.Fatalf("Argo CD is unreadable or gone")
			case w.rules.SourceIn(w.name) != "":
				t.Fatalf("it holds a source")
			}
			for _, app := range w.existing() {
				to := app.Spec.Destination
				uses := to.Namespace == w.name || len(app.Status.Resources) > 0
				if uses && to.Server != farServer && (app.DeletionTimestamp == nil || app.Finalizing()) {
					t.Fatalf("Application %s still needs it", app.Name)
				}
			}
			for _, secret := range w.secrets {
				if secret.IsCopy() {
					t.Fatalf("copy %s was not removed first", secret.Name)
				}
			}
		}
		play()
	})
}

func TestOnlyForceDeletesWhatAskedToBeKept(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		// claimants are the Applications that have a claim.
		claimants := map[types.UID]bool{}
		w.onInput = func(in *forecast.State) {
			for _, app := range in.Applications {
				claimants[app.UID] = in.Namespace != nil && in.Namespace.Record.Claim(app.UID) != nil
			}
		}
		w.onWrite = func(action anyAction) {
			if action.Verb != lifecycle.DeleteNamespace {
				return
			}
			forced := slices.ContainsFunc(w.apps, func(app *plan.Application) bool { return app.Annotations[onDelete] == "force" }) ||
				slices.ContainsFunc(w.record().AllClaims(), func(claim record.Claim) bool { return claim.Settings.OnDelete == v1alpha1.OnDeleteForce })
			forced = forced || w.set != nil && w.set.Annotations[onDelete] == "force"
			if w.ns.Annotations[helmPolicy] != "" && !forced {
				t.Fatalf("the Namespace is marked")
			}
			for _, app := range w.existing() {
				if claimants[app.UID] && app.Annotations["berth.dev/ondelete"] != "" {
					t.Fatalf("Application %s has a misspelt keep", app.Name)
				}
			}
			for _, object := range w.contents {
				if object.KeepMark != "" && !forced {
					t.Fatalf("%s is marked", object)
				}
			}
		}
		play()
	})
}

func TestANewerRecordIsNeverWrittenAndAMistakenFlagChangesNoClaim(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		w.onWrite = func(action anyAction) {
			changesNamespace := action.Object.Kind == "Namespace" && w.ns != nil
			if changesNamespace && w.ns.Annotations[v1alpha1.AnnotationRecord] == newerRecord {
				t.Fatalf("%s over a newer record", action.Verb)
			}
			mistaken := w.argo.NamespaceMissing && w.argo.CRD != "" && w.record().Active()
			if mistaken && changesNamespace && action.Verb != lifecycle.RestoreRecord {
				t.Fatalf("%s while --argocd-namespace does not exist", action.Verb)
			}
		}
		play()
	})
}

func TestASettledNamespaceGetsNoWriteAndNoConfirmation(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		play()
		// Until the deadline that it has asked for, also after a restart.
		times := slices.DeleteFunc([]time.Time{w.last.Requeue.At, w.now.Add(1000 * time.Hour)}, time.Time.IsZero)
		w.now = slices.MinFunc(times, time.Time.Compare).Add(-time.Millisecond)
		for range 2 {
			if step := decide(w.input()); len(step.Actions) > 0 || step.ConfirmationKey != "" {
				t.Fatalf("writes %q and confirmation key %q", verbs(step.Actions), step.ConfirmationKey)
			}
			// The count of tries is in memory alone, until the record can hold it.
			if slices.ContainsFunc(w.apps, func(a *plan.Application) bool { return max(a.FinalizerTries.Adds, a.FinalizerTries.Removals) >= 3 }) {
				return
			}
			w.restart()
		}
	})
}

func shuffle[T any](t *rapid.T, list []T) []T {
	if len(list) < 2 {
		return list
	}
	order := make([]int, len(list))
	for i := range order {
		order[i] = i
	}
	var shuffled []T
	for _, i := range rapid.Permutation(order).Draw(t, "order") {
		shuffled = append(shuffled, list[i])
	}
	return shuffled
}

func TestTheOrderOfTheInputDoesNotMatter(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		w.onInput = func(in *forecast.State) {
			other := *in
			other.Applications, other.Objects, other.Accounts = shuffle(t, in.Applications), shuffle(t, in.Objects), shuffle(t, in.Accounts)
			other.OtherDeployingApps = shuffle(t, in.OtherDeployingApps)
			if c := in.Confirmation; c != nil {
				other.Confirmation = &lifecycle.Confirmation{Key: c.Key, Contents: shuffle(t, c.Contents)}
			}
			if a, b := decide(in), decide(&other); !reflect.DeepEqual(a, b) {
				t.Fatalf("the plans differ:\n%+v\n%+v", a, b)
			}
		}
		play()
	})
}

func TestDecideAndForecastDoNotChangeTheirInput(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		snapshot := func(in *forecast.State) string {
			text, err := json.Marshal(in)
			if err != nil {
				t.Fatalf("%v", err)
			}
			return string(text)
		}
		w.onInput = func(in *forecast.State) {
			before := snapshot(in)
			decide(in)
			w.forecast(*in)
			if after := snapshot(in); after != before {
				t.Fatalf("the Input has changed:\n%s\n%s", before, after)
			}
		}
		play()
	})
}

func TestEveryDeletedApplicationIsReleasedLastAndInTheEnd(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		berths := func(f string) bool { return plan.IsFinalizer(f) || f == v1alpha1.CleanerFinalizer }
		w.onWrite = func(action anyAction) {
			app := action.Application
			if app == nil || action.Verb == lifecycle.RequestRefresh {
				return
			}
			if !slices.Equal(slices.DeleteFunc(slices.Clone(app.Finalizers), berths), slices.DeleteFunc(slices.Clone(action.Finalizers), berths)) {
				t.Fatalf("finalizers %q become %q", app.Finalizers, action.Finalizers)
			}
			if app.DeletionTimestamp != nil && (action.Verb == lifecycle.AddFinalizer || app.Finalizing() && w.argo.CRD != "") {
				t.Fatalf("%s on a deleted Application with %q", action.Verb, app.Finalizers)
			}
		}
		play()
		w.argo.Readable, w.argo.NamespaceMissing = true, false
		w.remove(w.existing()...)
		for range 3 {
			w.wait(time.Hour)
		}
		for _, app := range w.existing() {
			// One that has moved is released by the plan for its new destination.
			if app.Spec.Destination.Namespace == w.name && slices.ContainsFunc(app.Finalizers, plan.IsFinalizer) {
				t.Fatalf("%s still has %q", app.Name, app.Finalizers)
			}
		}
		if w.ns != nil && w.ns.DeletionTimestamp == nil && w.record().Active() {
			t.Fatalf("the record has not come to an end: %+v", w.record())
		}
	})
}

func TestASourceOrAForeignSecretIsNeverWritten(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		w.onWrite = func(action anyAction) {
			if action.Copy == nil {
				return
			}
			if action.Content != nil && w.ns.Labels[v1alpha1.SwitchIsolated] != "" {
				t.Fatalf("%s in an isolated namespace", action.Verb)
			}
			old := w.secrets[action.Copy.Name]
			if old == nil || old.Digest != content("foreign").Digest {
				return
			}
			source := slices.ContainsFunc(w.rules.Rules, func(r *rule.Rule) bool {
				return r.Reads(rule.Ref{Kind: rule.KindSecret, Namespace: w.name, Name: old.Name})
			})
			if source || action.Content == nil || w.rules.Get(action.Rules[0]).Adopt != rule.AdoptAny {
				t.Fatalf("%s on Secret %s, which Berth did not make", action.Verb, old.Name)
			}
		}
		play()
	})
}

func TestAForecastListsTheWritesThatFollow(t *testing.T) {
	forAll(t, func(t *rapid.T, w *world, play func()) {
		play()
		w.stuck, w.jobs = false, allJobs
		w.settle()
		w.drawEvent(t)
		in := w.input()
		if w.stuck || in.Namespace.Terminating() {
			// A Forecast does not guess when a namespace that is going will have gone.
			return
		}
		steps, _ := w.forecast(*in)
		w.settle()
		w.wantWrites(verbs(steps.Actions)...)
	})
}
