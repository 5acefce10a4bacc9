package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// planCopies plans the copies that the stored record and the rules call for.
func (p *planner) planCopies() {
	seeding := p.seedInput()
	p.warnOfMissedRules(seeding)
	seeding.Deployed = p.deployedByApplications()
	seeding.DeletionLikely = p.deletionLikely && !p.Refusal.Deletion
	seeding.BackupWait = p.describeBackupWait()
	copies := seed.Decide(seeding)
	if copies.AwaitsBackup {
		p.deadlinePassed(p.backupDeadline())
	}
	for _, note := range copies.Kept {
		p.advise(p.NamespaceReference(), v1alpha1.ReasonObjectKept, note)
	}
	p.addWrites(copies.Writes)
	p.warnOfPassedOver(copies.PassedOver)
	p.plan.Copies, p.plan.MetadataOnly = copies.Copies, copies.MetadataOnly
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
	ns, keysOfApplications := p.Namespace, p.keysOfApplications()
	in := &seed.Input{
		Namespace: seed.Namespace{
			Name: ns.Name, UID: ns.UID, Labels: ns.Labels, Isolated: ns.Isolated, Protected: p.protectionReason() != "",
			Owned: ns.Owned(), Cluster: p.clusterID(), Installation: p.Installation(),
			KeysOfApplications: keysOfApplications, WhyNoTemplates: p.whyShieldedFromTemplates(keysOfApplications),
		},
		Rules:          p.Rules,
		Objects:        p.Objects,
		Accounts:       p.Accounts,
		ClaimsInDoubt:  ns.RecordError != "" || len(p.unrecordedClaims()) > 0,
		ClaimSuspended: p.anyClaimSuspended(),
		HasLeft:        p.hasLeft,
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
		} else {
			in.Applications = append(in.Applications, p.forSeeding(app))
		}
	}
	return in
}

// hasLeft reports whether an Application surely has no claim on the namespace, and is not about to get one.
func (p *planner) hasLeft(application types.UID) bool {
	if !p.seesApplications() || p.Namespace.RecordIsNewer || p.Namespace.RecordIsForeign {
		return false
	}
	return p.stored.Claim(application) == nil && !slices.ContainsFunc(p.unrecordedClaims(), func(claim record.Claim) bool { return claim.UID == application })
}

func (p *planner) forSeeding(app *appState) seed.Application {
	return seed.Application{
		UID: app.UID, Project: app.Project(), Labels: app.Labels, OnlyTemplates: p.protectionReason() != "",
		MaySecrets: app.claim.MaySeed, MayConfigMaps: app.mayConfigMaps, MayAttach: app.claim.MayAttach && !app.denial.PatchServiceAccounts,
		WhyWithheld: func(r *rule.Rule) string { return p.whyWithheld(app, r) },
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
		permission := p.Argo.Config.Permit(&deployingHere)
		for _, resource := range app.Status.Resources {
			permitted := resource.Kind == rule.KindSecret && permission.Secrets || resource.Kind == rule.KindConfigMap && permission.ConfigMaps
			if mayBeCopiedHere(resource) && permitted {
				deployed[seed.Key{Kind: resource.Kind, Name: resource.Name}] = "Application " + app.Namespace + "/" + app.Name
			}
		}
	}
	return deployed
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
