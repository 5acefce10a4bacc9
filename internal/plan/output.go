package plan

import (
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan/seed"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
)

// Plan is the next step for a namespace. Once its writes have been made, Decide
// is called again with the new state, until it returns no more Actions.
type Plan struct {
	// Verdict says what becomes of a live namespace.
	Verdict Verdict
	// Actions are to be taken in order.
	Actions []Action
	// Warnings describe current problems. Each applies until a later Plan no longer lists it.
	Warnings []Event
	// Copies has an entry for each rule that targets the namespace, as it will
	// stand if the Actions succeed.
	Copies []seed.CopyStatus
	// MetadataOnly are the objects that have to be read in full before their copies can be planned.
	MetadataOnly []seed.Key
	// ConfirmationKey is set when a claim would end or the namespace would be deleted.
	// That step is left out until an Input has a Confirmation with this key.
	ConfirmationKey string
	// Query says what the Confirmation has to list.
	Query ContentsQuery
	// RequeueAt is the next deadline, or zero.
	RequeueAt time.Time
	// RevisitAt is the next time at which there is work that nobody waits for, or zero.
	RevisitAt time.Time

	// AwaitsReviews says that the Plan is empty, since the Input lacks an answer in its Reviews.
	AwaitsReviews bool
	// AwaitsTurn is set when a step is left out until an Input has its turn.
	AwaitsTurn Turn
	// These say that a step is left out until an Input has Running, or Stalled.
	NeedsRunning, NeedsStalled bool
	// Inspect is set when a step is left out until an Input has the answer in Inspected.
	Inspect *ContentsQuery
	// Memory is for the namespace's next Input.
	Memory Memory
	// Sleep is nil unless a claim asks for sleep, and Expiry unless the Namespace has berth.dev/expires.
	Sleep  *SleepStatus
	Expiry *ExpiryStatus
	// Waits are the teardowns that cannot start until Argo CD has finished.
	Waits []Wait
}

// IsWaiting reports whether a step is left out until a Confirmation, a review or a turn has come.
func (p *Plan) IsWaiting() bool {
	return p.ConfirmationKey != "" || p.AwaitsReviews || p.AwaitsTurn != ""
}

// NeedsReads reports whether a step is left out for want of objects that are not cached.
func (p *Plan) NeedsReads() bool {
	return len(p.MetadataOnly) > 0 || p.NeedsRunning || p.NeedsStalled || p.Inspect != nil
}

// Turn is a kind of step that a clock can make due in many namespaces at once. The controller spreads these out.
type Turn string

// The kinds of Turn.
const (
	TurnToSleep   Turn = "sleep"
	TurnToWake    Turn = "wake"
	TurnToExpire  Turn = "expire"
	TurnToInspect Turn = "inspect"
)

// Verb is a kind of write.
type Verb string

// The writes that Berth makes, beside Events and status.
const (
	AddFinalizer    Verb = "add finalizer"
	RemoveFinalizer Verb = "release finalizer"
	RequestRefresh  Verb = "request refresh"
	TerminateSync   Verb = "terminate sync"
	StoreLastTerms  Verb = "store last terms"
	CreateNamespace Verb = "create namespace"
	WriteRecord     Verb = "write record"
	RestoreRecord   Verb = "restore record"
	WriteStatus     Verb = "write namespace status"
	RemoveMetadata  Verb = "remove metadata"
	DeleteNamespace Verb = "delete namespace"
	ReplacePod      Verb = "replace pod"

	CreateQuota  Verb = "create quota"
	DeletePod    Verb = "delete pod"
	DeleteQuota  Verb = "delete quota"
	WakeWorkload Verb = "wake workload"

	CreateCopy     = Verb(seed.CreateCopy)
	UpdateCopy     = Verb(seed.UpdateCopy)
	ReplaceCopy    = Verb(seed.ReplaceCopy)
	RetainCopy     = Verb(seed.RetainCopy)
	DisownCopy     = Verb(seed.DisownCopy)
	DeleteCopy     = Verb(seed.DeleteCopy)
	SetPullSecrets = Verb(seed.SetPullSecrets)
)

// Action is one write and its reason.
type Action struct {
	Verb   Verb
	Object corev1.ObjectReference
	Reason string
	// Events are emitted, and Outcomes counted, once the write has succeeded.
	Events   []Event
	Outcomes []Outcome
	// Rules are those whose copies the write serves. The write must be skipped
	// if each of them has already had a copy fail.
	Rules []string

	// Application gets Finalizers as its whole list.
	Application *argocd.Application
	Finalizers  []string
	// LastTerms are those of Application.
	LastTerms *record.LastTerms
	// Record is the Namespace's new record.
	Record *record.Record
	// Status is its new berth.dev/status. It goes with each Record, and alone with WriteStatus. An empty one is removed.
	Status string
	// Metadata is what a Namespace is created with, or gets back with its Record, and Keys are the labels and annotations to remove from it.
	Metadata argocd.NamespaceMetadata
	Keys     record.MetadataKeys
	// Copy is the copy to write, with Content, or the one to delete.
	Copy    *seed.Object
	Content *rule.Content
	// Before is the object that a write with Content changes, or nil.
	Before *seed.Object
	// Account is the ServiceAccount as it should be.
	Account *seed.Account
	// Pod is the one to replace.
	Pod *Pod
	// Quota is the one to create or to delete.
	Quota *Quota
}

// IsSeeding reports whether the action writes a copy or a ServiceAccount.
func (a Action) IsSeeding() bool { return a.Copy != nil || a.Account != nil }

// Event is the content of one Kubernetes Event.
type Event struct {
	Regarding corev1.ObjectReference
	Warning   bool
	// Advisory marks a Warning about a default that may well be wanted. It does not make a status unhealthy.
	Advisory bool
	Reason   string
	Note     string
}

// Outcome is how a claim ended.
type Outcome string

// The outcomes that the metrics count.
const (
	Deleted  Outcome = "deleted"
	Kept     Outcome = "kept"
	Shared   Outcome = "shared"
	Deferred Outcome = "deferred"
	TimedOut Outcome = "timed_out"
	// Expired is for a namespace that had no claim.
	Expired Outcome = "expired"
)

// ApplicationReference points an Event at an Application.
func ApplicationReference(app *argocd.Application) corev1.ObjectReference {
	return claimantReference(record.Claim{Namespace: app.Namespace, Name: app.Name, UID: app.UID})
}

func claimantReference(claim record.Claim) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: argocd.GroupVersion.String(), Kind: application.ApplicationKind,
		Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
	}
}

// NamespaceReference points an Event at the Input's namespace.
func (in *Input) NamespaceReference() corev1.ObjectReference {
	ref := corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: in.Name}
	if in.Namespace != nil {
		ref.UID = in.Namespace.UID
	}
	return ref
}
