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
	// Since is when the Phase began.
	Since time.Time `json:"since,omitzero"`
	// Freed is what the Pods that sleep deletes had requested. It counts only once they have gone.
	Freed Requests `json:"freed,omitzero"`
	// Owners are the controllers of those Pods that are not of Kubernetes' own kinds.
	Owners []Owner `json:"owners,omitempty"`
	// WokenBy is set from the decision to wake until the Phase is Waking.
	WokenBy Cause `json:"wokenBy,omitempty"`
	// Pinned says that the namespace cannot sleep, so that the others of its set leave it a place under their cap.
	Pinned bool `json:"pinned,omitempty"`
	// Saved is the sum over the sleeps that have ended.
	Saved Savings `json:"saved,omitzero"`
}

// Cause is what wakes a namespace.
type Cause string

// The causes.
const (
	ByRequest Cause = "request"
	ByPush    Cause = "push"
	BySync    Cause = "sync"
	// ByHand is berth wake, or the removal of the quota.
	ByHand  Cause = "hand"
	ByHours Cause = "hours"
	// ByOther is such as a new claim, a deletion, or a changed setting.
	ByOther Cause = "other"
)

// Causes are all that there are.
var Causes = []Cause{ByRequest, ByPush, BySync, ByHand, ByHours, ByOther}

// Savings are requests that sleep has freed, times the seconds for which it has.
type Savings struct {
	CoreSeconds float64 `json:"cpuCoreSeconds"`
	ByteSeconds float64 `json:"memoryByteSeconds"`
}

// Add returns the sum.
func (s Savings) Add(other Savings) Savings {
	return Savings{CoreSeconds: s.CoreSeconds + other.CoreSeconds, ByteSeconds: s.ByteSeconds + other.ByteSeconds}
}

// SavedBetween is what the present sleep has saved between two times.
func (s *Sleep) SavedBetween(from, to time.Time) Savings {
	seconds := min(to.Sub(from), to.Sub(s.Since)).Seconds()
	if s.Phase != Asleep || seconds <= 0 {
		return Savings{}
	}
	return Savings{CoreSeconds: float64(s.Freed.MilliCPU) / 1000 * seconds, ByteSeconds: float64(s.Freed.MemoryBytes) * seconds}
}

// SavedBy is what all of the namespace's sleeps have saved by a time.
func (s *Sleep) SavedBy(moment time.Time) Savings {
	return s.Saved.Add(s.SavedBetween(s.Since, moment))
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

// IsAsleep reports whether the record says that the namespace's Pods have gone.
func (r *Record) IsAsleep() bool { return r != nil && r.Sleep != nil && r.Sleep.Phase == Asleep }

// IsDrainingOrAsleep reports whether the record says that the quota keeps Pods out.
func (r *Record) IsDrainingOrAsleep() bool {
	return r.IsAsleep() || r != nil && r.Sleep != nil && r.Sleep.Phase == Draining
}
