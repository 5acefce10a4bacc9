package view

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// departureMemory is far longer than the brake's window, so that a slow cascade still finds the burst that it was part of.
const departureMemory = time.Hour

// departures remembers the Applications that each set has lost, for the brake.
// The records tell of those that are still being torn down, but not of the rest.
type departures struct {
	mu sync.Mutex
	// bySet is keyed by NAMESPACE/NAME.
	bySet    map[string]map[types.UID]plan.SetMember
	prunedAt time.Time
}

// add keeps the first time that it is given for an Application.
func (d *departures) add(set string, application types.UID, member plan.SetMember) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.prunedAt) > time.Minute {
		d.prune()
	}
	if d.bySet == nil {
		d.bySet = map[string]map[types.UID]plan.SetMember{}
	}
	if d.bySet[set] == nil {
		d.bySet[set] = map[types.UID]plan.SetMember{}
	}
	if _, known := d.bySet[set][application]; !known {
		d.bySet[set][application] = member
	}
}

func (d *departures) prune() {
	d.prunedAt = time.Now()
	for set, members := range d.bySet {
		for application, member := range members {
			if time.Since(member.Deleted) > departureMemory {
				delete(members, application)
			}
		}
		if len(members) == 0 {
			delete(d.bySet, set)
		}
	}
}

// of also says which Applications the members are.
func (d *departures) of(set string) ([]plan.SetMember, map[types.UID]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var members []plan.SetMember
	applications := map[types.UID]bool{}
	for application, member := range d.bySet[set] {
		members, applications[application] = append(members, member), true
	}
	return members, applications
}

// recordDeparture notes a generated Application that has a claim and is deleted.
func (a *argo) recordDeparture(app *argocd.Application, gone bool) {
	owner := app.Owner()
	if owner == nil || !gone && app.DeletionTimestamp == nil {
		return
	}
	deleted := time.Now()
	if app.DeletionTimestamp != nil {
		deleted = app.DeletionTimestamp.Time
	}
	for _, ns := range a.view.namespaces.Lookup(string(app.UID)) {
		a.departures.add(app.Namespace+"/"+owner.Name, app.UID, plan.SetMember{Namespace: ns.Name, Created: app.CreationTimestamp.Time, Deleted: deleted})
	}
}

// observeSets adds the sets of the claims whose Application is no longer live.
func (a *argo) observeSets(in *plan.Input) {
	if !in.Namespace.Live() {
		return
	}
	for _, claim := range in.Namespace.Record.AllClaims() {
		app, key := a.claimant(claim), claim.ApplicationSet()
		if key == "" || app != nil && app.DeletionTimestamp == nil {
			continue
		}
		set := a.sets.Get(claim.Namespace, claim.Set.Name)
		if set == nil || set.DeletionTimestamp != nil {
			continue
		}
		if in.Sets == nil {
			in.Sets = map[string]*plan.SetState{}
		}
		if in.Sets[key] == nil {
			in.Sets[key] = &plan.SetState{Set: set}
		}
		if claim.BrakedUntil.IsZero() && in.Sets[key].Members == nil {
			in.Sets[key].Members = a.membersOf(key, in.Now)
		}
	}
}

func (a *argo) membersOf(set string, now time.Time) []plan.SetMember {
	members, departed := a.departures.of(set)
	for _, ns := range a.view.namespaces.Lookup(setTerm + set) {
		for _, claim := range ns.Record.AllClaims() {
			if claim.ApplicationSet() != set || departed[claim.UID] {
				continue
			}
			if member, known := a.memberFromRecord(ns, claim, now); known {
				members = append(members, member)
			}
		}
	}
	return members
}

// memberFromRecord describes an Application that this process has not seen deleted.
func (a *argo) memberFromRecord(ns *plan.Namespace, claim record.Claim, now time.Time) (plan.SetMember, bool) {
	member := plan.SetMember{Namespace: ns.Name}
	switch app := a.claimant(claim); {
	case app != nil:
		member.Created = app.CreationTimestamp.Time
		if app.DeletionTimestamp != nil {
			member.Deleted = app.DeletionTimestamp.Time
		}
		return member, app.Owner() != nil
	case ns.Record.Pending != nil:
		member.Deleted = ns.Record.Pending.DeletedAt
	case ns.Terminating():
		member.Deleted = ns.Deleted
	default:
		// The Application vanished unseen, and counts from when that was first noticed.
		member.Deleted = now
		a.departures.add(claim.ApplicationSet(), claim.UID, member)
	}
	return member, !member.Deleted.IsZero()
}

// namespaceTerms index a Namespace by the UIDs of its claimants, and by their sets.
func namespaceTerms(ns *plan.Namespace) []string {
	var terms []string
	for _, claim := range claimsOn(ns) {
		terms = append(terms, string(claim.UID))
	}
	for _, claim := range ns.Record.AllClaims() {
		if set := claim.ApplicationSet(); set != "" && !slices.Contains(terms, setTerm+set) {
			terms = append(terms, setTerm+set)
		}
	}
	return terms
}

const setTerm = "set/"
