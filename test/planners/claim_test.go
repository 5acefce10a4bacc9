package planners_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

func TestAPreviewTakesSevenWritesAndFiveEvents(t *testing.T) {
	w, app := opened(t)
	w.wantWrites(lifecycle.AddFinalizer, lifecycle.CreateNamespace, seed.CreateCopy, plan.WriteRecord)
	w.wantEvent("web", v1alpha1.ReasonClaimed, "It will be deleted when Application argocd/web is deleted")

	w.restart()
	w.wait(time.Hour)
	w.wantWrites()

	w.remove(app)
	w.settle()
	w.wantWrites(seed.DeleteCopy, lifecycle.DeleteNamespace, lifecycle.RemoveFinalizer)
	w.wantEvent("web", v1alpha1.ReasonDeletingNamespace, "the last Application that claimed it was deleted")
	w.wantEvent("preview", v1alpha1.ReasonDeletingNamespace, "Application argocd/web")
	w.wantEvent("web", v1alpha1.ReasonNamespaceDeleted, "is gone")
	if len(w.events) != 5 {
		t.Errorf("Events = %+v, want five", w.events)
	}
}

func TestOnlyATrueLabelOptsIn(t *testing.T) {
	for _, c := range []struct {
		labels map[string]string
		want   nsState
	}{
		{map[string]string{v1alpha1.LabelManaged: "TRUE"}, claimed},
		{map[string]string{v1alpha1.LabelManaged: "yes"}, claimed},
		{map[string]string{v1alpha1.LabelCleanerManaged: "1"}, claimed},
		{map[string]string{v1alpha1.LabelManaged: "false", v1alpha1.LabelCleanerManaged: "true"}, gone},
		{map[string]string{v1alpha1.LabelManaged: "ture"}, gone},
		{map[string]string{v1alpha1.LabelManaged: ""}, gone},
		{nil, gone},
	} {
		t.Run(fmt.Sprint(c.labels), func(t *testing.T) {
			w := newWorld(t)
			app := w.app("web")
			app.Labels = c.labels
			w.settle()
			w.wantState(c.want)
			w.wantFinalizer(app, c.want == claimed)
		})
	}
}

func TestARefusedClaimWritesNothingAndSaysWhy(t *testing.T) {
	for cause, arrange := range map[string]func(*world, *plan.Application){
		"is another cluster":        func(_ *world, a *plan.Application) { a.Spec.Destination.Server = farServer },
		"looks like this cluster":   func(_ *world, a *plan.Application) { a.Spec.Destination.Server = argocd.InClusterServer + ":443" },
		"does not exist":            func(_ *world, a *plan.Application) { a.Spec.Project = "missing" },
		"does not permit namespace": func(w *world, _ *plan.Application) { w.project().Destinations = nil },
		"--projects":                func(w *world, _ *plan.Application) { w.policy.Projects = parse.Patterns{"other"} },
		"globalProjects":            func(w *world, _ *plan.Application) { w.breakGlobalProjects() },
		"namespace is empty":        func(w *world, _ *plan.Application) { w.name = "" },
		"is not a namespace's name": func(w *world, _ *plan.Application) { w.name = "Feature/X" },
		"--protected-namespaces":    func(w *world, _ *plan.Application) { w.name = "kube-node-lease" },
		"by berth.dev/protected":    func(w *world, _ *plan.Application) { w.namespace(0).Annotations[v1alpha1.SwitchProtected] = "Yes" },
		"does not admit":            func(w *world, a *plan.Application) { a.Namespace, w.argo.AppNamespaces["team"] = "team", "team" },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			app := w.app("web")
			arrange(w, app)
			app.Spec.Destination.Namespace = w.name
			w.settle()
			w.wantWrites()
			w.wantEvent("web", v1alpha1.ReasonClaimRefused, cause)
		})
	}
}

func TestAClaimFollowsOnceItsCauseHasGone(t *testing.T) {
	w := newWorld(t)
	w.app("web").Spec.Project = "late"
	w.settle()
	w.argo.Config.Projects["late"] = openProject("late")
	w.settle()
	w.wantState(claimed)
}

func TestWithoutTheNamespaceKindBerthNeitherCreatesNorDeletes(t *testing.T) {
	w := newWorld(t)
	w.project().ClusterResourceWhitelist = nil
	app := w.app("web")
	w.settle()
	w.wantWrites(lifecycle.AddFinalizer)
	w.wantEvent("web", v1alpha1.ReasonClaimWaiting, "Namespace kind")

	w.namespace(0)
	w.settle()
	w.wantSecrets("pull")
	w.remove(app)
	w.settle()
	w.wantState(kept)
	w.wantEvent("web", v1alpha1.ReasonNamespaceKept, "Namespace kind")
}

func TestWithoutTheSecretKindBerthDoesNotSeed(t *testing.T) {
	w, _ := opened(t)
	w.forbid("Secret")
	w.settle()
	w.wantState(claimed)
	w.wantSecrets()
	w.wantEvent("web", v1alpha1.ReasonNotSeeded, "Secret kind")
}

func TestAClaimOnATerminatingNamespaceWaitsForAFreshOne(t *testing.T) {
	w, old := opened(t)
	before := w.ns.UID
	w.stuck = true
	w.remove(old)
	w.settle()
	w.app("reopened")
	w.wait(5 * time.Second)
	w.wantWrites(lifecycle.AddFinalizer)
	w.wantEvent("reopened", v1alpha1.ReasonClaimWaiting, "Terminating")

	w.stuck = false
	w.settle()
	w.wantSecrets("pull")
	w.wantFinalizer(old, false)
	if r := w.record(); w.ns.UID == before || len(r.Claims) != 1 || !r.Owned {
		t.Errorf("namespace %s has record %+v, want a fresh one with one claim", w.ns.UID, r)
	}
}

func TestAnApplicationDeletedBeforeItsClaim(t *testing.T) {
	deleted := func(t *testing.T) (*world, *plan.Application) {
		w := newWorld(t)
		app := w.app("web")
		setFinalizers(app, v1alpha1.Finalizer)
		app.Cascade = plan.Cascade{}
		w.remove(app)
		return w, app
	}
	t.Run("creates no namespace", func(t *testing.T) {
		w, _ := deleted(t)
		w.settle()
		w.wantWrites(lifecycle.RemoveFinalizer)
	})
	t.Run("leaves a namespace that was made since", func(t *testing.T) {
		w, _ := deleted(t)
		w.now = w.now.Add(time.Minute)
		w.namespace(0)
		w.settle()
		w.wantWrites(lifecycle.RemoveFinalizer)
	})
	t.Run("has its claim stored before its teardown, and waits for it", func(t *testing.T) {
		w, app := deleted(t)
		w.namespace(time.Minute)
		in := w.input()
		in.Inspected = &lifecycle.Contents{}
		in.Confirmation = &lifecycle.Confirmation{Key: decide(in).ConfirmationKey}
		w.writes = decide(in).Actions
		w.wantWrites(plan.WriteRecord)

		w.stuck = true
		w.settle()
		w.wantWrites(plan.WriteRecord, lifecycle.DeleteNamespace)
		w.wantFinalizer(app, true)
	})
}

func TestAFullRecordRefusesFurtherClaimsUntilOneEnds(t *testing.T) {
	w := newWorld(t)
	for i := range record.MaxClaims {
		w.app(fmt.Sprint("web-", i))
	}
	extra := w.app("extra")
	w.settle()
	w.wantFinalizer(extra, false)
	w.wantEvent("extra", v1alpha1.ReasonClaimRefused, "200 claims")

	w.remove(w.apps[0])
	w.settle()
	if r := w.record(); len(r.Claims) != record.MaxClaims || r.Claim(extra.UID) == nil {
		t.Errorf("the record has %d claims, want %d with the last Application's", len(r.Claims), record.MaxClaims)
	}
}

func TestClaimsStandStillWhileArgoCDCannotBeRead(t *testing.T) {
	w, _ := opened(t)
	w.apps, w.argo = nil, plan.Argo{Config: &argocd.Config{}}
	w.pull().Content = content("rotated")
	w.wait(24 * time.Hour)
	w.wantWrites()
}

func TestTheClaimedLabelIsRepaired(t *testing.T) {
	w, _ := opened(t)
	w.ns.Labels[v1alpha1.LabelClaimed] = "false"
	w.settle()
	w.wantWrites(plan.WriteRecord)
}

func TestTheClaimsEventSaysWhatDeletionWillDo(t *testing.T) {
	for text, arrange := range map[string]func(*world, *plan.Application){
		"set it to delete in place of keep": func(_ *world, a *plan.Application) { a.Annotations[onDelete] = " Keep\n" },
		"workloads and volumes included":    func(_ *world, a *plan.Application) { a.Annotations[onDelete] = "force" },
		"after a wait of 120m":              func(_ *world, a *plan.Application) { a.Annotations[gracePeriod] = "2h" },
		"berth.dev/adopt=true":              func(w *world, _ *plan.Application) { w.namespace(time.Hour) },
	} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			arrange(w, w.app("web"))
			w.settle()
			w.wantEvent("web", v1alpha1.ReasonClaimed, text)
		})
	}
	t.Run("after a change of terms", func(t *testing.T) {
		w, app := opened(t)
		app.Annotations[onDelete] = "keep"
		w.settle()
		w.wantEvent("web", v1alpha1.ReasonClaimed, "New terms for namespace preview. It will be kept")
	})
	t.Run("where an earlier Application asked to keep", func(t *testing.T) {
		w, _ := opened(t)
		earlier := w.app("earlier")
		earlier.Annotations[onDelete] = "keep"
		w.settle()
		w.remove(earlier)
		w.settle()
		w.app("later")
		w.settle()
		w.wantEvent("later", v1alpha1.ReasonClaimed, "is keep for Application argocd/earlier")
	})
}

func TestAnApplicationHearsThatArgoCDIsNotWhereBerthLooks(t *testing.T) {
	w := newWorld(t)
	w.argo.CRD, w.argo.Config.Projects = "", nil
	w.app("web")
	w.settle()
	w.wantWrites()
	w.wantEvent("web", v1alpha1.ReasonClaimRefused, "--argocd-namespace")
}
