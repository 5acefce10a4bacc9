package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// endCause is why a claim ends.
type endCause int

const (
	// argoRemoved means that Argo CD was removed or reinstalled.
	argoRemoved endCause = iota
	// withdrawn means that the Application opted out, changed its destination or lost its project's permission.
	withdrawn
	// deleted means that the Application has a deletion timestamp, and Argo CD has finished with it.
	deleted
	// vanished means that the Application went without waiting for Berth's finalizer.
	vanished
)

// endedClaim is a claim that is due to be removed from the record.
type endedClaim struct {
	claim record.Claim
	cause endCause
	// app is nil if nothing is known of the Application but its claim.
	app *claimant.App
	// withdrawal says why a claim is withdrawn.
	withdrawal string
	// stayReason is that of the Application's LastTerms.
	stayReason string
}

func (e endedClaim) isAlive() bool { return e.app != nil && e.app.Live() }

// application is nil if app is.
func (e endedClaim) application() *argocd.Application {
	if e.app == nil {
		return nil
	}
	return e.app.Application.Application
}

// endClaims removes the claims that have ended, and reconsiders a deletion that is pending or whose keep has ended.
// It does so only with a matching Confirmation. Without one, it asks for one and changes nothing.
func (p *planner) endClaims(current *recordUpdate) *recordUpdate {
	// An Application that is about to claim cancels a deletion.
	if len(current.Claims) == 0 && len(p.UnrecordedClaims()) > 0 {
		return current
	}
	next := current.clone()
	if keepHasEnded := p.followRequests(next); !keepHasEnded {
		current = next.clone()
	}
	endedClaims := p.endedClaims(next)
	if len(endedClaims) == 0 && next.Pending == nil {
		return current
	}

	// A dry run, as if the namespace were empty, shows whether there is anything to confirm.
	dryRun := next.clone()
	p.applyEndedClaims(dryRun, endedClaims, nil)
	if dryRun.deleteReason == "" && dryRun.Equal(&current.Record) {
		return current
	}
	query := p.queryFor(next, dryRun, endedClaims)
	key := confirmationKey(next, endedClaims, query)
	if p.in.Confirmation != nil && p.in.Confirmation.Key == key {
		p.applyEndedClaims(next, endedClaims, p.in.Confirmation.Contents)
		return next
	}
	p.plan.DeletionLikely = dryRun.deleteReason != "" && !p.in.TeardownError.Deletion
	p.plan.ConfirmationKey, p.plan.Query = key, query
	return current
}

// endedClaims returns the claims that have ended, the most cautious one last.
func (p *planner) endedClaims(update *recordUpdate) []endedClaim {
	var endedClaims []endedClaim
	for _, claim := range update.Claims {
		if p.HasEnded(claim) {
			endedClaims = append(endedClaims, p.withCause(claim))
		}
	}
	slices.SortFunc(endedClaims, func(a, b endedClaim) int {
		return cmp.Or(cmp.Compare(caution(a.claim), caution(b.claim)), cmp.Compare(a.claim.UID, b.claim.UID))
	})
	return endedClaims
}

// withCause says why a claim has ended.
func (p *planner) withCause(claim record.Claim) endedClaim {
	app := p.FindApp(claim.UID)
	ended := p.withLastTerms(endedClaim{claim: claim, app: app})
	switch {
	case !p.SameArgoInstall(claim):
		ended.cause = argoRemoved
	case app != nil && app.EndReason != "":
		ended.cause, ended.withdrawal = withdrawn, app.EndReason
	case ended.withdrawal != "":
		ended.cause = withdrawn
	case app == nil || app.Gone:
		ended.cause = vanished
	default:
		ended.cause = deleted
	}
	return ended
}

// caution ranks claims that end together: the higher it is, the less the claim would
// delete. The settings of the most cautious one decide the teardown.
func caution(claim record.Claim) int {
	switch {
	case !claim.MayDelete:
		return 2
	case !isForced(claim):
		return 1
	}
	return 0
}

// applyEndedClaims removes ended claims from the record, and decides the teardown if one is due.
func (p *planner) applyEndedClaims(update *recordUpdate, endedClaims []endedClaim, contents Contents) {
	if update.Pending != nil {
		p.tearDown(update, *update.Pending, contents, update.Pending.Claim)
		return
	}
	var deletedClaims []endedClaim
	for _, ended := range endedClaims {
		if ended.app != nil && ended.app.Deleting() {
			update.Ended = append(update.Ended, ended.claim.UID)
		}
		switch ended.cause {
		case argoRemoved:
			p.endOrphanedClaim(update, ended.claim)
		case withdrawn:
			p.endWithdrawnClaim(update, ended, contents)
		case deleted, vanished:
			deletedClaims = append(deletedClaims, ended)
		}
	}
	if len(deletedClaims) > 0 {
		p.endDeletedClaims(update, deletedClaims, contents)
	}
}

// endOrphanedClaim removes a claim whose Argo CD was removed.
func (p *planner) endOrphanedClaim(update *recordUpdate, claim record.Claim) {
	update.removeClaim(claim)
	if len(update.Claims) == 0 {
		p.tearDown(update, record.Pending{Claim: claim, SetTerms: claim.SetTerms()}, nil, claim)
		return
	}
	// Nothing says what this Application has left, so the remaining claims must not delete it.
	update.Owned = false
	p.freezeCopies(update)
	p.addEvents(update, v1alpha1.ReasonNamespaceKept, argoRemovedVerdict.Sentence("Namespace "+p.Name), claim)
	update.outcomes = append(update.outcomes, Kept)
}

// endWithdrawnClaim removes a claim without a teardown.
func (p *planner) endWithdrawnClaim(update *recordUpdate, ended endedClaim, contents Contents) {
	update.removeClaim(ended.claim)
	switch {
	case len(update.Claims) == 0:
		p.noteKept(update, ended.claim, fmt.Sprintf("Application %s gave up its claim: %s", ended.claim.Application(), ended.withdrawal))
	case !ended.isAlive():
		// A live Application that still targets the namespace blocks its deletion by itself.
		// A deleted one cannot, so its settings are stored for the remaining claims' teardown.
		rememberRequests(&update.Retention, ended.claim)
		if _, needsCopies := p.rememberLeftovers(&update.Retention, ended, contents); needsCopies {
			p.freezeCopies(update)
		}
	}
	note := fmt.Sprintf("Namespace %s is kept and the claim is forgotten: %s", p.Name, ended.withdrawal)
	p.addEvents(update, v1alpha1.ReasonClaimEnded, note, ended.claim)
	update.outcomes = append(update.outcomes, Kept)
}

// endDeletedClaims removes the claims of deleted Applications and stores their settings. If no
// other claim remains, it decides the teardown. All of these Applications get the same Events.
func (p *planner) endDeletedClaims(update *recordUpdate, deletedClaims []endedClaim, contents Contents) {
	var claims []record.Claim
	var needsCopies, anyVanished bool
	for _, ended := range deletedClaims {
		update.removeClaim(ended.claim)
		claim, leftWorkloads := p.rememberLeftovers(&update.Retention, ended, contents)
		claims = append(claims, claim)
		needsCopies = needsCopies || leftWorkloads
		anyVanished = anyVanished || ended.cause == vanished
	}
	remaining := slices.Concat(update.Claims, p.UnrecordedClaims())
	last := claims[len(claims)-1]
	for _, claim := range claims {
		// What the very last claim asks for stays in that claim, where a person can still change it.
		if claim.UID != last.UID || len(remaining) > 0 {
			rememberRequests(&update.Retention, claim)
		}
	}
	if len(remaining) > 0 {
		if needsCopies {
			p.freezeCopies(update)
		}
		p.addEvents(update, v1alpha1.ReasonClaimEnded, fmt.Sprintf("Namespace %s stays for %s", p.Name, plan.DescribeClaimants(remaining)), claims...)
		update.outcomes = append(update.outcomes, slices.Repeat([]Outcome{Shared}, len(claims))...)
		return
	}

	if anyVanished {
		p.postpone(&update.Retention, p.Policy.Settle)
	}
	deletion := record.Pending{Claim: last, SetTerms: last.SetTerms(), Vanished: anyVanished}
	if set := p.liveSetOf(last); set != nil && p.FindApp(last.UID) != nil {
		deletion.SetTerms, _ = claimant.ReadSetTerms(set)
	}
	// The set may have changed while nothing was left of the Application but its claim.
	p.followSet(&deletion, &update.Retention)
	p.tearDown(update, deletion, contents, claims...)
}
