package record

import (
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
)

// Retention holds the reasons to keep the namespace, or to delay its deletion, that ended claims left behind.
// What the last claim itself asks for is in Pending or in Kept.
type Retention struct {
	// KeptBy names an Application with on-delete: keep.
	KeptBy string `json:"keptBy,omitempty"`
	// KeptByKey is set if that Application did not say keep, but had an invalid label or annotation.
	KeptByKey string `json:"keptByKey,omitempty"`
	// StayReason says why the workloads were meant to stay, whichever they are.
	StayReason string `json:"stay,omitempty"`
	// Survivors have outlived their Application. They keep the namespace for as long as one exists.
	Survivors []Object `json:"outlived,omitempty"`
	// NotBefore is the earliest time of deletion: the end of a grace period, of --settle or of the brake.
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Object names an object inside the namespace.
type Object struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// Pending is a deletion that is scheduled for after the last claim has ended.
type Pending struct {
	// Claim is the last claim, whose settings apply.
	Claim Claim `json:"claim"`
	// SetTerms are those of its ApplicationSet as last seen. A change in them is a person's, and passes on to Claim.
	SetTerms SetTerms `json:"setTerms,omitzero"`
	// Vanished says that an Application went without waiting for Berth's finalizer.
	Vanished bool `json:"vanished,omitempty"`
	// WasKept says that the namespace was kept until a person ended that.
	WasKept bool `json:"wasKept,omitempty"`
	// BlockedUntil is when Berth stops waiting for another user to leave.
	BlockedUntil time.Time `json:"blockedUntil,omitzero"`
	// KeepUntil is the Namespace's berth.dev/keep-until, while that lies ahead.
	KeepUntil time.Time `json:"keepUntil,omitzero"`
}

// SetTerms are what an ApplicationSet, or its template, says about keeping namespaces.
type SetTerms struct {
	OnDelete   v1alpha1.OnDelete `json:"onDelete,omitempty"`
	InvalidKey string            `json:"invalidKey,omitempty"`
}

// Kept is a deletion that did not happen, in a namespace that Berth still owns. A person can set it going again.
type Kept struct {
	Pending
	// NamespaceAsks says that the Namespace's own labels or annotations asked to keep it when last seen.
	NamespaceAsks bool `json:"namespaceAsks,omitempty"`
	// Cure says how to end the keep. It is only shown to people.
	Cure string `json:"cure,omitempty"`
}

// LastTerms are what an Application said while the cluster of its namespace could not be reached. They
// are stored on the hub, since the record there can take them only after the Application has gone.
type LastTerms struct {
	// Destination is the namespace that it still claimed on that cluster. It is empty if it had opted out or moved away.
	Destination string   `json:"destination,omitempty"`
	Settings    Settings `json:"terms,omitzero"`
	InvalidKey  string   `json:"invalidKey,omitempty"`
	StayReason  string   `json:"stay,omitempty"`
}
