package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/plan"
)

// servesArgoCD skips a check if there are no Applications to serve.
func (e *checker) servesArgoCD(c *Check) bool {
	switch {
	case !e.Controller.Settings.ArgoCD:
		c.skip("Berth runs with --argocd=false")
	case !e.View.Hub.ArgoCD.Installed():
		c.skip("Argo CD is not installed")
	}
	return c.Result != Skipped
}

func (e *checker) argoCD(_ context.Context, c *Check) error {
	if installation := e.View.Hub.ArgoCD.Installation(); e.servesArgoCD(c) && len(installation.Projects) == 0 {
		c.find(inspect.Object{Kind: "Namespace", Name: installation.Namespace},
			"It holds no AppProject, so no Application can claim a namespace; set --argocd-namespace to where Argo CD runs")
	}
	return nil
}

func (e *checker) sets(_ context.Context, c *Check) error {
	if !e.servesArgoCD(c) {
		return nil
	}
	sets := e.View.Hub.ArgoCD.AppSets()
	slices.SortFunc(sets, func(a, b *argocd.ApplicationSet) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, set := range sets {
		object := inspect.Object{Kind: application.ApplicationSetKind, Namespace: set.Namespace, Name: set.Name}
		// A templatePatch adds to the default finalizer. Only the template's own list suppresses it.
		listed := set.Spec.Template.Metadata.Finalizers
		cascades := argocd.Cascades(listed) || set.Lists(argocd.ResourcesFinalizer)
		if i := slices.IndexFunc(listed, plan.IsFinalizer); i >= 0 && !cascades && !set.Spec.SyncPolicy.PreserveResourcesOnDeletion {
			c.find(object, "Its template lists %s but not %s, so Argo CD deletes nothing that its Applications deployed; list both, or neither",
				listed[i], argocd.ResourcesFinalizer)
		}
		if set.Lists(v1alpha1.GeneratedFinalizer) {
			c.find(object, "Its template lists %s, which the ApplicationSet controller appends again on every pass; list %s instead, or leave it to Berth",
				v1alpha1.GeneratedFinalizer, v1alpha1.Finalizer)
		}
	}
	e.relay(c, application.ApplicationSetKind, v1alpha1.ReasonMassDeletion)
	return nil
}

func (e *checker) projects(_ context.Context, c *Check) error {
	if !e.servesArgoCD(c) {
		return nil
	}
	installation := e.View.Hub.ArgoCD.Installation()
	noNamespaces, noSecrets := map[string][]string{}, map[string][]string{}
	for _, f := range e.forecasts {
		for _, app := range f.After.Applications {
			claims, keeps := standingOf(f, app)
			if !claims {
				continue
			}
			project, name, permission := app.Project(), app.Namespace+"/"+app.Name, installation.Permit(app.Application)
			if permission.Refusal == "" && !permission.Namespace && !keeps {
				noNamespaces[project] = append(noNamespaces[project], name)
			}
			if permission.Refusal == "" && !permission.Secrets {
				noSecrets[project] = append(noSecrets[project], name)
			}
		}
	}
	for _, limit := range []struct {
		applications map[string][]string
		message      string
	}{
		{noNamespaces, "It does not permit the Namespace kind, so Berth neither creates nor deletes the namespace of %s; add the kind to clusterResourceWhitelist, or the project to --manage-namespaces-for"},
		{noSecrets, "It does not permit the Secret kind, so Berth does not seed the namespace of %s; change namespaceResourceWhitelist or namespaceResourceBlacklist"},
	} {
		for _, project := range slices.Sorted(maps.Keys(limit.applications)) {
			c.find(inspect.Object{Kind: application.AppProjectKind, Namespace: installation.Namespace, Name: project}, limit.message, some(limit.applications[project]))
		}
	}
	return nil
}

// standingOf says whether an Application claims its namespace or waits to, and whether it asks to keep it.
func standingOf(f *inspect.Forecast, app plan.Application) (claims, keeps bool) {
	if ns := f.After.Namespace; ns != nil {
		if claim := ns.Record.Claim(app.UID); claim != nil {
			return true, claim.Settings.OnDelete == v1alpha1.OnDeleteKeep
		}
	}
	return slices.ContainsFunc(f.Warnings, func(n plan.Event) bool {
		return n.Reason == v1alpha1.ReasonClaimWaiting && n.Regarding.UID == app.UID
	}), false
}

func some(names []string) string {
	const most = 3
	slices.Sort(names)
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

func (e *checker) applications(_ context.Context, c *Check) error {
	if e.servesArgoCD(c) {
		e.relay(c, application.ApplicationKind, v1alpha1.ReasonClaimRefused, v1alpha1.ReasonClaimSuspended, v1alpha1.ReasonInvalidValue, v1alpha1.ReasonFinalizerStripped)
	}
	return nil
}
