package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// recordUpdate is the record as it should become, with what is to be told of the change.
type recordUpdate struct {
	record.Record
	events  []Event
	outcomes []Outcome
	// deleteReason is why the namespace is to be deleted now, or empty.
	deleteReason string
}

func (update *recordUpdate) clone() *recordUpdate {
	c := *update
	c.Claims, c.Ended, c.events = slices.Clone(update.Claims), slices.Clone(update.Ended), slices.Clone(update.events)
	if update.Pending != nil {
		c.Pending = new(*update.Pending)
	}
	return &c
}

// addEvents addresses Applications and the namespace alike.
func (p *planner) addEvents(update *recordUpdate, reason, note string, claims ...record.Claim) {
	for _, claim := range claims {
		update.events = append(update.events, Event{Regarding: claimantReference(claim), Reason: reason, Note: note})
	}
	update.events = append(update.events, Event{Regarding: p.NamespaceReference(), Reason: reason, Note: describeClaimants(claims) + ": " + note})
}

// addWarningEvents is tell for a Warning that is sent once, with the write of the record.
func (p *planner) addWarningEvents(update *recordUpdate, reason, note string, claims ...record.Claim) {
	told := len(update.events)
	p.addEvents(update, reason, note, claims...)
	for i := told; i < len(update.events); i++ {
		update.events[i].Warning = true
	}
}

// startsClaim reports whether an Application starts a claim now. One that was deleted
// before its claim was recorded still does, but not on a namespace made since.
func (p *planner) startsClaim(app *appState) bool {
	if !app.eligible || app.storedClaim != nil || app.needsFinalizer() {
		return false
	}
	return app.live() || p.Namespace != nil && !p.teardownDone(app) && !p.Namespace.Created.After(app.DeletionTimestamp.Time)
}

func (p *planner) newClaimants() []*appState {
	return slices.DeleteFunc(slices.Clone(p.apps), func(app *appState) bool { return !p.startsClaim(app) })
}

// nextRecord brings the claims up to date, starts new ones and ends those that are over.
func (p *planner) nextRecord() *recordUpdate {
	update := &recordUpdate{Record: record.Record{Version: record.Version}}
	if p.stored != nil {
		update = (&recordUpdate{Record: *p.stored}).clone()
	}
	if !p.seesApplications() {
		return update
	}
	for _, app := range p.apps {
		if claim := update.Claim(app.UID); claim != nil {
			p.updateClaim(update, claim, app)
		}
	}
	claimants := p.newClaimants()
	if p.stored == nil && p.Namespace.RecordError == "" && len(claimants) > 0 {
		update.Owned = p.firstOwnership(update, claimants)
	}
	for _, app := range claimants {
		p.addClaim(update, app)
	}
	if p.stored != nil || len(claimants) > 0 {
		update.UID = p.Namespace.UID
	}
	if p.stored != nil && p.stored.UID == "" && len(p.stored.Claims) > 0 {
		// The Namespace had no UID for an Event to name until now.
		update.events = append(update.events, Event{Regarding: p.NamespaceReference(), Reason: v1alpha1.ReasonClaimed, Note: "Created for " + describeClaimants(p.stored.Claims)})
	}
	if len(claimants) > 0 {
		// Only a stored claim makes its Application wait for a Terminating namespace.
		return update
	}
	return p.endClaims(update)
}

func (p *planner) updateClaim(update *recordUpdate, claim *record.Claim, app *appState) {
	if app.live() && app.endReason == "" {
		if prospect := p.describeOnDelete(update, app.claim); prospect != p.describeOnDelete(update, *claim) {
			p.addEvents(update, v1alpha1.ReasonClaimed, "New terms for "+prospect, app.claim)
		}
	}
	*claim = app.claim
}

func (p *planner) addClaim(update *recordUpdate, app *appState) {
	if update.Pending != nil && app.live() {
		p.addEvents(update, v1alpha1.ReasonDeletionCancelled, "This claim cancels the deletion of namespace "+p.Name, app.claim)
		// The old settings go, but objects that were left behind may still ask to be kept.
		update.Retention = record.Retention{Unlisted: update.Retention.Unlisted || len(update.Retention.Objects) > 0}
	}
	if len(update.Claims) == 0 && app.live() {
		update.Frozen = nil
	}
	update.Pending = nil
	update.Claims = append(update.Claims, app.claim)
	p.addEvents(update, v1alpha1.ReasonClaimed, "Claimed "+p.describeOnDelete(update, app.claim), app.claim)
}

// writeRecord reports whether the record has to change. One that was only lost is put back as it was.
func (p *planner) writeRecord(update *recordUpdate) (written bool) {
	if update.UID == "" {
		return false
	}
	if update.Equal(p.stored) && p.Namespace.RecordLost {
		p.addAction(Action{Verb: RestoreRecord, Object: p.NamespaceReference(), Record: &update.Record, Reason: "the record was removed from the Namespace"})
		return true
	}
	labelled := p.Namespace.Labels[v1alpha1.LabelClaimed] == "true"
	if update.Equal(p.stored) && labelled == update.Active() {
		return false
	}
	// Pruned only when there is a write anyway.
	update.Ended = slices.DeleteFunc(update.Ended, func(uid types.UID) bool {
		app := p.findApp(uid)
		return p.seesApplications() && (app == nil || app.Gone)
	})
	var notes []string
	for _, notice := range update.events {
		if notice.Regarding.Kind == p.NamespaceReference().Kind {
			notes = append(notes, notice.Note)
		}
	}
	if p.stored != nil && p.stored.UID == "" {
		notes = []string{"the record gets the new Namespace's UID"}
	}
	p.addAction(Action{
		Verb: WriteRecord, Object: p.NamespaceReference(), Record: &update.Record, Events: update.events, Outcomes: update.outcomes,
		Reason: cmp.Or(strings.Join(notes, ". "), "the record is out of date"),
	})
	return true
}

func describeClaimants(claims []record.Claim) string {
	if len(claims) == 1 {
		return "Application " + claims[0].Application()
	}
	return fmt.Sprintf("Application %s and %d more", claims[0].Application(), len(claims)-1)
}
