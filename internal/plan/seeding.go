package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// planCopies plans the copies that the stored record and the rules call for.
func (p *planner) planCopies() {
	p.warnOfForbiddenKinds()
	p.warnOfRulesOnHub()
	seeding := p.seedInput()
	seeding.Deployed = p.deployedByApplications()
	seeding.DeletionLikely = p.deletionLikely && !p.Refusal.Deletion
	seeding.BackupWait = p.describeBackupWait()
	copies := seed.Decide(seeding)
	if copies.AwaitsBackup {
		p.deadlinePassed(p.backupDeadline())
	}
	for _, note := range copies.Kept {
		p.plan.Warnings = append(p.plan.Warnings, Event{
			Regarding: p.NamespaceReference(), Warning: true, Advisory: true, Reason: v1alpha1.ReasonObjectKept, Note: note,
		})
	}
	p.addWrites(copies.Writes)
	p.warnOfPassedOver(copies.PassedOver)
	p.plan.Copies, p.plan.Abridged = copies.Copies, copies.Abridged
}

func (p *planner) addWrites(writes []seed.Write) {
	for _, w := range writes {
		p.addAction(Action{
			Verb: Verb(w.Verb), Object: w.Object, Reason: w.Reason,
			Rules: w.Rules, Copy: w.Copy, Content: w.Content, Before: w.Before, Account: w.Account,
		})
	}
}

// seedInput describes a live namespace to package seed. It goes by the stored
// record, so that no copy is written before its claim is.
func (p *planner) seedInput() *seed.Input {
	ns := p.Namespace
	in := &seed.Input{
		Namespace: seed.Namespace{
			Name: ns.Name, UID: ns.UID, Labels: ns.Labels, Isolated: ns.Isolated, Protected: p.protectionReason() != "",
			Owned: ns.Owned(), Cluster: p.clusterID(), Installation: p.Installation(),
		},
		Rules:          p.Rules,
		Objects:        p.Objects,
		Accounts:       p.Accounts,
		ClaimsInDoubt:  ns.RecordError != "" || len(p.unrecordedClaims()) > 0,
		ClaimSuspended: p.anyClaimSuspended(),
	}
	if p.Remote != nil {
		in.Unwritable = p.Remote.Unwritable
	}
	if p.stored == nil {
		return in
	}
	for _, name := range p.stored.Frozen {
		in.Frozen = append(in.Frozen, frozenKey(name))
	}
	// A vanished Application may yet return, so its copies stay until the deletion.
	if pending := p.stored.Pending; pending != nil && pending.Vanished && pending.BlockedUntil.IsZero() {
		in.ClaimsInDoubt = true
	}
	for _, claim := range p.stored.Claims {
		app := p.findApp(claim.UID)
		_, isOver := p.claimEnded(claim)
		// A teardown can use the permissions in the record if the AppProject is missing. Seeding
		// cannot: a rule may select by project, and spec.project may have been changed since.
		if isOver || !app.permitted {
			in.ClaimsInDoubt = true
		} else if !in.Namespace.Protected {
			in.Applications = append(in.Applications, app.forSeeding())
		}
	}
	return in
}

func (app *appState) forSeeding() seed.Application {
	return seed.Application{
		UID: app.UID, Project: app.Project(), Labels: app.Labels,
		MaySecrets: app.claim.MaySeed, MayConfigMaps: app.mayConfigMaps, MayAttach: app.claim.MayAttach,
	}
}

// deployedByApplications has the Secrets and ConfigMaps that an Application deploys into the namespace, each
// with that Application. Whoever writes an Application can write its status too, so
// that counts only where the AppProject permits the kind.
func (p *planner) deployedByApplications() map[seed.Key]string {
	mayBeCopiedHere := func(r argocd.Resource) bool { return r.MayBeCopied() && r.Namespace == p.Name }
	deployed := map[seed.Key]string{}
	for _, app := range p.otherUsers() {
		if !slices.ContainsFunc(app.Status.Resources, mayBeCopiedHere) {
			continue
		}
		deployingHere := *app
		deployingHere.Spec.Destination.Namespace = p.Name
		permission := p.Argo.Installation.Permit(&deployingHere)
		for _, resource := range app.Status.Resources {
			permitted := resource.Kind == rule.KindSecret && permission.Secrets || resource.Kind == rule.KindConfigMap && permission.ConfigMaps
			if mayBeCopiedHere(resource) && permitted {
				deployed[seed.Key{Kind: resource.Kind, Name: resource.Name}] = "Application " + app.Namespace + "/" + app.Name
			}
		}
	}
	return deployed
}

// warnOfForbiddenKinds warns each claiming Application whose AppProject forbids a kind that Berth would write.
func (p *planner) warnOfForbiddenKinds() {
	for _, app := range p.apps {
		if app.storedClaim == nil || !app.eligible || !app.live() {
			continue
		}
		for _, kind := range p.forbiddenKinds(app) {
			p.warn(app.reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf(
				"AppProject %q does not permit the %s kind, so Berth writes none in namespace %s for this Application; "+
					"permit the kind to change that",
				app.Project(), kind, p.Name))
		}
	}
}

// forbiddenKinds are those that Berth would write for an Application if its project permitted them.
func (p *planner) forbiddenKinds(app *appState) (kinds []string) {
	if !app.claim.MaySeed {
		kinds = append(kinds, rule.KindSecret)
	}
	if app.mayConfigMaps && app.claim.MayAttach {
		return kinds
	}
	alone := p.seedInput()
	alone.Applications = []seed.Application{app.forSeeding()}
	if slices.ContainsFunc(p.Rules.Rules, func(r *rule.Rule) bool { return r.ToConfigMap && alone.Match(r).LacksKind }) {
		kinds = append(kinds, rule.KindConfigMap)
	}
	wouldAttach := slices.ContainsFunc(p.Rules.Rules, func(r *rule.Rule) bool {
		match := alone.Match(r)
		return r.ServiceAccounts != nil && match.Targets && !match.MayAttach
	})
	if wouldAttach {
		kinds = append(kinds, "ServiceAccount")
	}
	return kinds
}

// warnOfRulesOnHub tells each claiming Application of the rules that select it, but name no cluster.
// A rule that names other clusters was meant to stay away.
func (p *planner) warnOfRulesOnHub() {
	for _, app := range p.apps {
		if p.Remote == nil || app.storedClaim == nil || !app.eligible || !app.live() {
			continue
		}
		alone := p.seedInput()
		alone.Applications = []seed.Application{app.forSeeding()}
		for _, r := range p.Rules.Rules {
			if !r.ServesApplications() || r.Targets.Clusters != nil || !alone.Match(r).LacksCluster {
				continue
			}
			p.plan.Warnings = append(p.plan.Warnings, Event{
				Regarding: app.reference(), Warning: true, Advisory: true, Reason: v1alpha1.ReasonNotSeeded,
				Note: fmt.Sprintf("Rule %s names no cluster, so it stays on the hub and namespace %s gets nothing from it. "+
					"To share it, list %s in its %s or targetClusters; to silence this, list only %s",
					r.ID, p.Name, p.Cluster, v1alpha1.AnnotationClusters, v1alpha1.InCluster),
			})
		}
	}
}

// freezeCopies marks the copies that no remaining claim and no other target needs.
func (p *planner) freezeCopies(update *recordUpdate) {
	frozen := slices.Clone(update.Frozen)
	for _, key := range p.seedInput().UntargetedCopies() {
		frozen = append(frozen, FrozenName(key))
	}
	slices.Sort(frozen)
	update.Frozen = slices.Compact(frozen)
}

// FrozenName is how the record names a copy: a Secret by its name, and a ConfigMap as ConfigMap/NAME.
func FrozenName(key seed.Key) string {
	return strings.TrimPrefix(key.Kind+"/"+key.Name, rule.KindSecret+"/")
}

func frozenKey(name string) seed.Key {
	if kind, name, hasKind := strings.Cut(name, "/"); hasKind {
		return seed.Key{Kind: kind, Name: name}
	}
	return seed.SecretKey(name)
}
