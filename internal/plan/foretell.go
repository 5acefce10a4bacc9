package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/record"
)

// inspectionDelay lets the controllers of what a sync has deployed make their own objects, such as a StatefulSet's volumes.
const inspectionDelay = 3 * time.Second

// foretell is the verdict once the Applications of some claims have been deleted. It stays the same as time passes, so it can be stored.
func (p *planner) foretell(r *record.Record, claims []record.Claim) Verdict {
	claims = slices.SortedStableFunc(slices.Values(claims), func(a, b record.Claim) int { return cmp.Compare(caution(a), caution(b)) })
	inspection := cmp.Or(r.Inspection, &record.Inspection{})
	after := *r
	var wait time.Duration
	var waitCause string
	for _, claim := range claims {
		rememberRequests(&after.Retention, claim)
		if grace := p.gracePeriodOf(claim); grace > wait {
			wait, waitCause = grace, graceCause
		}
		if brake := p.brakePeriodOf(claim, inspection.HasVolume); brake > wait {
			wait, waitCause = brake, brakeCause
		}
	}

	// The settings of whichever Application goes last will apply.
	boldest, mostCautious := &claims[0], &claims[len(claims)-1]
	verdict := p.judge(&after, ending{claim: boldest, keeper: inspection.Keeper})
	verdict.When = describeClaimants(claims) + " is deleted"
	if len(claims) > 1 {
		verdict.When = describeClaimants(claims) + " have all been deleted"
	}
	if verdict.Outcome == Kept {
		return verdict
	}
	verdict.After, verdict.Cause, verdict.At = wait, waitCause, time.Time{}
	if p.Namespace != nil {
		verdict.At = p.Namespace.KeepUntil
	}
	switch {
	case p.judge(&after, ending{claim: mostCautious, keeper: inspection.Keeper}).Outcome == Kept:
		verdict.Unless = "Application " + mostCautious.Application() + " goes last, or the namespace is still in use"
	case isForced(*mostCautious):
		verdict.Unless = "it is still in use"
	default:
		verdict.Unless = "it is still in use or an object in it is marked to be kept"
	}
	return verdict
}

// describeClaim is the text of a Claimed Event, after its first words.
func (p *planner) describeClaim(update *recordUpdate, claim record.Claim) string {
	verdict := p.foretell(&update.Record, []record.Claim{claim})
	text := "namespace " + p.Name + ". " + verdict.Sentence("It")
	switch {
	case verdict.Outcome == Kept:
	case isForced(claim):
		text += ". With force it is deleted all the same if objects are marked to be kept, workloads and volumes included"
	case !claim.Cascade:
		text += ". With no volume in it, that also holds for a non-cascading delete, which cannot be told from any other without Argo CD's resources finalizer"
	}
	return text
}

// inspectAfterSync looks at what a sync has deployed, and notes in the record whether any of it will keep the namespace.
func (p *planner) inspectAfterSync(update *recordUpdate) {
	apps := p.claimants(update)
	next := record.Inspection{Cascade: true}
	var cascading []*argocd.Application
	for _, app := range apps {
		if !app.live() || app.storedClaim == nil {
			return
		}
		next.SyncEndedAt = later(next.SyncEndedAt, app.SyncEndedAt())
		if argocd.Cascades(app.Finalizers) {
			cascading = append(cascading, app.Application.Application)
		} else {
			next.Cascade = false
		}
	}
	last := cmp.Or(update.Inspection, &record.Inspection{})
	isCurrent := next.SyncEndedAt.Equal(last.SyncEndedAt) && next.Cascade == last.Cascade
	if next.SyncEndedAt.IsZero() || isCurrent || !p.owns(update) {
		return
	}
	if dueAt := next.SyncEndedAt.Add(inspectionDelay); p.Now.Before(dueAt) {
		p.revisitAt(dueAt)
		return
	}
	if !p.takeTurn(TurnToInspect) {
		return
	}
	contents, isRead := p.inspect(ContentsQuery{EveryKind: true, SkipUnreadable: true})
	if !isRead {
		return
	}
	contents = p.afterCascade(contents, cascading)
	next.Keeper = keeperIn(contents, record.Retention{}, &record.Pending{Claim: record.Claim{Cascade: next.Cascade}})
	next.HasVolume = contents.hasVolume()
	update.Inspection = &next
}

// warnOfKeeper tells the claiming Applications of an object or a mark that alone will keep the namespace.
func (p *planner) warnOfKeeper(update *recordUpdate) {
	if update.Inspection == nil {
		return
	}
	for _, app := range p.claimants(update) {
		forced := app.claim
		forced.Settings.OnDelete = v1alpha1.OnDeleteForce
		isMeant := app.claim.Settings.OnDelete == v1alpha1.OnDeleteKeep || stayReasonOf(app.claim) != ""
		if !app.live() || isMeant || p.foretell(&update.Record, []record.Claim{forced}).Outcome == Kept {
			continue
		}
		if verdict := p.foretell(&update.Record, []record.Claim{app.claim}); verdict.Outcome == Kept {
			p.plan.Warnings = append(p.plan.Warnings, Event{
				Regarding: app.reference(), Warning: true, Advisory: true,
				Reason: v1alpha1.ReasonNamespaceWillBeKept, Note: verdict.Sentence("Namespace " + p.Name),
			})
		}
	}
}

// afterCascade returns the contents as they will be once Argo CD has deleted what some
// Applications deployed, and the garbage collector has deleted what those objects owned.
func (p *planner) afterCascade(contents Contents, apps []*argocd.Application) Contents {
	deleted := map[types.UID]bool{}
	isOrphaned := func(object Object) bool {
		return len(object.Owners) > 0 && !slices.ContainsFunc(object.Owners, func(owner types.UID) bool { return !deleted[owner] })
	}
	remove := func(goes func(Object) bool) {
		contents = slices.DeleteFunc(slices.Clone(contents), func(object Object) bool {
			deleted[object.UID] = deleted[object.UID] || goes(object)
			return goes(object)
		})
	}
	for _, app := range apps {
		deployed := p.deployedBy(app)
		remove(func(object Object) bool {
			_, isListed := deployed[object.ObjectID]
			// The cache holds only a part of a live Application's list.
			seemsDeployed := app.Status.ResourcesTrimmed && object.AppliedByArgoCD && (object.TrackedBy == "" || object.isTrackedBy(app.Namespace, app.Name))
			return (isListed || seemsDeployed) && !object.isMarked()
		})
	}
	for slices.ContainsFunc(contents, isOrphaned) {
		remove(isOrphaned)
	}
	return contents
}
