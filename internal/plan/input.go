// Package plan makes every decision, for one namespace at a time. It has no
// client, context, logger or clock: the controller, its dry run and the
// commands that explain all pass an Input to Decide and get the same answer.
package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/rule"
)

// Key identifies the unit of work: one namespace on one cluster.
type Key struct {
	Cluster, Namespace string
}

// Key is that of the Input's namespace.
func (in *Input) Key() Key { return Key{Cluster: in.Cluster, Namespace: in.Name} }

// Input is all that bears on one namespace. Decide changes none of it.
type Input struct {
	Now    time.Time
	Policy *Policy
	// Cluster is the destination that the namespace is on.
	Cluster string
	// Name is empty for the Applications that name no namespace.
	Name string
	// Namespace is nil if it does not exist.
	Namespace *Namespace
	Argo      Argo
	// Applications name the namespace as their destination, on whichever
	// cluster, or hold a claim on it.
	Applications []Application
	// Deployers are the other Applications that list the namespace, or an object in it, in status.resources.
	Deployers []*argocd.Application
	// AppSets has the live ApplicationSets behind the claims that are ending, by NAMESPACE/NAME.
	AppSets map[string]*AppSetState
	// AppStoredHere names an Application that is stored in the namespace, if any is.
	AppStoredHere string
	Rules         *rule.Snapshot
	// Objects are the copies, and any other object under a rule's target kind and name.
	Objects  []*seed.Object
	Accounts []*seed.Account
	// Confirmation answers the Question of an earlier Plan.
	Confirmation *Confirmation
	Refusal      Refusal

	// cascaded tells Forecast that Argo CD will have deleted the workloads of an
	// Application that is to vanish, which would else count as survivors.
	cascaded bool
}

// Refusal says that the API server keeps turning down a step of the teardown.
type Refusal struct {
	// Message is empty if it does not.
	Message string
	Since   time.Time
	// These say which steps: the reads before the teardown, the deletion, the write of the record.
	Reads, Deletion, Record bool
}

// Policy is the part of the flags that shapes decisions.
type Policy struct {
	Projects        parse.Patterns
	Protected       parse.Patterns
	AdoptWithin     time.Duration
	GracePeriod     time.Duration
	BrakePeriod     time.Duration
	Settle          time.Duration
	TeardownTimeout time.Duration
}

// Argo is the state of Argo CD.
type Argo struct {
	// Readable is false while its objects cannot be read. Claims then stand still.
	Readable bool
	// CRD is the UID of the Application CRD, or empty if Argo CD is absent or going.
	CRD types.UID
	// NamespaceMissing says that --argocd-namespace does not exist.
	NamespaceMissing bool
	// AppNamespaces has the UID of each live namespace that holds a relevant Application.
	AppNamespaces map[string]types.UID
	Installation  *argocd.Installation
}

// Application is an Application and what Berth has seen of it.
type Application struct {
	*argocd.Application
	// AppSet is its owner, if that exists.
	AppSet *argocd.ApplicationSet
	// DeletedAppSet is the last that was seen of an owner which has been deleted. Its
	// last words may not have reached the record before it went.
	DeletedAppSet *argocd.ApplicationSet
	// Gone marks the last known state of an Application that no longer exists.
	Gone           bool
	Cascade        Cascade
	FinalizerTries FinalizerTries
	// ClaimsElsewhere says that another namespace still records a claim of its.
	ClaimsElsewhere bool
	LastClaim       LastClaim
	// FinalizerFromBerth says that Berth has written to it, as managedFields shows.
	FinalizerFromBerth bool

	// cascadeAssumed tells Forecast that Argo CD will have deleted what it deployed.
	cascadeAssumed bool
}

// LastClaim is where this process last saw a claim of an Application.
type LastClaim struct {
	// Namespace is empty if it has seen none.
	Namespace string
	Seen      time.Time
	// RefreshRequested says that Berth has asked Argo CD for a refresh since then.
	RefreshRequested bool
}

// Cascade is the history of Argo CD's resources finalizer on an Application,
// which a work queue would merge away.
type Cascade struct {
	// Seen says that it was there at some time.
	Seen bool
	// Off says that the Application has been live without it since.
	Off bool
}

// After is the history once one more state of the Application is known.
func (c Cascade) After(app *argocd.Application) Cascade {
	if argocd.Cascades(app.Finalizers) {
		return Cascade{Seen: true}
	}
	c.Off = c.Off || app.DeletionTimestamp == nil
	return c
}

// FinalizerTries counts Berth's recent changes, in a row, to a live Application's finalizers.
type FinalizerTries struct {
	Adds, Removals int
}

// Confirmation says that Argo CD's objects were read afresh after Question was
// asked, and gives what the namespace holds.
type Confirmation struct {
	Key      string
	Contents Contents
}
