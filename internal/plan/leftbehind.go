package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-dev/berth/internal/record"
)

// These limit the size of the record. If more is left behind, the namespace is kept without a list of the objects.
const (
	maxSurvivingWorkloads = 50
	maxLeftObjectBytes    = 32 << 10
)

// leftBehind is what a departing Application has left in the namespace.
type leftBehind struct {
	// survivors outlived a cascade that should have deleted them. They show a
	// non-cascading delete that Berth did not see.
	survivors []Object
	// marked are those that asked to be kept.
	marked []Object
}

func (p *planner) leftBehindBy(ended endedClaim, contents Contents) leftBehind {
	var left leftBehind
	deployed := p.deployedHere(ended.app)
	for _, object := range contents {
		resource, listed := deployed[object.ObjectID]
		var survived bool
		if ended.app == nil || ended.app.Gone {
			listed, survived = true, outlivedVanished(object, ended.claim)
		} else {
			survived = listed && !resource.Hook && ended.claim.Cascade && outlivedCascade(object, ended.app)
		}
		if survived {
			left.survivors = append(left.survivors, object)
		}
		// A marked volume counts whoever made it, so it need not be remembered.
		if listed && !survived && object.isMarked() && object.groupKind() != volumeClaimKind {
			left.marked = append(left.marked, object)
		}
	}
	return left
}

// cascadeDeletes reports whether Argo CD's cascade would delete an object that the
// Application deployed. It spares marked objects, and leaves owned ones to the
// garbage collector. A workload that is still there counts in both cases.
func cascadeDeletes(object Object) bool {
	if object.IsHook || object.IsCopy || object.isInEveryNamespace() {
		return false
	}
	spared := object.isMarked() || object.HasOwner
	return object.isWorkload() || !spared
}

func outlivedCascade(object Object, app *appState) bool {
	return cascadeDeletes(object) && !app.cascadeAssumed && !createdSinceDeletion(object, app)
}

// createdSinceDeletion reports whether something has made an object anew since the
// Application's deletion began. Both times are in whole seconds. If they are equal,
// the object is new only if Argo CD's last sync was over before that second.
func createdSinceDeletion(object Object, app *appState) bool {
	deleted, lastSync := app.DeletionTimestamp.Time, app.Status.OperationState.FinishedAt
	if object.Created.Equal(deleted) {
		return lastSync != nil && lastSync.Time.Before(deleted)
	}
	return object.Created.After(deleted)
}

// outlivedVanished reports whether an object outlived the cascade of an Application that no longer
// exists. It goes by the object's own metadata, since status.resources is gone.
func outlivedVanished(object Object, claim record.Claim) bool {
	if !claim.Cascade || !cascadeDeletes(object) {
		return false
	}
	tracked := object.TrackedBy == claim.Name || object.TrackedBy == claim.Namespace+"_"+claim.Name
	// A StatefulSet passes its labels on to its volumes, which no cascade deletes.
	deployed := tracked && object.groupKind() != volumeClaimKind
	return object.isWorkload() || object.AppliedByArgoCD || deployed
}

// rememberLeftBehind adds objects to the Retention, and forgets those that no longer exist.
func rememberLeftBehind(retention *record.Retention, left leftBehind, contents Contents, claim record.Claim) {
	earlier := indexRetention(*retention)
	var workloads []string
	var objects []record.Object
	size := 0
	survivors, marked := idsOf(left.survivors), idsOf(left.marked)
	for _, object := range contents.sorted() {
		survived := survivors[object.ObjectID] || earlier.survived(object)
		switch {
		case survived && object.isWorkload():
			workloads = append(workloads, object.String())
		case survived || marked[object.ObjectID] || earlier.lists(object):
			objects = append(objects, record.Object{Group: object.Group, Kind: object.Kind, Name: object.Name, Survived: survived})
			const jsonOverhead = len(`{"group":"","kind":"","name":"","survived":true},`)
			size += jsonOverhead + len(object.Group) + len(object.Kind) + len(object.Name)
		}
	}
	retention.Survivors, retention.Objects = workloads, objects
	if len(workloads) > maxSurvivingWorkloads || size > maxLeftObjectBytes {
		retention.Survivors, retention.Objects = nil, nil
		retention.StayReason = cmp.Or(retention.StayReason, "the workloads of Application "+claim.Application()+" have outlived it")
	}
}

func idsOf(objects []Object) map[ObjectID]bool {
	ids := map[ObjectID]bool{}
	for _, object := range objects {
		ids[object.ObjectID] = true
	}
	return ids
}

// retainedObjects maps each object in a Retention to whether it is a survivor.
type retainedObjects map[ObjectID]bool

func indexRetention(retention record.Retention) retainedObjects {
	index := retainedObjects{}
	for _, object := range retention.Objects {
		index[ObjectID{Group: object.Group, Kind: object.Kind, Name: object.Name}] = object.Survived
	}
	for _, survivor := range retention.Survivors {
		kind, name, _ := strings.Cut(survivor, "/")
		for _, workload := range workloadKinds {
			if workload.Kind == kind {
				index[ObjectID{Group: workload.Group, Kind: kind, Name: name}] = true
			}
		}
	}
	return index
}

func (r retainedObjects) survived(object Object) bool { return r[object.ObjectID] }

func (r retainedObjects) lists(object Object) bool {
	_, listed := r[object.ObjectID]
	return listed
}

// firstSurvivor is an object that has outlived its Application, or nil. A workload comes first.
func firstSurvivor(retention record.Retention, deletion record.Pending, contents Contents) *Object {
	index := indexRetention(retention)
	survivors := slices.DeleteFunc(contents.sorted(), func(object Object) bool {
		outlivedLastApp := deletion.Vanished && outlivedVanished(object, deletion.Claim)
		return !index.survived(object) && !outlivedLastApp
	})
	return firstPreferred(survivors, Object.isWorkload)
}

// firstMarked is an object whose mark keeps the namespace, or nil. One that may run Pods comes first.
func firstMarked(retention record.Retention, contents Contents, anyObjectCounts bool) *Object {
	index := indexRetention(retention)
	marked := slices.DeleteFunc(contents.sorted(), func(object Object) bool {
		counts := anyObjectCounts || object.groupKind() == volumeClaimKind || index.lists(object)
		return !counts || !object.isMarked()
	})
	return firstPreferred(marked, Object.mayRunPods)
}

// firstPreferred returns the first preferred object, or else the first object, or nil.
func firstPreferred(objects []Object, preferred func(Object) bool) *Object {
	if len(objects) == 0 {
		return nil
	}
	return &objects[max(0, slices.IndexFunc(objects, preferred))]
}
