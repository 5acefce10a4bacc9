package lifecycle

import (
	"cmp"
	"reflect"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// storeLastTerms has the hub store what an Application asks for, while the record on its cluster is out of reach. It does
// so once the Application is deleted, has moved or is about to lose its finalizer, and reports whether that write must come first.
func (p *planner) storeLastTerms(app *claimant.App) (isPending bool) {
	mayHaveClaim := p.Cluster.Outage.Kind != plan.NeverServed && (app.HasFinalizer() || app.StoredClaim != nil)
	hasMoved := app.OnOtherCluster || app.Spec.Destination.Namespace != p.Name
	stored, isStored := p.in.LastTerms[app.UID]
	anotherPlanStores := app.ClaimsElsewhere && app.StoredClaim == nil
	if !mayHaveClaim || anotherPlanStores || app.Live() && !hasMoved && !isStored && p.Cluster.Outage.Kind != plan.Unregistered {
		return false
	}

	// What was known of a set that is gone is in the record, or has been stored here before.
	isSetLost := app.Owner() != nil && app.AppSet == nil && app.DeletedAppSet == nil && app.StoredClaim == nil
	if isSetLost && isStored {
		return false
	}
	claim, isManaged := p.ClaimDuringOutage(app, isSetLost)
	terms := record.LastTerms{Settings: claim.Settings, InvalidKey: claim.FirstInvalidKey(), StayReason: cmp.Or(stored.StayReason, stayReasonOf(claim))}
	if !app.OnOtherCluster && isManaged {
		terms.Destination = app.Spec.Destination.Namespace
	}
	if isStored && reflect.DeepEqual(stored, terms) {
		return false
	}
	p.addAction(Action{
		Write: plan.Write{
			Verb: StoreLastTerms, Object: app.Reference(),
			Reason: "its cluster cannot be reached, and what it asks for must outlast it",
		},
		Application: app.Application.Application, LastTerms: &terms,
	})
	return true
}

// withLastTerms adds to the claim of a deleted Application what it asked for while its cluster was out of reach.
// Of the two, the more cautious setting counts.
func (p *planner) withLastTerms(ended endedClaim) endedClaim {
	terms, isStored := p.in.LastTerms[ended.claim.UID]
	if !isStored || ended.isAlive() {
		return ended
	}
	if terms.Destination != p.Name {
		ended.withdrawal = "it opted out or moved while its cluster could not be reached"
	}
	settings := &ended.claim.Settings
	if terms.Settings.OnDelete == v1alpha1.OnDeleteKeep || isForced(ended.claim) {
		settings.OnDelete = terms.Settings.OnDelete
	}
	if grace := terms.Settings.GraceSeconds; grace != nil && *grace > int64(p.gracePeriodOf(ended.claim).Seconds()) {
		settings.GraceSeconds = grace
	}
	if ended.claim.FirstInvalidKey() == "" {
		ended.claim.InvalidKey = terms.InvalidKey
	}
	ended.stayReason = terms.StayReason
	return ended
}
