package inspect

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/plan"
)

// ClaimedNamespace has a claim, or a deletion ahead.
type ClaimedNamespace struct {
	// Cluster is absent for the hub.
	Cluster string `json:"cluster,omitempty"`
	Name    string `json:"name"`
	// State is Claimed, Scheduled, Blocked or Terminating.
	State        string   `json:"state"`
	Owned        bool     `json:"owned"`
	Applications []string `json:"applications"`
	// Deadline is when a Scheduled namespace is deleted, or a Blocked one kept for good.
	Deadline time.Time `json:"deadline,omitzero"`
	Sleep    *Sleep    `json:"sleep,omitempty"`
	// Status is the sentence of its berth.dev/status.
	Status  string `json:"status"`
	Waiting []Wait `json:"waiting"`
	// Blockers are what keeps a Terminating namespace from going.
	Blockers []string `json:"blockers,omitempty"`
}

// The states of a ClaimedNamespace, beside PhaseTerminating.
const (
	StateClaimed   = "Claimed"
	StateScheduled = "Scheduled"
	StateBlocked   = "Blocked"
)

// DescribeClaimed is for a namespace whose record is active.
func DescribeClaimed(ns *plan.Namespace) ClaimedNamespace {
	entry := ClaimedNamespace{Name: ns.Name, State: StateClaimed, Owned: ns.Owned(), Applications: []string{}, Status: ns.Status, Blockers: ns.Blockers}
	for _, claim := range ns.Record.Claims {
		entry.Applications = append(entry.Applications, claim.Application())
	}
	slices.Sort(entry.Applications)
	switch pending := ns.Record.Pending; {
	case ns.Terminating():
		entry.State = PhaseTerminating
	case pending != nil && !pending.BlockedUntil.IsZero():
		entry.State, entry.Deadline = StateBlocked, pending.BlockedUntil
	case pending != nil:
		entry.State, entry.Deadline = StateScheduled, ns.Record.DeleteAt()
	}
	return entry
}

// Wait is a deleted Application whose teardown cannot start, since Argo CD still needs the namespace.
type Wait struct {
	// Application is NAMESPACE/NAME.
	Application string    `json:"application"`
	For         string    `json:"for"`
	Since       time.Time `json:"since"`
}

// WaitsOf lists the waits of a Forecast.
func WaitsOf(f *Forecast) []Wait {
	waits := []Wait{}
	for _, wait := range f.Waits {
		waits = append(waits, Wait(wait))
	}
	return waits
}
