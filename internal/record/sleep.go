package record

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Sleep is a namespace's idle time, and how far it is in falling asleep or waking.
type Sleep struct {
	// ActiveAt is when Berth noticed the last activity.
	ActiveAt time.Time `json:"activeAt"`
	// Syncs, by Application, and AwakeUntil are as last seen. A change in either is activity.
	Syncs      map[types.UID]Sync `json:"syncs,omitempty"`
	AwakeUntil time.Time          `json:"awakeUntil,omitzero"`

	Phase Phase `json:"phase,omitempty"`
	// Since is when the namespace began to fall asleep, or to wake.
	Since time.Time `json:"since,omitzero"`
	// Freed is what the deleted Pods had requested.
	Freed Requests `json:"freed,omitzero"`
	// Owners are the controllers of those Pods that are not of Kubernetes' own kinds.
	Owners []Owner `json:"owners,omitempty"`
}

// Phase is empty for a namespace that is awake.
type Phase string

// The phases, in their order.
const (
	// Draining means that the quota is there, and Pods may still have to be deleted.
	Draining Phase = "Draining"
	Asleep   Phase = "Asleep"
	// Waking means that the quota is gone, and Berth has yet to check that the Pods have come back.
	Waking Phase = "Waking"
)

// Sync has fingerprints of what an Application last deployed.
type Sync struct {
	Source   string `json:"source,omitempty"`
	Revision string `json:"revision,omitempty"`
	// ByPersonAt is when a person last started a sync, in seconds since 1970.
	ByPersonAt int64 `json:"byPersonAt,omitempty"`
}

// Requests are the resource requests of some Pods, added up.
type Requests struct {
	Pods        int   `json:"pods,omitempty"`
	MilliCPU    int64 `json:"milliCPU,omitempty"`
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
}

// Add returns the sum.
func (r Requests) Add(other Requests) Requests {
	return Requests{Pods: r.Pods + other.Pods, MilliCPU: r.MilliCPU + other.MilliCPU, MemoryBytes: r.MemoryBytes + other.MemoryBytes}
}

// Owner is an object that makes Pods.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// IsAsleep reports whether the record says that the namespace is asleep, or is falling asleep.
func (r *Record) IsAsleep() bool {
	return r != nil && r.Sleep != nil && (r.Sleep.Phase == Draining || r.Sleep.Phase == Asleep)
}
