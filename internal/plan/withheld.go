package plan

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// whyWithheld says why an Application does not get what a rule that selects it writes, with the cure. It is empty if it does.
func (p *planner) whyWithheld(app *appState, r *rule.Rule) string {
	switch {
	case r.Template != nil:
		return p.whyNoTemplate(app)
	case r.Targets.Applications.OpenedOnly && !p.isOpenedTo(app, r):
		return fmt.Sprintf("it names no target, and no administrator has opened AppProject %q to such a source; "+
			"list the projects that should get it in the annotation %s of %s", app.Project(), v1alpha1.AnnotationProjects, r.Sources[0].Ref)
	case r.ToConfigMap && app.denial.CreateConfigMaps:
		return app.accountMayNot("create ConfigMaps there")
	case !r.ToConfigMap && app.denial.CreateSecrets:
		return app.accountMayNot("create Secrets there")
	}
	return ""
}

func (p *planner) isOpenedTo(app *appState, r *rule.Rule) bool {
	config := p.Argo.Config
	// A deleted set goes a moment before its Applications do.
	return config.IsOpened(app.Project(), r.Sources[0].Namespace) || argocd.ProjectOpenedBy(app.DeletedAppSet, config.Namespace) == app.Project()
}

func (p *planner) whyNoTemplate(app *appState) string {
	why := whyNotBerths(app, p.Namespace.Owned())
	if why == "" {
		return ""
	}
	return "an Application brings a template only to a namespace that Berth may delete, and " + why +
		". An administrator can instead name the namespace in the template's targetNamespaces, or in its excludeNamespaces"
}

// whyNotBerths is empty if the namespace is Berth's own: Berth owns it, and the Application's project lets Berth delete it.
// Any other may be another team's, where the Application's author must not gain a right or stop a Pod.
func whyNotBerths(app *appState, isOwned bool) string {
	if !app.claim.MayDelete {
		cause, cure := whyNotDeletable(app.claim)
		return cause + "; " + cure
	}
	if !isOwned {
		return notOwnedReason
	}
	return ""
}

// warnOfMissedRules tells each claiming Application of what it would get, if its project or the rule allowed that.
func (p *planner) warnOfMissedRules(seeding *seed.Input) {
	for _, app := range p.apps {
		if app.storedClaim == nil || !app.eligible || !app.live() {
			continue
		}
		alone := *seeding
		alone.Applications = []seed.Application{p.forSeeding(app)}
		for _, kind := range forbiddenKinds(app, &alone) {
			p.warn(app.reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf(
				"AppProject %q does not permit the %s kind, so Berth writes none in namespace %s for this Application; permit the kind to change that",
				app.Project(), kind, p.Name))
		}
		for _, r := range p.Rules.Rules {
			switch match := alone.Match(r); {
			case match.Withheld && !seeding.Match(r).Targets:
				p.warn(app.reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf("Rule %s writes and updates nothing in namespace %s, since %s", r.ID, p.Name, match.Why))
			case match.LacksCluster && r.ServesApplications():
				p.adviseOfCluster(app, r)
			}
		}
	}
}

// forbiddenKinds are those that Berth would write for an Application if its project permitted them. alone has only that Application.
func forbiddenKinds(app *appState, alone *seed.Input) (kinds []string) {
	if !app.claim.MaySeed {
		kinds = append(kinds, rule.KindSecret)
	}
	if !app.mayConfigMaps && slices.ContainsFunc(alone.Rules.Rules, func(r *rule.Rule) bool { return r.ToConfigMap && alone.Match(r).LacksKind }) {
		kinds = append(kinds, rule.KindConfigMap)
	}
	wouldAttach := func(r *rule.Rule) bool {
		match := alone.Match(r)
		return r.ServiceAccounts != nil && match.Targets && !match.MayAttach
	}
	if !app.claim.MayAttach && slices.ContainsFunc(alone.Rules.Rules, wouldAttach) {
		kinds = append(kinds, "ServiceAccount")
	}
	return kinds
}

// adviseOfCluster is for a rule that does not reach the namespace's cluster. One that lists other clusters was meant to stay away.
func (p *planner) adviseOfCluster(app *appState, r *rule.Rule) {
	var cause, silence string
	switch {
	case r.Targets.Clusters == nil:
		cause, silence = "names no cluster, so it stays on the hub", "list only "+v1alpha1.InCluster
	case slices.Contains(r.Targets.Clusters, "*"):
		cause, silence = "has the cluster *, which leaves out the clusters of projects,", "list its clusters by name"
	default:
		return
	}
	p.advise(app.reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf("Rule %s %s and namespace %s gets nothing from it. "+
		"To share it, list %s in its %s or targetClusters; to silence this, %s", r.ID, cause, p.Name, p.Cluster, v1alpha1.AnnotationClusters, silence))
}
