package planners_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

func TestBerthOwnsANamespaceThatWasMadeForTheApplication(t *testing.T) {
	const within = 10 * time.Minute
	for name, c := range map[string]struct {
		namespaceAge, applicationAge, within time.Duration
		want                                 nsState
	}{
		"just before the Application":   {time.Hour + within, time.Hour, within, gone},
		"just after the Application":    {time.Hour - within, time.Hour, within, gone},
		"just before the claim":         {within - time.Second, time.Hour, within, gone},
		"too long before":               {time.Hour + within + time.Second, time.Hour, within, unowned},
		"between Application and claim": {30 * time.Minute, time.Hour, within, unowned},
		"with --adopt-within=0":         {0, 0, 0, unowned},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.policy.AdoptWithin = c.within
			w.namespace(c.namespaceAge)
			app := w.app("web")
			app.CreationTimestamp.Time = w.stamp().Add(-c.applicationAge)
			w.settle()
			w.wantSecrets("pull")
			w.remove(app)
			w.settle()
			w.wantState(c.want)
		})
	}
}

func TestBerthAlwaysOwnsWhatItCreates(t *testing.T) {
	w := newWorld(t)
	w.policy.AdoptWithin = 0
	app := w.app("web")
	w.settle()
	w.remove(app)
	w.settle()
	w.wantState(gone)
}

func TestANamespaceWithAnOlderWorkloadOrVolumeIsNotOwned(t *testing.T) {
	for kind, want := range map[schema.GroupKind]nsState{deployment: unowned, volumeClaim: unowned, {Kind: "Pod"}: unowned, configMap: gone} {
		t.Run(kind.Kind, func(t *testing.T) {
			w := newWorld(t)
			w.namespace(5 * time.Minute)
			w.put(kind, "by-helm")
			app := w.app("web")
			w.settle()
			w.wantSecrets("pull")
			w.contents = nil
			w.remove(app)
			w.settle()
			w.wantState(want)
		})
	}
}

func TestOwnershipPassesOnInThreeCasesOnly(t *testing.T) {
	leaves := changes{
		"shared":  func(*world, *plan.Application) {},
		"waiting": func(w *world, a *plan.Application) { a.Annotations[gracePeriod] = "1h"; w.remove(a) },
		"kept":    func(w *world, a *plan.Application) { a.Annotations[onDelete] = "keep"; w.remove(a) },
		"opted out": func(w *world, a *plan.Application) {
			clear(a.Labels)
			w.settle()
			w.remove(a)
		},
	}
	for _, c := range []struct {
		state, name, project string
		want                 nsState
	}{
		{"shared", "next", "other", gone},
		{"waiting", "next", "web", gone}, {"waiting", "next", "other", unowned},
		{"kept", "web", "web", gone}, {"kept", "next", "web", unowned},
		{"opted out", "web", "web", gone}, {"opted out", "next", "web", unowned},
	} {
		t.Run(c.state+", then "+c.name+" of "+c.project, func(t *testing.T) {
			w, first := opened(t)
			w.argo.Config.Projects["other"] = openProject("other")
			w.put(volumeClaim, "data")
			leaves[c.state](w, first)
			w.settle()
			w.restart()
			next := w.app(c.name)
			next.Spec.Project = c.project
			w.settle()
			w.remove(w.existing()...)
			w.settle()
			w.wantState(c.want)
		})
	}
}

func TestWhatAnEarlierReleaseLeftIsOwnedOnlyIfItWas(t *testing.T) {
	for wasOwned, want := range map[bool]nsState{true: gone, false: unowned} {
		w := newWorld(t)
		w.store(&record.Record{UID: w.namespace(24 * time.Hour).UID, Owned: wasOwned})
		app := w.app("web")
		w.settle()
		w.remove(app)
		w.settle()
		w.wantState(want)
	}
}

func TestAdoptCountsWheneverItIsPlainlyThere(t *testing.T) {
	for name, c := range map[string]struct {
		label, annotation string
		want              nsState
	}{
		"as a label":       {"true", "", gone},
		"as an annotation": {"", " YES\r\n", gone},
		"false":            {"false", "", unowned},
		"unreadable":       {"please", "", unowned},
		"contradicted":     {"true", "no", unowned},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ns := w.namespace(24 * time.Hour)
			app := w.app("web")
			w.settle()
			if c.label != "" {
				ns.Labels[v1alpha1.SwitchAdopt] = c.label
			}
			if c.annotation != "" {
				ns.Annotations[v1alpha1.SwitchAdopt] = c.annotation
			}
			w.remove(app)
			w.settle()
			w.wantState(c.want)
		})
	}
}

func TestARecordThatDoesNotCountMakesTheNamespaceUnowned(t *testing.T) {
	for cause, corrupt := range map[string]func(*world){
		"a restore or a clone": func(w *world) { w.ns.UID = w.uid() },
		"not the JSON":         func(w *world) { w.ns.Annotations[v1alpha1.AnnotationRecord] = "{" },
		"was removed": func(w *world) {
			delete(w.ns.Annotations, v1alpha1.AnnotationRecord)
			w.restart()
		},
	} {
		t.Run(cause, func(t *testing.T) {
			w, app := opened(t)
			corrupt(w)
			w.run(0)
			w.wantEvent("preview", v1alpha1.ReasonRecordIgnored, cause)
			w.settle()
			w.wantSecrets("pull")
			w.remove(app)
			w.settle()
			w.wantState(unowned)
		})
	}
}

func TestAnUnreadableSwitchTakesItsSafeMeaning(t *testing.T) {
	for key, want := range map[string]nsState{v1alpha1.SwitchProtected: kept, v1alpha1.SwitchIsolated: gone} {
		t.Run(key, func(t *testing.T) {
			w, app := opened(t)
			w.ns.Labels[key] = "maybe"
			w.settle()
			w.wantSecrets()
			w.wantEvent("preview", v1alpha1.ReasonInvalidValue, key+`: "maybe" is not true or false; use true`)
			w.remove(app)
			w.settle()
			w.wantState(want)
		})
	}
}
