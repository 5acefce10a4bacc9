package view

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/view/destination"
)

// departureMemory is far longer than the brake's window, so that a slow cascade still finds the burst that it was part of.
const departureMemory = time.Hour

// departures remembers the Applications that each set has lost, for the brake.
// The records tell of those that are still being torn down, but not of the rest.
type departures struct {
	mu sync.Mutex
	// bySet is keyed by NAMESPACE/NAME.
	bySet    map[string]map[types.UID]plan.AppSetMember
	prunedAt time.Time
}

// add keeps the first time that it is given for an Application.
func (d *departures) add(set string, application types.UID, member plan.AppSetMember) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.prunedAt) > time.Minute {
		d.prune()
	}
	if d.bySet == nil {
		d.bySet = map[string]map[types.UID]plan.AppSetMember{}
	}
	if d.bySet[set] == nil {
		d.bySet[set] = map[types.UID]plan.AppSetMember{}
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
func (d *departures) of(set string) ([]plan.AppSetMember, map[types.UID]bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var members []plan.AppSetMember
	applications := map[types.UID]bool{}
	for application, member := range d.bySet[set] {
		members, applications[application] = append(members, member), true
	}
	return members, applications
}

// recordDeparture notes a generated Application that has a claim and is deleted.
func (v *View) recordDeparture(app *argocd.Application, gone bool) {
	owner := app.Owner()
	if owner == nil || !gone && app.DeletionTimestamp == nil {
		return
	}
	deleted := time.Now()
	if app.DeletionTimestamp != nil {
		deleted = app.DeletionTimestamp.Time
	}
	for key := range v.claimedBy(app.UID) {
		v.departures.add(app.Namespace+"/"+owner.Name, app.UID, plan.AppSetMember{Namespace: key.String(), Created: app.CreationTimestamp.Time, Deleted: deleted})
	}
}

// addAppSets adds the sets of the claims whose Application is no longer live.
func (v *View) addAppSets(in *plan.Input) {
	if !in.Namespace.Live() {
		return
	}
	for _, claim := range in.Namespace.Record.AllClaims() {
		app, key := v.Hub.ArgoCD.Claimant(claim), claim.ApplicationSet()
		if key == "" || app != nil && app.DeletionTimestamp == nil {
			continue
		}
		set := v.Hub.ArgoCD.AppSet(claim.Namespace, claim.AppSet.Name)
		if set == nil || set.DeletionTimestamp != nil {
			continue
		}
		if in.AppSets == nil {
			in.AppSets = map[string]*plan.AppSetState{}
		}
		if in.AppSets[key] == nil {
			in.AppSets[key] = &plan.AppSetState{AppSet: set}
		}
		if claim.BrakedUntil.IsZero() && in.AppSets[key].Members == nil {
			in.AppSets[key].Members = v.membersOf(set, in.Now)
		}
	}
}

func (v *View) membersOf(appSet *argocd.ApplicationSet, now time.Time) []plan.AppSetMember {
	set := appSet.Namespace + "/" + appSet.Name
	members, departed := v.departures.of(set)
	for key, ns := range v.selectNamespaces(v.clusters(), func(n *destination.Namespaces) []*plan.Namespace { return n.OfAppSet(set) }) {
		for _, claim := range ns.Record.AllClaims() {
			if claim.ApplicationSet() != set || departed[claim.UID] {
				continue
			}
			if member, known := v.memberFromRecord(key, ns, claim, now); known {
				members = append(members, member)
			}
		}
	}
	// A cluster that has not been read has no records to count by.
	for _, app := range v.Hub.ArgoCD.GeneratedBy(appSet) {
		if key := v.DestinationKey(app); v.mayHoldUnseenClaim(key, app) && !departed[app.UID] {
			member := plan.AppSetMember{Namespace: key.String(), Created: app.CreationTimestamp.Time}
			if app.DeletionTimestamp != nil {
				member.Deleted = app.DeletionTimestamp.Time
			}
			members = append(members, member)
		}
	}
	return members
}

func (v *View) mayHoldUnseenClaim(key plan.Key, app *argocd.Application) bool {
	return v.lastSeen(key.Cluster) == nil && slices.ContainsFunc(app.Finalizers, plan.IsFinalizer)
}

// memberFromRecord describes an Application that this process has not seen deleted.
func (v *View) memberFromRecord(key plan.Key, ns *plan.Namespace, claim record.Claim, now time.Time) (plan.AppSetMember, bool) {
	member := plan.AppSetMember{Namespace: key.String()}
	switch app := v.Hub.ArgoCD.Claimant(claim); {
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
		v.departures.add(claim.ApplicationSet(), claim.UID, member)
	}
	return member, !member.Deleted.IsZero()
}
