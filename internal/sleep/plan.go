package sleep

import (
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Input is everything that decides whether one namespace sleeps. Decide never modifies it.
type Input struct {
	plan.Input
	Workloads
}

// Workloads is what this job alone knows of a namespace.
type Workloads struct {
	// Quota is the ResourceQuota berth-sleep, or nil. QuotaUnknown says that Berth has not been able to read it.
	Quota        *Quota
	QuotaUnknown bool
	// Running and BackedOff are set where a Plan has asked for them.
	Running   *Running
	BackedOff *BackedOffWorkloads
}

// Plan is the next step in falling asleep or waking.
type Plan struct {
	plan.Step
	// Actions are to be taken in order.
	Actions []Action
	// These say that a step is left out until an Input has Running, or BackedOff.
	NeedsRunning, NeedsBackedOff bool
	// IsRateLimited says that a clock starts the step, and may do so in many namespaces at once.
	IsRateLimited bool
	// Status is nil unless a claim asks for sleep.
	Status *Status
}

// The writes of this job, beside plan.WriteRecord.
const (
	CreateQuota  plan.Verb = "create quota"
	DeletePod    plan.Verb = "delete pod"
	DeleteQuota  plan.Verb = "delete quota"
	WakeWorkload plan.Verb = "wake workload"
)

// Action is one write.
type Action struct {
	plan.Write
	// Quota is the one to create or to delete.
	Quota *Quota
	// Record is the Namespace's record, changed only in its Sleep.
	Record *record.Record
}
