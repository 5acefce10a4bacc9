package plan

import (
	"cmp"
	"reflect"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// storeLastTerms has the hub store what an Application asks for, while the record on its cluster is out of reach. It does
// so once the Application is deleted, has moved or is about to lose its finalizer, and reports whether that write must come first.
func (p *planner) storeLastTerms(app *appState) (isPending bool) {
	mayHaveClaim := p.Outage().Kind != NeverServed && (app.hasFinalizer() || app.storedClaim != nil)
	hasMoved := app.OnOtherCluster || app.Spec.Destination.Namespace != p.Name
	stored, isStored := p.LastTerms[app.UID]
	anotherPlanStores := app.ClaimsElsewhere && app.storedClaim == nil
	if !mayHaveClaim || anotherPlanStores || app.live() && !hasMoved && !isStored && p.Outage().Kind != Unregistered {
		return false
	}

	own := readAppSettings(&app.ObjectMeta)
	set, _ := inheritFromAppSet(app.Application, app.storedClaim)
	if setIsLost := app.Owner() != nil && app.AppSet == nil && app.DeletedAppSet == nil; setIsLost && app.storedClaim == nil {
		// What was known of the set is in the record, or has been stored here before.
		if isStored {
			return false
		}
		set = &record.AppSet{Managed: true}
	}
	claim := p.desiredClaim(app, own, set)
	terms := record.LastTerms{Settings: claim.Settings, InvalidKey: claim.FirstInvalidKey(), StayReason: cmp.Or(stored.StayReason, stayReasonOf(claim))}
	if !app.OnOtherCluster && isManaged(own, set, &claim) {
		terms.Destination = app.Spec.Destination.Namespace
	}
	if isStored && reflect.DeepEqual(stored, terms) {
		return false
	}
	p.addAction(Action{
		Verb: StoreLastTerms, Object: app.reference(), Application: app.Application.Application, LastTerms: &terms,
		Reason: "its cluster cannot be reached, and what it asks for must outlast it",
	})
	return true
}

// withLastTerms adds to the claim of a deleted Application what it asked for while its cluster was out of reach.
// Of the two, the more cautious setting counts.
func (p *planner) withLastTerms(ended endedClaim) endedClaim {
	terms, isStored := p.LastTerms[ended.claim.UID]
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
