package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// recordUpdate is the record as it should become, with the Events and outcomes to report once it is written.
type recordUpdate struct {
	record.Record
	events   []plan.Event
	outcomes []Outcome
	// deleteReason is set if the namespace is to be deleted now. The record is then not written.
	deleteReason string
}

func (u *recordUpdate) clone() *recordUpdate {
	clone := *u
	clone.Claims = slices.Clone(u.Claims)
	clone.Ended = slices.Clone(u.Ended)
	clone.events = slices.Clone(u.events)
	if u.Pending != nil {
		clone.Pending = new(*u.Pending)
	}
	if u.Kept != nil {
		clone.Kept = new(*u.Kept)
	}
	return &clone
}

func (u *recordUpdate) removeClaim(claim record.Claim) {
	u.Claims = slices.DeleteFunc(u.Claims, func(c record.Claim) bool { return c.UID == claim.UID })
	if len(u.Claims) == 0 {
		u.Inspection = record.Inspection{}
	}
}

// addEvents adds an Event on each claim's Application, and one on the Namespace.
func (p *planner) addEvents(update *recordUpdate, reason, note string, claims ...record.Claim) {
	update.events = append(update.events, p.EventsFor(reason, note, claims...)...)
}

// addWarningEvents is addEvents for a Warning. Unlike Plan.Warnings, it is emitted once, when the record is written.
func (p *planner) addWarningEvents(update *recordUpdate, reason, note string, claims ...record.Claim) {
	firstNew := len(update.events)
	p.addEvents(update, reason, note, claims...)
	for i := firstNew; i < len(update.events); i++ {
		update.events[i].Warning = true
	}
}

// writeRecord plans a write of the record if one is needed, and reports whether it did.
func (p *planner) writeRecord(update *recordUpdate) (written bool) {
	if update.UID == "" {
		// The namespace has no record, and nothing claims it.
		return false
	}
	var requests argocd.NamespaceMetadata
	if p.Namespace.RecordLost {
		requests = p.Namespace.Requests
	}
	unchanged := update.Equal(p.Stored) && !p.Namespace.RecordIsIncomplete
	if unchanged && p.Namespace.RecordLost {
		p.addAction(Action{
			Write:  plan.Write{Verb: RestoreRecord, Object: p.NamespaceReference(), Reason: "the record was removed from the Namespace"},
			Record: &update.Record, Status: p.status(update), Metadata: requests,
		})
		return true
	}
	hasClaimedLabel := p.Namespace.Labels[v1alpha1.LabelClaimed] == "true"
	if unchanged && hasClaimedLabel == update.Active() {
		return false
	}
	// Pruning this list is not worth a write of its own.
	update.Ended = slices.DeleteFunc(update.Ended, func(uid types.UID) bool {
		app := p.FindApp(uid)
		return p.SeesApplications() && (app == nil || app.Gone)
	})
	p.addAction(Action{
		Write:  plan.Write{Verb: plan.WriteRecord, Object: p.NamespaceReference(), Reason: p.writeReason(update), Events: update.events},
		Record: &update.Record, Status: p.status(update), Metadata: requests, Outcomes: update.outcomes,
	})
	return true
}

func (p *planner) writeReason(update *recordUpdate) string {
	if p.recordLacksUID() {
		return "the record gets the new Namespace's UID"
	}
	var notes []string
	for _, event := range update.events {
		if event.Regarding.Kind == p.NamespaceReference().Kind {
			notes = append(notes, event.Note)
		}
	}
	return cmp.Or(strings.Join(notes, ". "), "the record is out of date")
}

// recordLacksUID reports whether the stored record is still the one that Berth created the Namespace with.
func (p *planner) recordLacksUID() bool { return p.Stored != nil && p.Stored.UID == "" }
