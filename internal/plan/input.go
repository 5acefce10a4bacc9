package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// Key identifies the unit of work: one namespace on one cluster.
type Key struct {
	Cluster, Namespace string
}

// String is the namespace's name on the hub, and CLUSTER/NAMESPACE elsewhere.
func (k Key) String() string {
	if k.OtherCluster() == "" {
		return k.Namespace
	}
	return k.Cluster + "/" + k.Namespace
}

// OtherCluster is the cluster's name, or empty for the hub.
func (k Key) OtherCluster() string {
	if k.Cluster == v1alpha1.InCluster {
		return ""
	}
	return k.Cluster
}

// Key returns the key of the Input's namespace.
func (in *Input) Key() Key { return Key{Cluster: in.Cluster, Namespace: in.Name} }

// Input is everything that Decide needs to know about one namespace. Decide never modifies it.
type Input struct {
	Now    time.Time
	Policy *Policy
	// Cluster is the destination that the namespace is on.
	Cluster string
	// Remote is nil on the hub.
	Remote *Remote
	// Name is empty for the Applications that name no namespace.
	Name string
	// Namespace is nil if it does not exist.
	Namespace *Namespace
	Argo      Argo
	// Applications have the namespace as their destination, or hold a claim on it. On the hub they
	// include those for a namespace of that name on a cluster that Berth does not serve.
	Applications []Application
	// OtherDeployingApps are the other Applications that may deploy there: by another registration of the
	// cluster, or since they list the namespace, or an object in it, in status.resources.
	OtherDeployingApps []*argocd.Application
	// AppSets has the live ApplicationSets behind the claims that are ending or have ended, by NAMESPACE/NAME.
	AppSets map[string]*AppSetState
	// AppStoredHere names an Application that is stored in the namespace, if any is.
	AppStoredHere string
	Rules         *rule.Snapshot
	// Objects are the copies, and any other object under a rule's target kind and name.
	Objects  []*seed.Object
	Accounts []*seed.Account
	// EarlyPods are pending and fail to pull, perhaps because they came before their pull secret.
	EarlyPods []*Pod
	// Quota is the ResourceQuota berth-sleep, or nil. QuotaUnknown says that Berth has not been able to read it.
	Quota        *Quota
	QuotaUnknown bool
	// HasTurn, Running and Stalled are set where a Plan has asked for them.
	HasTurn bool
	Running *Running
	Stalled *Stalled
	// Confirmation is the result of the uncached reads that an earlier Plan asked for, or nil.
	Confirmation *Confirmation
	// Reviews are set by SetReviews.
	Reviews Reviews
	// Refusal is set while a step of the teardown keeps failing.
	Refusal Refusal
	// Inspected answers the Inspect of an earlier Plan, or is nil.
	Inspected *Contents
	// Memory is that of the namespace's last Plan.
	Memory Memory
	// LastTerms has, by Application, what the hub stored during an outage of the namespace's cluster.
	LastTerms map[types.UID]record.LastTerms

	// isForecast says that there is no controller's Memory to go by.
	isForecast bool
	// cascading are the Applications whose cascade Forecast takes to have run.
	cascading []*argocd.Application
}

// Memory is what the controller carries from a namespace's Plan to its next Input. Losing it deletes nothing sooner.
type Memory struct {
	Expiry     ExpiryMemory
	Inspection InspectionMemory
}

// Refusal says that the API server keeps rejecting a step of the teardown.
type Refusal struct {
	// Message is the API server's error, or empty if nothing is being rejected.
	Message string
	Since   time.Time
	// These say which steps fail: the reads before the teardown, the deletion, the write of the record.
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
	ReplacePods     bool
	// IgnoresArgoCD is set in selector mode.
	IgnoresArgoCD bool
}

// Argo is the state of Argo CD.
type Argo struct {
	// Readable is false while its objects cannot be read. No claim starts or ends meanwhile.
	Readable bool
	// CRD is the UID of the Application CRD, or empty if Argo CD is absent or being removed.
	CRD types.UID
	// NamespaceMissing says that --argocd-namespace does not exist.
	NamespaceMissing bool
	// AppNamespaces has the UID of each live namespace that holds a relevant Application.
	AppNamespaces map[string]types.UID
	Config        *argocd.Config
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

	// deletionIsSimulated says that it is alive, and that Forecast only takes it to be deleted.
	deletionIsSimulated bool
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

// Confirmation says that Argo CD's objects were read from the API server, bypassing the
// cache, after a Plan asked for that. Key is that Plan's ConfirmationKey.
type Confirmation struct {
	Key      string
	Contents Contents
}
