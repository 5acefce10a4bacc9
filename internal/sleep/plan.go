package sleep

import (
	"time"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Input is everything that decides whether one namespace sleeps. Decide never modifies it.
type Input struct {
	plan.Input
	Workloads
	Traffic Traffic
	// Siblings are the other claimed namespaces of a set that has a cap, on every cluster.
	Siblings []Sibling
}

// Traffic is what --activity-query has shown of a namespace. It is the zero value without that flag.
type Traffic struct {
	IsQueried bool
	// AsOf is when the query last succeeded, and SeenAt when it last showed requests. Each may be zero.
	AsOf, SeenAt time.Time
	// Failure says why the latest query failed, or is empty.
	Failure string
}

// Workloads is what this job alone knows of a namespace.
type Workloads struct {
	// Quota is the ResourceQuota berth-sleep, or nil. QuotaUnknown says that Berth has not been able to read it.
	Quota        *Quota
	QuotaUnknown bool
	// Waker is nil on a cluster that has none. Slices are the namespace's EndpointSlices on one that has.
	Waker  *Waker
	Slices []*Slice
	// Running, BackedOff and Exposed are set where a Plan has asked for them.
	Exposed   *Exposed
	Running   *Running
	BackedOff *BackedOffWorkloads
}

// Plan is the next step in falling asleep or waking.
type Plan struct {
	plan.Step
	// Actions are to be taken in order.
	Actions []Action
	// SliceActions come before them, and are taken also while IsDraining.
	SliceActions []Action
	Needs        Needs
	// IsRateLimited says that a clock starts the step, and may do so in many namespaces at once.
	IsRateLimited bool
	// IsDraining says that the step is one of deleting the Pods, and waiting for them to go.
	IsDraining bool
	// IsRecordLast says that the record must not be written unless every other write has succeeded.
	IsRecordLast bool
	// Status is nil unless a claim asks for sleep.
	Status *Status
}

// Needs says that a step is left out until the Input has those fields.
type Needs struct {
	Running, BackedOff, Exposed bool
}

// The writes of this job, beside plan.WriteRecord.
const (
	CreateQuota  plan.Verb = "create quota"
	DeletePod    plan.Verb = "delete pod"
	DeleteQuota  plan.Verb = "delete quota"
	WakeWorkload plan.Verb = "wake workload"
	CreateSlice  plan.Verb = "create slice"
	UpdateSlice  plan.Verb = "update slice"
	DeleteSlice  plan.Verb = "delete slice"
)

// Action is one write.
type Action struct {
	plan.Write
	// Quota is the one to create or to delete.
	Quota *Quota
	// Slice is the one to write or to delete. A port whose Number is 0 is to get a free one.
	Slice *Slice
	// WokenBy is set on the write of the record that counts as the wake.
	WokenBy record.Cause
	// Pod is the one to delete.
	Pod *ServingPod
	// Record is the Namespace's record, changed only in its Sleep.
	Record *record.Record
}
