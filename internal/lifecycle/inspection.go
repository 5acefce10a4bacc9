package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// inspectionDelay lets the controllers of what a sync has deployed make their own objects, such as a StatefulSet's volumes.
	inspectionDelay = 3 * time.Second
	// inspectionCatchUp is how far back a Berth that has just started looks for syncs that it may have missed.
	inspectionCatchUp = time.Hour
)

// InspectionMemory says after which sync a namespace was last inspected, so that one which finds nothing new needs no write.
type InspectionMemory struct {
	UID   types.UID
	After inspectedState
	// Found is kept until the record has it.
	Found record.Inspection
}

// inspectedState is what calls for a new inspection when it changes.
type inspectedState struct {
	syncEndedAt time.Time
	// allCascade says that every claiming Application has Argo CD's resources finalizer.
	allCascade bool
}

// inspectAfterSync looks at what a sync has deployed, and notes in the record whether any of it will keep the namespace.
func (p *planner) inspectAfterSync(update *recordUpdate) {
	if len(update.Claims) == 0 || p.in.IsForecast {
		return
	}
	memory := &p.plan.Memory.Inspection
	*memory = p.in.Memory.Inspection
	apps := p.Claimants(update.Claims)
	state, isAtRest := inspectedState{allCascade: true}, len(apps) == len(update.Claims)
	var cascading []*argocd.Application
	for _, app := range apps {
		isAtRest = isAtRest && app.Live() && app.StoredClaim != nil
		state.syncEndedAt = plan.Later(state.syncEndedAt, app.SyncEndedAt())
		if argocd.Cascades(app.Finalizers) {
			cascading = append(cascading, app.Application.Application)
		} else {
			state.allCascade = false
		}
	}
	if memory.UID != p.Namespace.UID {
		*memory = InspectionMemory{UID: p.Namespace.UID, Found: update.Inspection}
		if isAtRest && p.Now.Sub(plan.Later(state.syncEndedAt, p.Namespace.Created)) > inspectionCatchUp {
			memory.After = state
		}
	}
	update.Inspection = memory.Found

	if !isAtRest || state.syncEndedAt.IsZero() || state == memory.After || !p.owns(update) {
		return
	}
	if dueAt := state.syncEndedAt.Add(inspectionDelay); p.Now.Before(dueAt) {
		p.RevisitAt(dueAt)
		return
	}
	contents, isRead := p.inspect(ContentsQuery{EveryKind: true, SkipUnreadable: true})
	if !isRead {
		p.plan.IsRateLimited = true
		return
	}
	contents = contents.AfterCascade(p.Name, cascading)
	update.Inspection = record.Inspection{
		Keeper:    keeperIn(contents, update.Retention, &record.Pending{Claim: record.Claim{Cascade: state.allCascade}}),
		HasVolume: contents.hasVolume(),
	}
	memory.After, memory.Found = state, update.Inspection
}

// warnOfKeeper tells the claiming Applications of an object or a mark that alone will keep the namespace.
func (p *planner) warnOfKeeper(update *recordUpdate) {
	if update.Inspection.Keeper == "" && p.Namespace.KeepMark == "" {
		return
	}
	for _, app := range p.Claimants(update.Claims) {
		forced := app.Claim
		forced.Settings.OnDelete = v1alpha1.OnDeleteForce
		isMeant := app.Claim.Settings.OnDelete == v1alpha1.OnDeleteKeep || stayReasonOf(app.Claim) != ""
		if !app.Live() || isMeant || p.foretell(&update.Record, []record.Claim{forced}).Outcome == Kept {
			continue
		}
		if verdict := p.foretell(&update.Record, []record.Claim{app.Claim}); verdict.Outcome == Kept {
			p.Advise(app.Reference(), v1alpha1.ReasonNamespaceWillBeKept, verdict.Sentence("Namespace "+p.Name))
		}
	}
}
