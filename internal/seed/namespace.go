package seed

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// newPlanner is for a live namespace.
func newPlanner(evaluation *claimant.Evaluation, in *Input) *planner {
	p := &planner{Evaluation: evaluation, in: in}
	p.keysOfApplications = p.readKeysOfApplications()
	p.whyNoTemplates = p.whyShieldedFromTemplates()
	// A vanished Application may yet return, so its copies stay until the deletion.
	mayReturn := p.Stored != nil && p.Stored.Pending != nil && p.Stored.Pending.Vanished && p.Stored.Pending.BlockedUntil.IsZero()
	// Before a claim is recorded, the copies may be all that shows an earlier record, and so that the namespace is not Berth's.
	p.claimsInDoubt = mayReturn || p.Namespace.RecordError != "" || slices.ContainsFunc(p.Apps, p.IsAboutToClaim)
	for _, claim := range p.Namespace.Claims() {
		// A teardown can use the permissions in the record if the AppProject is missing. Seeding
		// cannot: a rule may select by project, and spec.project may have been changed since.
		if app := p.FindApp(claim.UID); p.HasEnded(claim) || !app.Permitted {
			p.claimsInDoubt = true
		} else {
			p.seededFor = append(p.seededFor, app)
		}
	}
	return p
}

// hasLeft reports whether an Application surely has no claim on the namespace, and is not about to get one.
func (p *planner) hasLeft(application types.UID) bool {
	if !p.SeesApplications() || p.Namespace.RecordIsNewer || p.Namespace.RecordIsForeign {
		return false
	}
	return p.Stored.Claim(application) == nil && !slices.ContainsFunc(p.UnrecordedClaims(), func(claim record.Claim) bool { return claim.UID == application })
}

// deployedByApplications has the Secrets and ConfigMaps that an Application deploys into the namespace, each
// with that Application. Whoever writes an Application can write its status too, so
// that counts only where the AppProject permits the kind.
func (p *planner) deployedByApplications() map[Key]string {
	mayBeCopiedHere := func(r argocd.Resource) bool { return r.MayBeCopied() && r.Namespace == p.Name }
	deployed := map[Key]string{}
	for _, app := range p.OtherUsers() {
		if !slices.ContainsFunc(app.Status.Resources, mayBeCopiedHere) {
			continue
		}
		deployingHere := *app
		deployingHere.Spec.Destination.Namespace = p.Name
		permission := p.Argo.Config.Permit(&deployingHere)
		for _, resource := range app.Status.Resources {
			permitted := resource.Kind == rule.KindSecret && permission.Secrets || resource.Kind == rule.KindConfigMap && permission.ConfigMaps
			if mayBeCopiedHere(resource) && permitted {
				deployed[Key{Kind: resource.Kind, Name: resource.Name}] = "Application " + app.Namespace + "/" + app.Name
			}
		}
	}
	return deployed
}

// readKeysOfApplications finds the labels and annotations that the claiming Applications have written on the Namespace, by
// managedNamespaceMetadata or in a manifest. They lift no template, or a preview could shed its own quota.
func (p *planner) readKeysOfApplications() (keys []string) {
	for _, claim := range p.Namespace.Claims() {
		keys = slices.Concat(keys, claim.CreatedWith.Labels, claim.CreatedWith.Annotations)
		app := p.FindApp(claim.UID)
		if app == nil || !claim.MayDelete || app.NamespaceByFlag {
			continue
		}
		wanted := app.Spec.SyncPolicy.ManagedNamespaceMetadata
		keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(wanted.Labels)), maps.Keys(wanted.Annotations))
		// On another team's Namespace, it may be an administrator's Application that has written these.
		if p.Namespace.Owned() {
			keys = append(keys, p.Namespace.KeysByArgoCD...)
		}
	}
	return keys
}

// whyShieldedFromTemplates says what keeps every template out of the namespace, or is empty.
func (p *planner) whyShieldedFromTemplates() string {
	if p.Policy.Protected.Match(p.Name) {
		return "the namespace is protected"
	}
	for _, key := range p.Namespace.ShieldKeys {
		if !slices.Contains(p.keysOfApplications, key) {
			return "the namespace is marked " + key
		}
	}
	return ""
}

// isFrozen reports whether a copy stays as it is, for workloads that outlived their Application.
func (p *planner) isFrozen(key Key) bool {
	return p.Stored != nil && key.Group == "" && slices.Contains(p.Stored.Frozen, FrozenName(key))
}

// FrozenName is how the record names a copy: a Secret by its name, and a ConfigMap as ConfigMap/NAME.
func FrozenName(key Key) string {
	return strings.TrimPrefix(key.Kind+"/"+key.Name, rule.KindSecret+"/")
}
