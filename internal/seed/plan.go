package seed

import (
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Plan is the writes that bring a namespace in line with the rules.
type Plan struct {
	plan.Step
	// Actions are to be taken in order.
	Actions []Action
	// LeftToTeardown are the deletions that must come before a finalizer's release. Package lifecycle plans those with it.
	LeftToTeardown []Action
	// Copies has an entry for each rule that targets the namespace, as it will stand if the Actions succeed.
	Copies []CopyStatus
	// NeedsWhole are the objects that the Plan leaves out because it has only their metadata. Read them, and decide again.
	NeedsWhole []Key
}

// The writes of this job.
const (
	CreateCopy     plan.Verb = "create copy"
	UpdateCopy     plan.Verb = "update copy"
	ReplaceCopy    plan.Verb = "replace copy"
	RetainCopy     plan.Verb = "retain copy"
	MarkCopy       plan.Verb = "mark copy"
	DisownCopy     plan.Verb = "disown copy"
	DeleteCopy     plan.Verb = "delete copy"
	SetPullSecrets plan.Verb = "set pull secrets"
)

// Action is one write of a copy or a ServiceAccount.
type Action struct {
	plan.Write
	// Rules are those whose copies the write serves.
	Rules []string
	// Copy is the copy to write, with Content, or the one to change or delete.
	Copy    *Object
	Content *rule.Content
	// Copied is what the rule wrote into a copy that is to be disowned, or nil if that is not known.
	Copied *rule.Content
	// IsCreateOnly says that the object may come to differ from its Content.
	IsCreateOnly bool
	// Before is the object that a write with Content changes, or nil.
	Before *Object
	// Account is the ServiceAccount as it should be.
	Account *Account
}

// CopyStatus is the state of one rule's copy in one namespace that it targets.
type CopyStatus struct {
	Rule  string
	State CopyState
	// Reason and Message say why it Failed.
	Reason, Message string
}

// CopyState says whether a namespace has a rule's content.
type CopyState int

// The states of a copy.
const (
	Synced CopyState = iota
	Failed
	// Stalled means that the rule is broken, and has no content to give.
	Stalled
)
