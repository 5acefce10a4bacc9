package planners_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
)

// bare is a namespace without Applications that the rule pull selects by label.
func bare(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.namespace(time.Hour).Labels["env"] = "dev"
	w.pull().Targets = &rule.Targets{Selector: labels.Set{"env": "dev"}.AsSelector()}
	return w
}

func (w *world) wantReport(id string, state seed.CopyState, text string) {
	w.t.Helper()
	if !slices.ContainsFunc(w.last.Copies, func(c seed.CopyStatus) bool {
		return c.Rule == rule.SecretSyncID(id) && c.State == state && strings.Contains(c.Message, text) &&
			(c.Reason == v1alpha1.ReasonConflict) == (state == seed.Failed)
	}) {
		w.t.Fatalf("copies = %+v, want %s in state %d with %q", w.last.Copies, id, state, text)
	}
}

func TestACopyNamesItsRuleAndPlaceAndIsOwnedByItsNamespace(t *testing.T) {
	w := bare(t)
	w.settle()
	w.wantWrites(seed.CreateCopy)
	w.wantReport("pull", seed.Synced, "")
	got := w.secrets["pull"]
	if want := map[string]string{"berth.dev/copy": "true", "app.kubernetes.io/managed-by": "berth"}; !maps.Equal(got.Labels, want) {
		t.Errorf("labels = %v, want %v", got.Labels, want)
	}
	want := map[string]string{"berth.dev/rule": "secretsync/pull", "berth.dev/location": "preview/pull", "berth.dev/origin": "origin"}
	if !maps.Equal(got.Annotations, want) {
		t.Errorf("annotations = %v, want %v", got.Annotations, want)
	}
	if want := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "preview", UID: w.ns.UID}}; !slices.Equal(got.OwnerReferences, want) {
		t.Errorf("owners = %v, want %v", got.OwnerReferences, want)
	}
}

func TestWhatAChangeDoesToACopy(t *testing.T) {
	rotate := func(w *world) { w.pull().Content = content("rotated") }
	missing := func(w *world) { breakRule(w.pull(), v1alpha1.ReasonSourceMissing) }
	for verb, cases := range map[plan.Verb]map[string]func(*world){
		seed.CreateCopy: {"it is deleted": func(w *world) { clear(w.secrets) }},
		seed.UpdateCopy: {
			"the source is rotated":    rotate,
			"its data is edited":       func(w *world) { w.edit("pull").Digest = content("edited").Digest },
			"its label is taken off":   func(w *world) { delete(w.edit("pull").Labels, v1alpha1.LabelCopy) },
			"it is restored":           func(w *world) { w.ns.UID = w.uid() },
			"the rule gains a label":   func(w *world) { w.edit("pull").Immutable, w.pull().Labels = true, map[string]string{"a": "b"} },
			"the rule now says Retain": func(w *world) { w.pull().Retain = true },
		},
		seed.ReplaceCopy: {
			"the type changes":          func(w *world) { w.pull().Content.Type = "example.com/other" },
			"it is immutable and stale": func(w *world) { w.edit("pull").Immutable = true; rotate(w) },
		},
		seed.RetainCopy: {
			"a broken rule now says Retain":   func(w *world) { missing(w); w.pull().Retain = true },
			"its rule's last word was Retain": func(w *world) { w.rules.Rules, w.rules.Retained = nil, []string{"secretsync/pull"} },
		},
		seed.DeleteCopy: {
			"the namespace stops matching":       func(w *world) { clear(w.ns.Labels) },
			"it stops matching without a source": func(w *world) { clear(w.ns.Labels); missing(w) },
			"the namespace is excluded":          func(w *world) { w.pull().Targets.Exclude = parse.Patterns{"pre*"} },
			"the namespace is isolated":          func(w *world) { w.ns.Annotations[v1alpha1.SwitchIsolated] = "true" },
			"isolated under a bad selector": func(w *world) {
				w.ns.Labels[v1alpha1.SwitchIsolated] = "1"
				breakRule(w.pull(), v1alpha1.ReasonInvalidRule)
			},
			"the rule is deleted":         func(w *world) { w.rules.Rules = nil },
			"onSourceMissing says Delete": func(w *world) { missing(w); w.pull().DeleteWhenMissing = true },
		},
		"": {
			"someone adds a label":          func(w *world) { w.edit("pull").Labels["backup"] = "yes" },
			"it is immutable and right":     func(w *world) { w.edit("pull").Immutable = true },
			"the namespace is protected":    func(w *world) { w.ns.Labels[v1alpha1.SwitchProtected] = "true" },
			"the namespace is going":        func(w *world) { rotate(w); w.stuck, w.ns.DeletionTimestamp = true, new(w.stamp()) },
			"the source is missing":         missing,
			"the rule is being read":        func(w *world) { w.pull().Content = nil },
			"the selector is bad":           func(w *world) { clear(w.ns.Labels); breakRule(w.pull(), v1alpha1.ReasonInvalidRule) },
			"a key is missing":              func(w *world) { breakRule(w.pull(), v1alpha1.ReasonKeyMissing); w.pull().DeleteWhenMissing = true },
			"a broken rule is renamed":      func(w *world) { breakRule(w.pull(), v1alpha1.ReasonKeyConflict); w.pull().Name = "new" },
			"Berth is removed":              func(w *world) { w.rules = rule.Snapshot{} },
			"Berth is reinstalled":          func(w *world) { w.rules.Rules, w.rules.Origins[0] = nil, "new" },
			"a retaining rule is deleted":   func(w *world) { w.pull().Retain = true; w.settle(); w.rules.Rules = nil },
			"it is unlabelled and unwanted": func(w *world) { clear(w.edit("pull").Labels); clear(w.ns.Labels) },
			"it is named as its rule's source": func(w *world) {
				w.pull().Sources[0].Namespace = w.name
				breakRule(w.pull(), v1alpha1.ReasonSourceRefused)
			},
		},
	} {
		for name, change := range cases {
			t.Run(name, func(t *testing.T) {
				w := bare(t)
				w.settle()
				change(w)
				w.settle()
				if verb == "" {
					w.wantWrites()
				} else {
					w.wantWrites(verb)
				}
				if verb == seed.ReplaceCopy && w.secrets["pull"].Immutable {
					t.Error("the replacement is immutable")
				}
			})
		}
	}
}

func TestANewTargetNameIsWrittenBeforeTheOldOneGoes(t *testing.T) {
	w := bare(t)
	w.settle()
	w.pull().Name = "new"
	w.settle()
	w.wantWrites(seed.CreateCopy, seed.DeleteCopy)
	w.wantSecrets("new")
}

func TestALabelThatTheRuleDropsGoesAndOthersStay(t *testing.T) {
	w := bare(t)
	w.pull().Labels, w.pull().Annotations = map[string]string{"old": "1"}, map[string]string{"old": "1"}
	w.settle()
	w.edit("pull").Labels["theirs"] = "1"
	w.pull().Labels, w.pull().Annotations = map[string]string{"new": "1"}, nil
	w.settle()
	if got := w.secrets["pull"]; got.Labels["old"]+got.Annotations["old"] != "" || got.Labels["new"]+got.Labels["theirs"] != "11" {
		t.Errorf("labels %v and annotations %v, want new and theirs, and no old", got.Labels, got.Annotations)
	}
}

func TestASecretThatBerthDidNotMakeIsAConflictUntilItGoes(t *testing.T) {
	adopt := func(w *world) { w.pull().Adopt = rule.AdoptAny }
	for name, c := range map[string]struct {
		arrange func(*world, *seed.Object)
		text    string
	}{
		"plain": {func(*world, *seed.Object) {}, "Berth did not make it"},
		"a clone of a copy": {func(_ *world, s *seed.Object) {
			s.Labels[v1alpha1.LabelCopy] = "true"
			s.Annotations = map[string]string{v1alpha1.AnnotationRule: "secretsync/pull", v1alpha1.AnnotationLocation: "other/pull"}
		}, "Berth did not make it"},
		"not secret-copier's": {func(w *world, _ *seed.Object) { w.pull().Adopt = rule.AdoptDeckhouse }, "Berth did not make it"},
		"a token":             {func(w *world, s *seed.Object) { adopt(w); s.Type = corev1.SecretTypeServiceAccountToken }, "never taken over"},
		"Argo CD's":           {func(w *world, s *seed.Object) { adopt(w); s.Labels[argocd.SecretTypeLabel] = "cluster" }, "never taken over"},
		"argocd-secret":       {func(w *world, s *seed.Object) { adopt(w); s.Labels["app.kubernetes.io/part-of"] = "argocd" }, "never taken over"},
		"being deleted":       {func(w *world, s *seed.Object) { adopt(w); s.DeletionTimestamp = new(w.stamp()) }, "being deleted"},
		"another rule's source": {func(w *world, _ *seed.Object) {
			adopt(w)
			w.share("other", forNobody()).Sources[0].Ref = rule.Ref{Kind: rule.KindSecret, Namespace: w.name, Name: "pull"}
		}, "source of another rule"},
	} {
		t.Run(name, func(t *testing.T) {
			w := bare(t)
			c.arrange(w, w.foreign("pull"))
			w.settle()
			w.wantWrites()
			w.wantReport("pull", seed.Failed, c.text)

			clear(w.ns.Labels)
			w.settle()
			w.wantWrites()

			w.ns.Labels["env"] = "dev"
			clear(w.secrets)
			w.settle()
			w.wantWrites(seed.CreateCopy)
		})
	}
}

func TestAdoptionUpdatesInPlaceAndDropsTheOldMakersMarks(t *testing.T) {
	for _, adoption := range []rule.Adoption{rule.AdoptAny, rule.AdoptDeckhouse} {
		w := bare(t)
		w.pull().Adopt = adoption
		old := w.foreign("pull")
		old.Labels[v1alpha1.LabelDeckhouseEnabled], old.Annotations["secret-copier.deckhouse.io/created-at"] = "", "2026-01-01T00:00:00Z"
		w.settle()
		w.wantWrites(seed.UpdateCopy)
		if got := w.secrets["pull"]; !got.IsCopy() || got.UID != old.UID || len(got.Labels) != 2 {
			t.Errorf("got %+v, want the same Secret with Berth's marks alone", got.ObjectMeta)
		}
	}
}

func TestARulesOwnSourceIsNoTarget(t *testing.T) {
	w := bare(t)
	w.foreign("pull")
	w.pull().Sources[0].Namespace, w.pull().Adopt = w.name, rule.AdoptAny
	w.settle()
	w.wantWrites()
	if matches := seed.Matches(w.input().ForSeeding()); len(w.last.Copies) > 0 || matches[0].Targets || !strings.Contains(matches[0].Why, "source") {
		t.Errorf("copies %+v and match %+v, want no target", w.last.Copies, matches[0])
	}
}

func TestOfTwoRulesWithOneNameTheOlderWins(t *testing.T) {
	w := bare(t)
	w.share("younger", forNamespaces()).Name = "pull"
	w.settle()
	w.wantWrites(seed.CreateCopy)
	w.wantReport("younger", seed.Failed, "older rule secretsync/pull")

	for _, reason := range []string{v1alpha1.ReasonKeyMissing, v1alpha1.ReasonInvalidRule} {
		breakRule(w.pull(), reason)
		w.settle()
		w.wantWrites()
	}

	w.rules.Rules = w.rules.Rules[1:]
	w.settle()
	w.wantWrites(seed.UpdateCopy)
	w.wantReport("younger", seed.Synced, "")
}

func TestACopyInDoubtIsNeitherRemovedNorWritten(t *testing.T) {
	for name, doubt := range (changes{
		"Argo CD cannot be read":       func(w *world, _ *plan.Application) { w.argo.Readable = false },
		"its settings cannot be read":  func(w *world, _ *plan.Application) { w.breakGlobalProjects() },
		"the record cannot be read":    func(w *world, _ *plan.Application) { w.apps, w.ns.UID = nil, w.uid() },
		"the project has gone already": func(w *world, a *plan.Application) { w.startDeleting(a); clear(w.argo.Config.Projects) },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			w.pull().ServiceAccounts = parse.Patterns{"default"}
			w.share("younger", forNamespaces()).Name = "pull"
			w.settle()
			doubt(w, app)
			w.pull().Content = content("rotated")
			w.settle()
			w.writes = slices.DeleteFunc(w.writes, func(write anyAction) bool { return write.Verb == lifecycle.WriteStatus })
			w.wantWrites()
		})
	}
}

func TestCopiesStayWhileALostRecordIsWrittenAnew(t *testing.T) {
	w, _ := opened(t)
	w.wipeMetadata()
	w.restart()
	w.settle()
	w.wantWrites(plan.WriteRecord)
}

func TestAProjectsSecretsGoOnlyToApplicationsThatItPermits(t *testing.T) {
	for name, change := range (changes{
		"a missing project": func(w *world, _ *plan.Application) { delete(w.argo.Config.Projects, "prod") },
		"a doubtful server": func(_ *world, a *plan.Application) { a.Spec.Destination.Server = argocd.InClusterServer + ":443" },
		"bad settings":      func(w *world, _ *plan.Application) { w.breakGlobalProjects() },
	}) {
		t.Run("a deleted Application names "+name, func(t *testing.T) {
			w, app := opened(t)
			w.argo.Config.Projects["prod"] = &argocd.AppProject{}
			w.share("prod", forApplications()).Targets.Applications.Projects = parse.Patterns{"prod"}
			w.startDeleting(app)
			app.Spec.Project = "prod"
			change(w, app)
			w.settle()
			w.wantSecrets("pull")
		})
	}
}

func TestAKeptNamespaceStillFollowsTheRulesThatSelectIt(t *testing.T) {
	w, app := opened(t)
	everywhere := w.share("everywhere", forNamespaces())
	w.deploy(app, "web")
	w.remove(app)
	w.settle()
	everywhere.Content = content("rotated")
	w.settle()
	w.wantWrites(seed.UpdateCopy)

	w.rules.Rules = nil
	w.settle()
	w.wantSecrets("pull")
}

func TestAFrozenCopyThawsWithTheNextClaim(t *testing.T) {
	w, app := opened(t)
	w.deploy(app, "web")
	w.remove(app)
	w.settle()
	w.pull().Content = content("rotated")
	next := w.app("next")
	w.settle()
	w.wantWrites(lifecycle.AddFinalizer, plan.WriteRecord, seed.UpdateCopy)
	clear(next.Labels)
	w.settle()
	w.wantSecrets()
}
