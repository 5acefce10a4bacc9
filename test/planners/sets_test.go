package planners_test

import (
	"slices"
	"testing"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func TestAGeneratedApplicationGetsTheFinalizerThatItsSetLeavesAlone(t *testing.T) {
	w := newWorld(t)
	app := w.generated("web")
	w.settle()
	w.wantState(claimed)
	if want := []string{argocd.ResourcesFinalizer, v1alpha1.GeneratedFinalizer}; !slices.Equal(app.Finalizers, want) {
		t.Errorf("finalizers = %q, want %q", app.Finalizers, want)
	}
}

func TestATemplatesFinalizerIsNeverAddedAndIsReleasedOnDeletionOnly(t *testing.T) {
	for name, spec := range map[string]argocd.ApplicationSetSpec{
		"template":      {Template: argocd.Template{Metadata: argocd.TemplateMetadata{Finalizers: []string{v1alpha1.Finalizer}}}},
		"templatePatch": {TemplatePatch: "metadata: {finalizers: [berth.dev/teardown]}"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.generated("web")
			app.AppSet.Spec = spec
			w.settle()
			w.wantWrites(lifecycle.CreateNamespace, seed.CreateCopy, plan.WriteRecord)

			setFinalizers(app, argocd.ResourcesFinalizer, v1alpha1.Finalizer)
			clear(app.AppSet.Labels)
			w.settle()
			w.wantState(owned)
			w.wantFinalizer(app, true)

			w.remove(app)
			w.settle()
			w.wantWrites(lifecycle.RemoveFinalizer)
		})
	}
}

func TestASetsSettingsApplyUnlessTheApplicationOverridesThem(t *testing.T) {
	type settings = map[string]string
	for name, c := range map[string]struct {
		set, app settings
		want     nsState
	}{
		"nothing":                        {nil, nil, gone},
		"keep":                           {settings{onDelete: "keep"}, nil, kept},
		"keep, overridden":               {settings{onDelete: "keep"}, settings{onDelete: "delete"}, gone},
		"force, overridden":              {settings{onDelete: "force"}, settings{onDelete: "keep"}, kept},
		"a grace period":                 {settings{gracePeriod: "1h"}, settings{onDelete: "delete"}, pending},
		"a grace period, overridden":     {settings{gracePeriod: "1h"}, settings{gracePeriod: "0"}, gone},
		"an unreadable value":            {settings{gracePeriod: "soon"}, nil, kept},
		"an unreadable value and delete": {settings{gracePeriod: "soon"}, settings{onDelete: "delete"}, kept},
	} {
		for state, setGoesFirst := range map[string]bool{"live": false, "gone": true} {
			t.Run(name+", set "+state, func(t *testing.T) {
				w := newWorld(t)
				app := w.generated("web")
				app.AppSet.Annotations, app.Annotations = c.set, c.app
				w.settle()
				if setGoesFirst {
					app.AppSet = nil
					w.restart()
				}
				w.remove(app)
				w.settle()
				w.wantState(c.want)
			})
		}
	}
}

func TestOnlyALabelOptsOut(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world, *plan.Application)
		want   nsState
	}{
		"the set is unlabelled":                     {func(_ *world, a *plan.Application) { clear(a.AppSet.Labels) }, owned},
		"the Application says no":                   {func(_ *world, a *plan.Application) { a.Labels[v1alpha1.LabelManaged] = "false" }, owned},
		"the set is missing":                        {func(_ *world, a *plan.Application) { a.AppSet = nil }, claimed},
		"the set orphans it":                        {func(_ *world, a *plan.Application) { a.AppSet, a.OwnerReferences = nil, nil }, claimed},
		"its label is unreadable":                   {func(_ *world, a *plan.Application) { a.AppSet.Labels[v1alpha1.LabelManaged] = "ture" }, claimed},
		"the set is terminating":                    {func(w *world, a *plan.Application) { a.AppSet.DeletionTimestamp = new(w.stamp()) }, claimed},
		"the set is unlabelled and deleted at once": {func(_ *world, a *plan.Application) { a.AppSet.Labels, a.AppSet, a.DeletedAppSet = nil, nil, a.AppSet }, owned},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			app := w.generated("web")
			w.settle()
			c.change(w, app)
			w.settle()
			w.wantState(c.want)
			w.wantFinalizer(app, c.want == claimed)
		})
	}
}

func TestASetThatBerthNeverSawMayHaveAskedToKeep(t *testing.T) {
	w := newWorld(t)
	w.namespace(0)
	app := w.generated("web")
	app.AppSet, app.Labels[v1alpha1.LabelManaged] = nil, "true"
	setFinalizers(app, argocd.ResourcesFinalizer, v1alpha1.Finalizer)
	w.remove(app)
	w.settle()
	w.wantState(kept)
	w.wantFinalizer(app, false)
}

func TestASetsLastWordsCountThoughNoPassSawThem(t *testing.T) {
	w := newWorld(t)
	app := w.generated("web")
	w.settle()
	app.AppSet.Annotations = map[string]string{onDelete: "keep"}
	app.AppSet, app.DeletedAppSet = nil, app.AppSet
	w.remove(app)
	w.settle()
	w.wantState(kept)
}
