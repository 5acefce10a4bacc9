package planners_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

func TestAMarkOnAnyKindKeepsTheNamespace(t *testing.T) {
	data := changes{
		"ConfigMap seed is marked to be kept, with helm.sh/resource-policy: keep": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "seed", helmPolicy, " Keep")
		},
		"Secret key is marked to be kept, with argocd.argoproj.io/sync-options: Delete=confirm": func(w *world, a *plan.Application) {
			w.deployObject(a, secretKind, "key", syncOptions, "Prune=false, delete = confirm")
		},
		"ConfigMap hook is marked": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "hook", syncOptions, "Delete=false", "argocd.argoproj.io/hook", "PreSync")
		},
		"Secret by-a-job is marked": func(w *world, _ *plan.Application) { w.put(secretKind, "by-a-job", helmPolicy, "keep") },
		"PersistentVolumeClaim of-a-template is marked": func(w *world, _ *plan.Application) {
			w.put(volumeClaim, "of-a-template", helmPolicy, "keep",
				v1alpha1.AnnotationLocation, "preview/of-a-template", v1alpha1.AnnotationRule, rule.TemplateID("previews"))
		},
		"the Namespace is marked to be kept, with argocd": func(w *world, _ *plan.Application) { w.ns.Annotations[syncOptions] = "Delete=false" },
		"the Namespace is marked to be kept, with helm":   func(w *world, _ *plan.Application) { w.ns.Annotations[helmPolicy] = "keep" },
	}
	row{nsState: kept, reason: v1alpha1.ReasonNamespaceKept}.check(t, data)
	forceSkips(t, data)

	// What may run Pods still needs its pull secret.
	running := changes{"Database main is marked": func(w *world, a *plan.Application) {
		w.deployObject(a, database, "main", syncOptions, "Delete=false")
		w.put(volumeClaim, "main-1").Owners = []types.UID{"owner"}
	}}
	row{nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, running)
	forceSkips(t, running)
}

func TestASurvivorOfAnyKindKeepsTheNamespace(t *testing.T) {
	cases := changes{
		"Database/main has outlived":  func(w *world, a *plan.Application) { w.deployObject(a, database, "main") },
		"ConfigMap/same has outlived": func(w *world, a *plan.Application) { w.deployObject(a, configMap, "same").Created = w.stamp().Time },
	}
	row{nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, cases)
	forceSkips(t, cases)
	row{live: true, nsState: kept, copies: frozen, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
		"Database/main has outlived": func(w *world, a *plan.Application) {
			w.deployObject(a, database, "main")
			w.vanish(a)
		},
		"Database by-hand is marked": func(w *world, a *plan.Application) {
			w.put(database, "by-hand", helmPolicy, "keep")
			w.vanish(a)
		},
	})
}

func TestAnOrdinaryPreviewStillGoesAtOnce(t *testing.T) {
	for name, change := range (changes{
		"a hook by its annotation": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "hook", "helm.sh/hook", "post-install")
		},
		"a hook by the status": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "hook")
			a.Status.Resources[0].Hook = true
		},
		"an object made anew": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "new").Created = w.now.Add(time.Second)
		},
		"an object made anew in the same second": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "new").Created = w.stamp().Time
			a.Status.OperationState.FinishedAt = new(metav1.NewTime(w.now.Add(-time.Minute)))
		},
		"the default ServiceAccount": func(w *world, a *plan.Application) {
			w.deployObject(a, schema.GroupKind{Kind: "ServiceAccount"}, "default")
		},
		"an object that the garbage collector will take": func(w *world, a *plan.Application) {
			w.deployObject(a, configMap, "owned").Owners = []types.UID{"owner"}
		},
		"a marked copy": func(w *world, a *plan.Application) {
			w.deployObject(a, secretKind, "pull", helmPolicy, "keep", v1alpha1.AnnotationLocation, "preview/pull")
		},
		"Prune=false alone":                  func(w *world, _ *plan.Application) { w.put(volumeClaim, "data", syncOptions, "Prune=false") },
		"on-delete: delete on the Namespace": func(w *world, _ *plan.Application) { w.ns.Annotations[onDelete] = "delete" },
		"a keep-until that has passed":       func(w *world, _ *plan.Application) { w.ns.Annotations[keepUntil] = "2026-02-28" },
		"a deployer on another cluster":      deployFromFarCluster,
		"a key that only looks like Berth's": func(_ *world, a *plan.Application) { a.Annotations["berth.example.com/keep"] = "yes" },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			change(w, app)
			w.remove(app)
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestAWaitDoesNotChangeTheVerdictOnAMark(t *testing.T) {
	w, app := opened(t)
	app.Annotations[gracePeriod] = "1h"
	w.put(secretKind, "by-a-job", helmPolicy, "keep")
	w.remove(app)
	w.settle()
	w.wantState(kept)
}

func TestWithoutACascadeOnlyAVolumeKeepsWhatIsLeft(t *testing.T) {
	for name, c := range map[string]struct {
		leave func(*world, *plan.Application)
		want  nsState
	}{
		"a workload alone":                      {func(w *world, a *plan.Application) { w.deploy(a, "web") }, gone},
		"a volume that it deployed":             {func(w *world, a *plan.Application) { w.deployObject(a, volumeClaim, "data") }, kept},
		"a workload and its volume":             {func(w *world, a *plan.Application) { w.deploy(a, "web"); w.put(volumeClaim, "data") }, kept},
		"an operator's resource and its volume": {func(w *world, a *plan.Application) { w.deployObject(a, database, "db"); w.put(volumeClaim, "data") }, kept},
		"a volume whose workload has gone":      {func(w *world, _ *plan.Application) { w.put(volumeClaim, "data") }, gone},
		"with force": {func(w *world, a *plan.Application) {
			a.Annotations[onDelete] = "force"
			w.deployObject(a, volumeClaim, "data")
		}, gone},
	} {
		for how, end := range map[string]func(*world, *plan.Application){"deleted": func(w *world, a *plan.Application) { w.remove(a) }, "vanished": (*world).vanish} {
			t.Run(name+", "+how, func(t *testing.T) {
				w, app := withoutCascade(t)
				c.leave(w, app)
				w.settle()
				end(w, app)
				w.settle()
				w.wait(time.Hour)
				w.wantState(c.want)
				if c.want == kept {
					w.wantSecrets("pull")
				}
			})
		}
	}
}

func TestWorkloadsKeepTheirCopiesWhateverKeepsTheNamespace(t *testing.T) {
	for name, keep := range (changes{
		"the Namespace": func(w *world, a *plan.Application) {
			a.Annotations[onDelete], w.ns.Annotations[onDelete] = "force", "keep"
		},
		"the Application": func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "keep" },
		"the project":     func(w *world, _ *plan.Application) { w.project().ClusterResourceWhitelist = nil },
		"a keep during a wait": func(w *world, a *plan.Application) {
			a.Annotations[gracePeriod] = "1h"
			w.remove(a)
			w.settle()
			w.ns.Annotations[onDelete] = "keep"
		},
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := withoutCascade(t)
			w.deploy(app, "web")
			keep(w, app)
			w.remove(app)
			w.settle()
			w.wantState(kept)
			w.wantSecrets("pull")
		})
	}
}

func deployFromFarCluster(w *world, _ *plan.Application) {
	other := w.unmanaged("far")
	other.Spec.Destination.Server, other.Spec.Destination.Namespace = farServer, "default"
	w.deployObject(other, volumeClaim, "data")
}

func TestWhatAnEarlierApplicationLeftCountsForAsLongAsItIsThere(t *testing.T) {
	for name, c := range map[string]struct {
		annotations []string
		force       bool
		later       func(*world)
		want        nsState
	}{
		"marked":                 {annotations: []string{helmPolicy, "keep"}, want: kept},
		"marked, left by force":  {annotations: []string{helmPolicy, "keep"}, force: true, want: kept},
		"marked, then unmarked":  {annotations: []string{helmPolicy, "keep"}, later: func(w *world) { w.put(database, "main") }, want: gone},
		"a survivor":             {want: kept},
		"a survivor, then gone":  {later: func(w *world) { w.contents = nil }, want: gone},
		"a survivor, with force": {force: true, want: gone},
	} {
		t.Run(name, func(t *testing.T) {
			w, first := opened(t)
			second := w.app("second")
			w.settle()
			w.deployObject(first, database, "main", c.annotations...)
			if c.force {
				first.Annotations[onDelete] = "force"
			}
			w.remove(first)
			w.settle()
			w.restart()
			if c.later != nil {
				c.later(w)
			}
			w.remove(second)
			w.settle()
			w.wantState(c.want)
		})
	}
}

func TestARenamedApplicationWithManyObjectsLeaksNothing(t *testing.T) {
	w, old := opened(t)
	renamed := w.app("renamed")
	w.settle()
	for i := range 200 {
		w.deployObject(old, configMap, fmt.Sprint("settings-", i))
	}
	w.remove(old)
	w.settle()
	w.contents = nil
	w.remove(renamed)
	w.settle()
	w.wantState(gone)
}

func TestAScheduledDeletionLooksForMarksOnEveryKind(t *testing.T) {
	w, app := opened(t)
	app.Annotations[gracePeriod] = "1h"
	w.remove(app)
	w.settle()
	w.put(database, "late", syncOptions, "Delete=false")
	w.wait(2 * time.Hour)
	w.wantState(kept)
	w.wantEvent("preview", v1alpha1.ReasonNamespaceKept, "Database late")
}

func TestKeepUntilPostponesTheDeletionDespiteForce(t *testing.T) {
	waiting := func(t *testing.T) *world {
		w, app := opened(t)
		w.ns.Annotations[keepUntil] = "2026-03-02"
		w.settle()
		w.wantWrites(lifecycle.WriteStatus)
		app.Annotations[onDelete] = "force"
		w.remove(app)
		w.settle()
		w.wantFinalizer(app, false)
		w.wantEvent("web", v1alpha1.ReasonDeletionScheduled, "at 2026-03-03T00:00:00Z, since its berth.dev/keep-until says")
		w.restart()
		return w
	}
	t.Run("until then", func(t *testing.T) {
		w := waiting(t)
		w.wait(37 * time.Hour)
		w.wantState(pending)
		w.wait(time.Hour)
		w.wantState(gone)
	})
	t.Run("or later", func(t *testing.T) {
		w := waiting(t)
		w.ns.Annotations[keepUntil] = "2026-04-01T00:00:00Z"
		w.wait(100 * time.Hour)
		w.wantEvent("preview", v1alpha1.ReasonDeletionScheduled, "at 2026-04-01T00:00:00Z")
	})
	t.Run("unless it is taken off", func(t *testing.T) {
		w := waiting(t)
		delete(w.ns.Annotations, keepUntil)
		w.settle()
		w.wantState(gone)
	})
}

func TestAStrayKeyKeepsTheNamespaceDespiteForce(t *testing.T) {
	for _, c := range []struct{ on, key, value, advice string }{
		{"web", "berth.dev/ondelete", "keep", "write berth.dev/on-delete"},
		{"web", "Berth.dev/Grace_Period", "7d", "write berth.dev/grace-period"},
		{"web", v1alpha1.SwitchProtected, "true", "use berth.dev/on-delete=keep here"},
		{"web", "berth.dev/protect", "true", "use berth.dev/on-delete=keep here"},
		{"web", keepUntil, "2030-01-01", "use berth.dev/grace-period here"},
		{"web", "berth.dev/keep", "true", "use one of berth.dev/managed, berth.dev/on-delete"},
		{"web", v1alpha1.LabelManaged, "false", "counts only as a label"},
		{"previews", "berth.dev/on_delete", "keep", "On ApplicationSet previews, berth.dev/on_delete"},
		{"preview", "berth.dev/keepuntil", "2030-01-01", "write berth.dev/keep-until"},
		{"preview", gracePeriod, "7d", "use berth.dev/keep-until here"},
		{"preview", onDelete, "kepe", "use keep"},
		{"preview", keepUntil, "next week", "2030-01-31"},
	} {
		t.Run(c.key+" on "+c.on, func(t *testing.T) {
			w, app := inSet(t)
			app.Annotations[onDelete] = "force"
			annotations := map[string]map[string]string{"web": app.Annotations, "previews": app.AppSet.Annotations, "preview": w.ns.Annotations}
			annotations[c.on][c.key] = c.value
			w.settle()
			w.wantEvent(strings.Replace(c.on, "previews", "web", 1), v1alpha1.ReasonInvalidValue, c.advice)
			w.wantSecrets("pull")
			w.remove(app)
			w.settle()
			w.wantState(kept)
			w.wantEvent("web", v1alpha1.ReasonNamespaceKept, c.key)
		})
	}
}

func TestKeepOnTheNamespaceHoldsDespiteForce(t *testing.T) {
	row{nsState: kept, reason: v1alpha1.ReasonNamespaceKept}.check(t, changes{
		"the Namespace has berth.dev/on-delete=keep": func(w *world, a *plan.Application) {
			a.Annotations[onDelete], w.ns.Annotations[onDelete] = "force", " KEEP "
		},
		"berth.dev/on-delete is not understood": func(_ *world, a *plan.Application) {
			a.Annotations[onDelete], a.Labels[onDelete] = "delete", "keep"
		},
	})
}

func TestTheAdviceFitsTheApplication(t *testing.T) {
	w, _ := inSet(t)
	w.wantEvent("web", v1alpha1.ReasonClaimed, "annotate the namespace berth.dev/on-delete=keep, as berth keep preview does")

	w, _ = withoutCascade(t)
	w.wantEvent("web", v1alpha1.ReasonClaimed, "a non-cascading delete, which cannot be told from any other")
}

func TestAMarkOnWhatAnApplicationLeftByOptingOutStillCounts(t *testing.T) {
	for _, marked := range []bool{true, false} {
		w, first := opened(t)
		second := w.app("second")
		w.deployObject(first, database, "main")
		clear(first.Labels)
		w.settle()
		w.vanish(first)
		want := gone
		if marked {
			w.put(database, "main", syncOptions, "Delete=false")
			want = kept
		}
		w.remove(second)
		w.settle()
		w.wantState(want)
	}
}

func TestAnApplicationThatOptsOutAndIsGoneAtOnceHoldsNothingUp(t *testing.T) {
	w, first := opened(t)
	w.app("second")
	w.settle()
	w.deployObject(first, secretKind, "own")
	clear(first.Labels)
	first.Gone = true
	w.settle()
	if claims := w.record().Claims; len(claims) != 1 {
		t.Errorf("claims = %+v, want only the second", claims)
	}
}
