package plan

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

// A generator that returns nothing looks like every pull request closing at once.
// The brake delays the deletion of namespaces that a set loses in such a burst.
const (
	brakeWindow        = 2 * time.Minute
	brakeMinNamespaces = 3
	// The ApplicationSet controller deletes one Application after another, so the
	// first of a burst looks like a single one. A namespace goes only once its set
	// has lost no Application for this long.
	brakeQuietPeriod = 3 * time.Second
)

// AppSetState is a live ApplicationSet, with the Applications that it has or recently had.
type AppSetState struct {
	AppSet  *argocd.ApplicationSet
	Members []AppSetMember
}

// AppSetMember is one Application of a set that claims a namespace, or did.
type AppSetMember struct {
	// Namespace is as Key.String gives it, since a set can span clusters.
	Namespace string
	// Deleted is zero while the Application lives.
	Created, Deleted time.Time
}

// lastDeletions has, for each namespace, when the last of the set's Applications there was deleted.
func (s *AppSetState) lastDeletions() map[string]time.Time {
	deletions := map[string]time.Time{}
	for _, member := range s.Members {
		if member.Deleted.After(deletions[member.Namespace]) {
			deletions[member.Namespace] = member.Deleted
		}
	}
	return deletions
}

// inUseSince returns the namespaces with a live Application that already existed at the given
// time. Such a namespace was not lost then: its Application had been renamed, or had returned.
func (s *AppSetState) inUseSince(at time.Time) map[string]bool {
	inUse := map[string]bool{}
	for _, member := range s.Members {
		if member.Deleted.IsZero() && !member.Created.After(at) {
			inUse[member.Namespace] = true
		}
	}
	return inUse
}

// lostInBurst reports whether the set lost a namespace in a mass deletion: within one
// brakeWindow it lost at least brakeMinNamespaces, and at least half of those that it had.
func (s *AppSetState) lostInBurst(namespace string) bool {
	deletions := s.lastDeletions()
	at := deletions[namespace]
	inUse := s.inUseSince(at)
	if at.IsZero() || inUse[namespace] {
		return false
	}
	var times []time.Time
	for name, deleted := range deletions {
		if !inUse[name] {
			times = append(times, deleted)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	for i, start := range times {
		end := start.Add(brakeWindow)
		alreadyChecked := i > 0 && start.Equal(times[i-1])
		if at.Before(start) || at.After(end) || alreadyChecked {
			continue
		}
		inWindow := sort.Search(len(times), func(j int) bool { return times[j].After(end) }) - i
		claimedAtStart := len(inUse) + len(times) - i
		if inWindow >= brakeMinNamespaces && 2*inWindow >= claimedAtStart {
			return true
		}
	}
	return false
}

// appSetOf is the live set behind a claim, or nil. An orphaned Application has none.
func (p *planner) appSetOf(claim record.Claim) *AppSetState {
	if app := p.findApp(claim.UID); app != nil && app.AppSet == nil {
		return nil
	}
	return p.AppSets[claim.ApplicationSet()]
}

// brakeDeadline returns the time until which the brake delays the deletion, or zero if it is not to be applied now.
func (p *planner) brakeDeadline(claim record.Claim, pending *record.Pending) time.Time {
	set := p.appSetOf(claim)
	app := p.findApp(claim.UID)
	appIsLive := app != nil && app.live()
	alreadyBraked := !claim.BrakedUntil.IsZero()
	if p.Policy.BrakePeriod <= 0 || alreadyBraked || set == nil || appIsLive || !set.lostInBurst(p.Key().String()) {
		return time.Time{}
	}
	if pending == nil {
		return p.deadlineAfter(p.Policy.BrakePeriod)
	}
	// The burst was detected only after this deletion had been scheduled.
	if deadline := pending.DeletedAt.Add(p.Policy.BrakePeriod); p.Now.Before(deadline) {
		return deadline
	}
	return time.Time{}
}

// applyBrake postpones the deletion for each claim that ends in a burst, and reports
// whether there was one. It does not wait for the claim's end: by then the set's
// other Applications may be back, and a restart would have lost sight of the burst.
func (p *planner) applyBrake(update *recordUpdate) (applied bool) {
	apply := func(claim *record.Claim) {
		deadline := p.brakeDeadline(*claim, update.Pending)
		if deadline.IsZero() {
			return
		}
		claim.BrakedUntil, applied = deadline, true
		if deadline.After(update.Retention.NotBefore) {
			update.Retention.NotBefore = deadline
		}
	}
	for i := range update.Claims {
		apply(&update.Claims[i])
	}
	if update.Pending != nil {
		apply(&update.Pending.Claim)
	}
	return applied
}

// burstMayFollow reports whether it is too early to rule out that a claim ends in a burst.
func (p *planner) burstMayFollow(claim record.Claim) bool {
	set, lostAt := p.appSetOf(claim), p.lostAt(claim)
	if p.Policy.BrakePeriod == 0 || lostAt.IsZero() || !claim.BrakedUntil.IsZero() {
		return false
	}
	var latest time.Time
	namespaces := map[string]bool{}
	for _, member := range set.Members {
		namespaces[member.Namespace] = true
		if member.Deleted.After(latest) {
			latest = member.Deleted
		}
	}
	if len(namespaces) < brakeMinNamespaces {
		return false
	}
	return !p.deadlinePassed(latest.Add(brakeQuietPeriod)) && !p.deadlinePassed(lostAt.Add(brakeWindow))
}

// lostAt is when the claim's set lost the namespace, or zero.
func (p *planner) lostAt(claim record.Claim) time.Time {
	if set := p.appSetOf(claim); set != nil {
		return set.lastDeletions()[p.Key().String()].Truncate(time.Second).UTC()
	}
	return time.Time{}
}

// warnOfBrake gives every namespace of a set the same Warning, so that deduplication leaves one Event.
func (p *planner) warnOfBrake() {
	for _, claim := range p.stored.AllClaims() {
		state := p.AppSets[claim.ApplicationSet()]
		if state == nil || p.deadlinePassed(claim.BrakedUntil) {
			continue
		}
		set := corev1.ObjectReference{
			APIVersion: argocd.GroupVersion.String(), Kind: application.ApplicationSetKind,
			Namespace: state.AppSet.Namespace, Name: state.AppSet.Name, UID: state.AppSet.UID,
		}
		p.warn(set, v1alpha1.ReasonMassDeletion, fmt.Sprintf(
			"The set lost its Applications in at least half of its namespaces within %.0f minutes, as when its generator returns nothing. "+
				"Their deletion waits for --brake-period, and an Application that returns cancels it. "+
				"Check the generator; berth status lists the namespaces", brakeWindow.Minutes()))
	}
}
