package seed

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/rule"
)

// whyWithheld says why an Application does not get what a rule that selects it writes, with the cure. It is empty if it does.
func (p *planner) whyWithheld(app *claimant.App, r *rule.Rule) string {
	switch {
	case r.Template != nil:
		return p.whyNoTemplate(app)
	case r.Targets.Applications.OpenedOnly && !p.isOpenedTo(app, r):
		return fmt.Sprintf("it names no target, and no administrator has opened AppProject %q to such a source; "+
			"list the projects that should get it in the annotation %s of %s", app.Project(), v1alpha1.AnnotationProjects, r.Sources[0].Ref)
	case r.ToConfigMap && app.Denial.CreateConfigMaps:
		return app.AccountMayNot("create ConfigMaps there")
	case !r.ToConfigMap && app.Denial.CreateSecrets:
		return app.AccountMayNot("create Secrets there")
	}
	return ""
}

func (p *planner) isOpenedTo(app *claimant.App, r *rule.Rule) bool {
	config := p.Argo.Config
	// A deleted set goes a moment before its Applications do.
	return config.IsOpened(app.Project(), r.Sources[0].Namespace) || argocd.ProjectOpenedBy(app.DeletedAppSet, config.Namespace) == app.Project()
}

func (p *planner) whyNoTemplate(app *claimant.App) string {
	why := p.WhyNotBerths(app)
	if why == "" {
		return ""
	}
	return "an Application brings a template only to a namespace that Berth may delete, and " + why +
		". An administrator can instead name the namespace in the template's targetNamespaces, or in its excludeNamespaces"
}

// warnOfMissedRules tells each claiming Application of what it would get, if its project or the rule allowed that.
func (p *planner) warnOfMissedRules() {
	for _, app := range p.Apps {
		if app.StoredClaim == nil || !app.Eligible || !app.Live() {
			continue
		}
		alone := *p
		alone.seededFor = []*claimant.App{app}
		for _, kind := range forbiddenKinds(app, &alone) {
			p.Warn(app.Reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf(
				"AppProject %q does not permit the %s kind, so Berth writes none in namespace %s for this Application; permit the kind to change that",
				app.Project(), kind, p.Name))
		}
		for _, r := range p.Rules.Rules {
			switch match := alone.match(r); {
			case match.Withheld && !p.match(r).Targets:
				p.Warn(app.Reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf("Rule %s writes and updates nothing in namespace %s, since %s", r.ID, p.Name, match.Why))
			case match.LacksCluster && r.ServesApplications():
				p.adviseOfCluster(app, r)
			}
		}
	}
}

// forbiddenKinds are those that Berth would write for an Application if its project permitted them. alone has only that Application.
func forbiddenKinds(app *claimant.App, alone *planner) (kinds []string) {
	if !app.Claim.MaySeed {
		kinds = append(kinds, rule.KindSecret)
	}
	if !app.MayConfigMaps && slices.ContainsFunc(alone.Rules.Rules, func(r *rule.Rule) bool { return r.ToConfigMap && alone.match(r).LacksKind }) {
		kinds = append(kinds, rule.KindConfigMap)
	}
	wouldAttach := func(r *rule.Rule) bool {
		match := alone.match(r)
		return r.ServiceAccounts != nil && match.Targets && !match.MayAttach
	}
	if !app.Claim.MayAttach && slices.ContainsFunc(alone.Rules.Rules, wouldAttach) {
		kinds = append(kinds, "ServiceAccount")
	}
	return kinds
}

// adviseOfCluster is for a rule that does not reach the namespace's cluster. One that lists other clusters was meant to stay away.
func (p *planner) adviseOfCluster(app *claimant.App, r *rule.Rule) {
	var cause, silence string
	switch {
	case r.Targets.Clusters == nil:
		cause, silence = "names no cluster, so it stays on the hub", "list only "+v1alpha1.InCluster
	case slices.Contains(r.Targets.Clusters, "*"):
		cause, silence = "has the cluster *, which leaves out the clusters of projects,", "list its clusters by name"
	default:
		return
	}
	p.Advise(app.Reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf("Rule %s %s and namespace %s gets nothing from it. "+
		"To share it, list %s in its %s or targetClusters; to silence this, %s", r.ID, cause, p.Name, p.Cluster.Name, v1alpha1.AnnotationClusters, silence))
}
