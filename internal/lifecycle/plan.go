package lifecycle

import (
	"slices"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
)

// Plan is the next step for a namespace. Once its writes have been made, Decide
// is called again with the new state, until it returns no more.
type Plan struct {
	plan.Step
	// CopyDeletions come before the Actions, which are to be taken in order.
	CopyDeletions []seed.Action
	Actions       []Action
	// DeletionLikely says that the namespace is about to be deleted, so seeding must not bring its copies back.
	DeletionLikely bool

	// ConfirmationKey is set when a claim would end or the namespace would be deleted.
	// That step is left out until an Input has a Confirmation with this key, which lists the Query.
	ConfirmationKey string
	Query           ContentsQuery
	// Inspect is set when a step is left out until an Input has the answer in Inspected.
	Inspect *ContentsQuery
	// IsRateLimited says that nobody waits for those reads, and that a clock can make them due in many namespaces at once.
	IsRateLimited bool
	// Memory is for the namespace's next Input.
	Memory Memory

	// Verdict says what becomes of a live namespace.
	Verdict Verdict
	// Expiry is nil unless the Namespace has berth.dev/expires.
	Expiry *ExpiryStatus
	// Waits are the teardowns that cannot start until Argo CD has finished.
	Waits []Wait
}

// DeletesNamespace reports whether one of the Actions does.
func (p *Plan) DeletesNamespace() bool {
	return slices.ContainsFunc(p.Actions, func(action Action) bool { return action.Verb == DeleteNamespace })
}

// The writes of this job, beside plan.WriteRecord.
const (
	AddFinalizer    plan.Verb = "add finalizer"
	RemoveFinalizer plan.Verb = "release finalizer"
	RequestRefresh  plan.Verb = "request refresh"
	TerminateSync   plan.Verb = "terminate sync"
	StoreLastTerms  plan.Verb = "store last terms"
	CreateNamespace plan.Verb = "create namespace"
	RestoreRecord   plan.Verb = "restore record"
	WriteStatus     plan.Verb = "write namespace status"
	RemoveMetadata  plan.Verb = "remove metadata"
	DeleteNamespace plan.Verb = "delete namespace"
)

// Action is one write to the Namespace or to an Application.
type Action struct {
	plan.Write
	// Outcomes are counted once the write has succeeded.
	Outcomes []Outcome

	// Application gets Finalizers as its whole list.
	Application *argocd.Application
	Finalizers  []string
	// LastTerms are those of Application.
	LastTerms *record.LastTerms

	// Record is the Namespace's new record.
	Record *record.Record
	// Status is its new berth.dev/status. It goes with each Record, and alone with WriteStatus. An empty one is removed.
	Status string
	// Metadata is what a Namespace is created with, or gets back with its Record.
	Metadata argocd.NamespaceMetadata
	// Keys are the labels and annotations to remove from it.
	Keys record.MetadataKeys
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
