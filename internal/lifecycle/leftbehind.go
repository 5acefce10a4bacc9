package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// maxSurvivorBytes limits the size of the record. If more is left behind, the namespace is kept without a list of the objects.
const maxSurvivorBytes = 32 << 10

// keeperIn says which object keeps a namespace and why, or is empty. deletion is nil for an expiry.
func keeperIn(contents Contents, retention record.Retention, deletion *record.Pending) string {
	contents = contents.sorted()
	// A ReplicaSet, for one, only repeats the annotations of its Deployment.
	if marked := contents.first(Object.isMarked, Object.hasNoOwner); marked != nil {
		return fmt.Sprintf("%s %s is marked to be kept, with %s", marked.Kind, marked.Name, marked.KeepMark)
	}
	if deletion == nil {
		return ""
	}
	remembered, hasVolume := survivorIDs(retention), contents.hasVolume()
	survivor := contents.first(func(object Object) bool {
		listIsNoHelp := deletion.Vanished || !deletion.Claim.Cascade
		return remembered[object.ObjectID] || listIsNoHelp && outlivedByItsMetadata(object, deletion.Claim, hasVolume)
	}, Object.isWorkload)
	switch {
	case survivor == nil:
		return ""
	case hasVolume && !deletion.Claim.Cascade:
		return survivor.String() + " outlives an Application that lacks Argo CD's resources finalizer, and the namespace holds a volume"
	}
	return survivor.String() + " has outlived its Application"
}

// survivorsOf are the objects that have outlived a departing Application. They show a non-cascading delete.
func (p *planner) survivorsOf(ended endedClaim, contents Contents) Contents {
	deployed, hasVolume := deployedBy(ended.application(), p.Name), contents.hasVolume()
	return slices.DeleteFunc(slices.Clone(contents), func(object Object) bool {
		resource, isListed := deployed[object.ObjectID]
		switch {
		case ended.app == nil || ended.app.Gone:
			return !outlivedByItsMetadata(object, ended.claim, hasVolume)
		case !ended.claim.Cascade:
			object.AppliedByArgoCD = true
			return !isListed || !outlivedByItsMetadata(object, ended.claim, hasVolume)
		}
		return !isListed || resource.Hook || !cascadeDeletes(object) || createdSinceDeletion(object, ended.app)
	})
}

// cascadeDeletes reports whether Argo CD's cascade would delete an object that the
// Application deployed. It spares marked objects, and leaves owned ones to the
// garbage collector. A workload that is still there counts in both cases.
func cascadeDeletes(object Object) bool {
	if object.IsHook || object.ByBerth || object.isInEveryNamespace() {
		return false
	}
	return object.isWorkload() || !object.isMarked() && object.hasNoOwner()
}

// createdSinceDeletion reports whether something has made an object anew since the
// Application's deletion began. Both times are in whole seconds. If they are equal,
// the object is new only if Argo CD's last sync was over before that second.
func createdSinceDeletion(object Object, app *claimant.App) bool {
	deleted, lastSync := app.DeletionTimestamp.Time, app.SyncEndedAt()
	if object.Created.Equal(deleted) {
		return !lastSync.IsZero() && lastSync.Before(deleted)
	}
	return object.Created.After(deleted)
}

// outlivedByItsMetadata reports whether an object has outlived an Application, without that one's status.resources.
func outlivedByItsMetadata(object Object, claim record.Claim, hasVolume bool) bool {
	switch {
	case !cascadeDeletes(object):
		return false
	case !claim.Cascade:
		// The label alone asks for the deletion of whatever such an Application leaves, but not of its data.
		return hasVolume && (object.isWorkload() || object.AppliedByArgoCD && (object.isVolume() || object.mayRunPods()))
	}
	// A StatefulSet passes its labels on to its volumes, which no cascade deletes.
	isTracked := object.isTrackedBy(claim.Namespace, claim.Name) && !object.isVolume()
	return object.isWorkload() || object.AppliedByArgoCD || isTracked
}

// rememberSurvivors adds objects to the Retention, and forgets those that no longer exist.
func rememberSurvivors(retention *record.Retention, survivors, contents Contents, claim record.Claim) {
	ids := survivorIDs(*retention)
	for _, object := range survivors {
		ids[object.ObjectID] = true
	}
	retention.Survivors = nil
	size := 0
	for _, object := range contents.sorted() {
		if ids[object.ObjectID] {
			retention.Survivors = append(retention.Survivors, record.Object(object.ObjectID))
			const jsonOverhead = len(`{"group":"","kind":"","name":""},`)
			size += jsonOverhead + len(object.Group) + len(object.Kind) + len(object.Name)
		}
	}
	if size > maxSurvivorBytes {
		retention.Survivors = nil
		retention.StayReason = cmp.Or(retention.StayReason, "the workloads of Application "+claim.Application()+" have outlived it")
	}
}

func survivorIDs(retention record.Retention) map[ObjectID]bool {
	ids := map[ObjectID]bool{}
	for _, object := range retention.Survivors {
		ids[ObjectID(object)] = true
	}
	return ids
}

// workloadsStay reports whether something that needs the copies goes on running in a namespace whose last claim has ended.
func workloadsStay(retention record.Retention, claim record.Claim, contents Contents) bool {
	isMeant := retention.StayReason != "" || stayReasonOf(claim) != ""
	survivors := survivorIDs(retention)
	return isMeant || slices.ContainsFunc(contents, func(object Object) bool {
		return object.runsPods() || object.isMarkedAndMayRunPods() || survivors[object.ObjectID]
	})
}

// freezeCopies marks the copies that no remaining claim and no other target needs.
func (p *planner) freezeCopies(update *recordUpdate) {
	frozen := slices.Clone(update.Frozen)
	for _, key := range seed.UntargetedCopies(p.seedInput()) {
		frozen = append(frozen, seed.FrozenName(key))
	}
	slices.Sort(frozen)
	update.Frozen = slices.Compact(frozen)
}
