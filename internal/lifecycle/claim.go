package lifecycle

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// nextRecord updates the stored claims, adds new ones and removes those that have ended.
func (p *planner) nextRecord() *recordUpdate {
	update := &recordUpdate{Record: record.Record{Installation: p.Cluster.Installation}}
	if p.Stored != nil {
		update = (&recordUpdate{Record: *p.Stored}).clone()
	}
	if !p.SeesApplications() {
		return update
	}
	if p.Namespace.RecordIsUnsealed && p.Stored == nil {
		// It is replaced, or it would count once the admission policy is installed.
		update.UID, update.KeptBecause = p.Namespace.UID, "its record lacked Berth's seal"
	}
	for _, app := range p.Apps {
		if claim := update.Claim(app.UID); claim != nil {
			p.updateClaim(update, claim, app)
		}
	}

	claimants := p.newClaimants()
	if len(claimants) > 0 && !p.decideOwnership(update, claimants) {
		return update
	}
	for _, app := range claimants {
		p.addClaim(update, app)
	}
	if p.Stored != nil || len(claimants) > 0 {
		update.UID = p.Namespace.UID
	}
	if p.Stored == nil && len(claimants) > 0 {
		update.Restored = p.AwaitsBackup()
	}
	if p.recordLacksUID() && len(p.Stored.Claims) > 0 {
		// This Event could not be emitted with the creation, since it needs the Namespace's UID.
		update.events = append(update.events, plan.Event{
			Regarding: p.NamespaceReference(), Reason: v1alpha1.ReasonClaimed, Note: "Created for " + plan.DescribeClaimants(p.Stored.Claims),
		})
	}
	if len(claimants) > 0 {
		// New claims are stored before any claim ends, because only an Application
		// with a stored claim keeps its finalizer while the namespace is Terminating.
		return update
	}
	return p.endClaims(update)
}

// newClaimants returns the Applications that start a claim in this step.
func (p *planner) newClaimants() []*claimant.App {
	return slices.DeleteFunc(slices.Clone(p.Apps), func(app *claimant.App) bool { return !p.startsClaim(app) })
}

func (p *planner) startsClaim(app *claimant.App) bool {
	return p.IsAboutToClaim(app) && !needsFinalizer(app)
}

// updateClaim overwrites a claim, with an Event if that changes what deleting the Application will do.
func (p *planner) updateClaim(update *recordUpdate, claim *record.Claim, app *claimant.App) {
	if app.Live() && app.EndReason == "" {
		before := p.describeClaim(update, *claim)
		after := p.describeClaim(update, app.Claim)
		if after != before {
			p.addEvents(update, v1alpha1.ReasonClaimed, "New terms for "+after, app.Claim)
		}
	}
	*claim = app.Claim
}

func (p *planner) addClaim(update *recordUpdate, app *claimant.App) {
	if update.Pending != nil && app.Live() {
		p.addEvents(update, v1alpha1.ReasonDeletionCancelled, "This claim cancels the deletion of namespace "+p.Name, app.Claim)
	}
	if len(update.Claims) == 0 && app.Live() {
		update.Frozen, update.Retention.NotBefore = nil, time.Time{}
	}
	// The settings of the last claim go. What earlier ones have left behind still counts.
	update.Pending, update.Kept, update.KeptBecause, update.LeftBy, update.OutrankedExpiry = nil, nil, "", "", time.Time{}
	update.Claims = append(update.Claims, app.Claim)
	p.addEvents(update, v1alpha1.ReasonClaimed, "Claimed "+p.describeClaim(update, app.Claim), app.Claim)
}
