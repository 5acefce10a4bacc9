package plan

import (
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// MaxFinalizerTries is how often Berth repeats a change to the finalizers that something else keeps undoing.
const MaxFinalizerTries = 3

// IsFinalizer reports whether a finalizer is one of the two that Berth adds.
func IsFinalizer(finalizer string) bool {
	return finalizer == v1alpha1.Finalizer || finalizer == v1alpha1.GeneratedFinalizer
}

// Application is an Application and what Berth has seen of it.
type Application struct {
	*argocd.Application
	// AppSet is its owner, if that exists.
	AppSet *argocd.ApplicationSet
	// DeletedAppSet is the last known state of an owner that has been deleted. It may
	// have settings that were not yet written to the record.
	DeletedAppSet *argocd.ApplicationSet
	// Gone marks the last known state of an Application that no longer exists.
	Gone           bool
	Cascade        Cascade
	FinalizerTries FinalizerTries
	// OnOtherCluster says that its destination is another of the clusters that Berth plans for.
	OnOtherCluster bool
	// ClaimsElsewhere says that another namespace still records a claim of this Application.
	ClaimsElsewhere bool
	LastClaim       LastClaim
	// FinalizerFromBerth says that managedFields shows a write by Berth.
	FinalizerFromBerth bool

	// DeletionIsSimulated says that it is alive, and that a forecast only takes it to be deleted.
	DeletionIsSimulated bool
}

// LastClaim is where this process last saw a claim of an Application.
type LastClaim struct {
	// Key is empty if it has seen none.
	Key
	Seen time.Time
	// RefreshRequested says that Berth has asked Argo CD for a refresh since then.
	RefreshRequested bool
}

// Cascade is the history of Argo CD's resources finalizer on an Application. It is
// tracked from watch events, because a reconcile sees only the latest state.
type Cascade struct {
	// Seen says that the Application had the finalizer at some time.
	Seen bool
	// Off says that the Application has been live without it since.
	Off bool
}

// After returns the history updated with a newer state of the Application.
func (c Cascade) After(app *argocd.Application) Cascade {
	if argocd.Cascades(app.Finalizers) {
		return Cascade{Seen: true}
	}
	c.Off = c.Off || app.DeletionTimestamp == nil
	return c
}

// FinalizerTries counts Berth's recent consecutive changes to a live Application's finalizers.
type FinalizerTries struct {
	Adds, Removals int
}
