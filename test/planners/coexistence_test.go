package planners_test

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func TestANamespaceIsCreatedWithItsManagedMetadataAndLosesWhatIsDropped(t *testing.T) {
	w := newWorld(t)
	app := w.app("web")
	metadata := &app.Spec.SyncPolicy.ManagedNamespaceMetadata
	metadata.Labels = map[string]string{"team": "web", "tier": "preview", v1alpha1.SwitchAdopt: "true"}
	metadata.Annotations = map[string]string{"owner": "ann"}
	w.run(2)
	want := map[string]string{"team": "web", "tier": "preview", v1alpha1.LabelClaimed: "true"}
	if !maps.Equal(w.ns.Labels, want) || w.ns.Annotations["owner"] != "ann" {
		t.Fatalf("it is created with labels %q and annotations %q", w.ns.Labels, w.ns.Annotations)
	}

	w.restart()
	metadata.Labels, metadata.Annotations = map[string]string{"team": "web"}, nil
	w.settle()
	delete(want, "tier")
	if !maps.Equal(w.ns.Labels, want) || w.ns.Annotations["owner"] != "" {
		t.Fatalf("it is left with labels %q and annotations %q", w.ns.Labels, w.ns.Annotations)
	}

	// The key is someone else's from now on.
	w.ns.Labels["tier"] = "by-hand"
	w.settle()
	w.wantWrites()
}

func TestANamespaceIsNotRecreatedDuringASync(t *testing.T) {
	deletedBySync := func(t *testing.T) (*world, *plan.Application) {
		w := newWorld(t)
		app := w.app("web")
		app.Operation = &argocd.Operation{}
		w.settle()
		w.wantState(claimed)
		w.ns.DeletionTimestamp = new(w.stamp())
		w.settle()
		w.wantState(gone)
		w.wantWrites(lifecycle.RequestRefresh)
		w.wantEvent("web", v1alpha1.ReasonClaimWaiting, "hook")
		return w, app
	}
	for name, end := range (changes{
		"the sync creates it": func(w *world, _ *plan.Application) { w.namespace(0) },
		"the sync ends":       func(_ *world, a *plan.Application) { a.Operation = nil },
		"the sync is dead":    func(w *world, _ *plan.Application) { w.now = w.now.Add(w.policy.TeardownTimeout) },
	}) {
		t.Run(name, func(t *testing.T) {
			w, app := deletedBySync(t)
			end(w, app)
			w.settle()
			w.wantSecrets("pull")
			w.remove(app)
			app.Operation = nil
			w.settle()
			w.wantState(gone)
		})
	}
}

func TestTheFlagManagesNamespacesButTakesNoLabelsFromTheApplication(t *testing.T) {
	w := newWorld(t)
	w.project().ClusterResourceWhitelist = nil
	app := w.app("web")
	app.Spec.SyncPolicy.ManagedNamespaceMetadata.Labels = map[string]string{"privileged": "true"}
	w.argo.Config.ManageNamespacesFor = parse.Patterns{"other"}
	w.settle()
	w.wantEvent("web", v1alpha1.ReasonClaimWaiting, "--manage-namespaces-for")

	w.argo.Config.ManageNamespacesFor = parse.Patterns{"w*"}
	w.settle()
	w.wantState(claimed)
	if w.ns.Labels["privileged"] != "" {
		t.Errorf("labels = %q", w.ns.Labels)
	}
	w.remove(app)
	w.settle()
	w.wantState(gone)
}

func TestAnApplicationThatArgoCDIgnoresStartsNoClaimAndEndsNone(t *testing.T) {
	limitTo := func(w *world, list string) {
		w.argo.Config.Parameters = argocd.ParametersFromConfigMap(&corev1.ConfigMap{Data: map[string]string{"application.namespaces": list}})
	}
	for text, ignore := range (changes{
		"skip-reconcile":         func(_ *world, a *plan.Application) { a.Annotations[argocd.SkipReconcileAnnotation] = "True" },
		"application.namespaces": func(w *world, _ *plan.Application) { limitTo(w, "ops, /^dev-.*$/") },
		"serves only the one":    func(_ *world, a *plan.Application) { a.Status.ControllerNamespace = "other" },
	}) {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			w.argo.AppNamespaces["team-a"], w.project().SourceNamespaces = "team-a", []string{"*"}
			limitTo(w, "ops, team-*")
			first, second := w.app("first"), w.app("second")
			first.Namespace, second.Namespace = "team-a", "team-a"
			second.Labels[v1alpha1.LabelManaged] = "false"
			w.settle()

			ignore(w, first)
			ignore(w, second)
			second.Labels[v1alpha1.LabelManaged] = "true"
			w.settle()
			w.wantWrites()
			w.wantFinalizer(first, true)
			w.wantEvent("second", v1alpha1.ReasonClaimRefused, text)
		})
	}
}

func TestBerthYieldsToASecretThatAnApplicationDeploys(t *testing.T) {
	list := func(w *world, a *plan.Application) {
		a.Status.Resources = []argocd.Resource{{Kind: "Secret", Namespace: w.name, Name: "pull"}}
	}
	for name, c := range map[string]struct {
		change func(*world, *plan.Application)
		want   plan.Verb
	}{
		"the copy is untouched": {list, seed.DeleteCopy},
		"it has other data": {func(w *world, a *plan.Application) {
			list(w, a)
			w.edit("pull").Digest = content("theirs").Digest
		}, seed.DisownCopy},
		"Argo CD has applied over it": {func(w *world, _ *plan.Application) { w.edit("pull").AppliedByArgoCD = true }, seed.DisownCopy},
	} {
		t.Run(name, func(t *testing.T) {
			w, app := opened(t)
			c.change(w, app)
			w.settle()
			w.wantWrites(c.want)
			if copies := w.last.Copies; len(copies) != 1 || copies[0].Reason != v1alpha1.ReasonConflict || !strings.Contains(copies[0].Message, "Secret pull") {
				t.Errorf("copies = %+v, want a Conflict", copies)
			}
		})
	}
	t.Run("not on the word of an Application that may not deploy there", func(t *testing.T) {
		w, _ := opened(t)
		tenant := w.unmanaged("tenant")
		tenant.Spec.Project, tenant.Spec.Destination.Namespace = "tenant", "tenant"
		w.argo.Config.Projects["tenant"] = openProject("tenant")
		w.argo.Config.Projects["tenant"].Spec.Destinations[0].Namespace = "tenant"
		list(w, tenant)
		w.settle()
		w.wantWrites()
	})
}
