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
	"github.com/berth-dev/berth/internal/record"
)

// skipWithoutArgoCD marks a check as skipped if there are no Applications to serve, and reports whether it did.
func (d *doctor) skipWithoutArgoCD(check *Check) bool {
	switch {
	case !d.Controller.Settings.ArgoCD:
		check.skip("Berth runs with --argocd=false")
	case !d.View.Hub.ArgoCD.Installed():
		check.skip("Argo CD is not installed")
	}
	return check.Result == Skipped
}

// skipWithoutClaims keeps a check from passing only because it had nothing to look at.
func (d *doctor) skipWithoutClaims(check *Check) bool {
	for _, f := range d.forecasts {
		for _, app := range f.After.Applications {
			if claims, _ := claimIntent(f, app); claims {
				return false
			}
		}
	}
	check.skip("No Application claims a namespace yet; label one with " + v1alpha1.LabelManaged + "=true")
	return true
}

func (d *doctor) checkArgoCD(_ context.Context, check *Check) error {
	if d.skipWithoutArgoCD(check) {
		return nil
	}
	config := d.View.Hub.ArgoCD.Config()
	if len(config.Projects) == 0 {
		check.addFinding(inspect.Object{Kind: "Namespace", Name: config.Namespace},
			"It holds no AppProject, so no Application can claim a namespace; set --argocd-namespace to where Argo CD runs")
	}
	return nil
}

func (d *doctor) checkAppSets(_ context.Context, check *Check) error {
	if d.skipWithoutArgoCD(check) {
		return nil
	}
	appSets := d.View.Hub.ArgoCD.AppSets()
	slices.SortFunc(appSets, func(a, b *argocd.ApplicationSet) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, appSet := range appSets {
		object := inspect.Object{Kind: application.ApplicationSetKind, Namespace: appSet.Namespace, Name: appSet.Name}
		// A templatePatch adds to the default finalizer. Only the template's own list suppresses it.
		listed := appSet.Spec.Template.Metadata.Finalizers
		cascades := argocd.Cascades(listed) || appSet.ListsFinalizer(argocd.ResourcesFinalizer)
		preservesResources := appSet.Spec.SyncPolicy.PreserveResourcesOnDeletion
		berthIndex := slices.IndexFunc(listed, plan.IsFinalizer)
		if berthIndex >= 0 && !cascades && !preservesResources {
			check.addFinding(object, "Its template lists %s but not %s, so Argo CD deletes nothing that its Applications deployed; "+
				"list both, or neither", listed[berthIndex], argocd.ResourcesFinalizer)
		}
		if appSet.ListsFinalizer(v1alpha1.GeneratedFinalizer) {
			check.addFinding(object, "Its template lists %s, which the ApplicationSet controller appends again on every pass; "+
				"list %s instead, or leave it to Berth", v1alpha1.GeneratedFinalizer, v1alpha1.Finalizer)
		}
	}
	d.addWarnings(check, application.ApplicationSetKind, v1alpha1.ReasonMassDeletion)
	return nil
}

func (d *doctor) checkProjects(_ context.Context, check *Check) error {
	if d.skipWithoutArgoCD(check) || d.skipWithoutClaims(check) {
		return nil
	}
	config := d.View.Hub.ArgoCD.Config()
	// Both have the names of the affected Applications, by project.
	namespacesDenied, secretsDenied := map[string][]string{}, map[string][]string{}
	for _, f := range d.forecasts {
		for _, app := range f.After.Applications {
			claims, keeps := claimIntent(f, app)
			if !claims {
				continue
			}
			permission := f.After.Argo.Config.Permit(app.Application)
			if permission.Refusal != "" {
				continue
			}
			project, name := app.Project(), app.Namespace+"/"+app.Name
			if !permission.Namespace && !keeps {
				namespacesDenied[project] = append(namespacesDenied[project], name)
			}
			if !permission.Secrets {
				secretsDenied[project] = append(secretsDenied[project], name)
			}
		}
	}
	report := func(appsByProject map[string][]string, format string) {
		for _, project := range slices.Sorted(maps.Keys(appsByProject)) {
			object := inspect.Object{Kind: application.AppProjectKind, Namespace: config.Namespace, Name: project}
			check.addFinding(object, format, joinFirstNames(appsByProject[project]))
		}
	}
	report(namespacesDenied, "It does not permit the Namespace kind, so Berth neither creates nor deletes the namespace of %s; "+
		"add the kind to clusterResourceWhitelist, or the project to --manage-namespaces-for")
	report(secretsDenied, "It does not permit the Secret kind, so Berth does not seed the namespace of %s; "+
		"change namespaceResourceWhitelist or namespaceResourceBlacklist")
	return nil
}

// claimIntent says whether an Application claims its namespace or waits to, and whether it asks to keep it.
func claimIntent(f *inspect.Forecast, app plan.Application) (claims, keeps bool) {
	if ns := f.After.Namespace; ns != nil {
		if claim := ns.Record.Claim(app.UID); claim != nil {
			return true, claim.Settings.OnDelete == v1alpha1.OnDeleteKeep
		}
	}
	isWaiting := slices.ContainsFunc(f.Warnings, func(warning plan.Event) bool {
		return warning.Reason == v1alpha1.ReasonClaimWaiting && warning.Regarding.UID == app.UID
	})
	return isWaiting, false
}

func joinFirstNames(names []string) string {
	const maxNamed = 3
	slices.Sort(names)
	if len(names) > maxNamed {
		return strings.Join(names[:maxNamed], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}

func (d *doctor) checkApplications(_ context.Context, check *Check) error {
	if d.skipWithoutArgoCD(check) {
		return nil
	}
	d.addWarnings(check, application.ApplicationKind,
		v1alpha1.ReasonClaimRefused, v1alpha1.ReasonClaimSuspended, v1alpha1.ReasonInvalidValue, v1alpha1.ReasonFinalizerStripped,
		v1alpha1.ReasonTeardownWaiting)
	for _, f := range d.forecasts {
		for _, warning := range f.Warnings {
			// A project that forbids Secrets is a finding of the check for projects.
			if warning.Reason == v1alpha1.ReasonNotSeeded && !warning.Advisory && maySeed(f.After.Namespace.Record.Claim(warning.Regarding.UID)) {
				check.addFinding(f.Locate(warning.Regarding), "%s", f.Now.Cluster.NameIn(warning).Note)
			}
		}
	}
	if len(check.Findings) == 0 {
		d.skipWithoutClaims(check)
	}
	return nil
}

func maySeed(claim *record.Claim) bool { return claim != nil && claim.MaySeed }
