package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/sleep"
)

// Sleep is the state of a namespace that is asked to sleep, or is still asleep.
type Sleep struct {
	// State is Awake, FallingAsleep or Asleep.
	State string `json:"state"`
	// Reason is why it should be asleep, or should be awake.
	Reason string `json:"reason"`
	// Never says that it cannot sleep as things are set up.
	Never bool      `json:"never"`
	Since time.Time `json:"since,omitzero"`
	// Next is when it will fall asleep or wake, if there is no activity before.
	Next  time.Time `json:"next,omitzero"`
	Freed Freed     `json:"freed"`
	// Saved is the sum over all of its sleeps.
	Saved record.Savings `json:"saved"`
	// WakeOnRequest names the Services that lead to the waker.
	WakeOnRequest []string `json:"wakeOnRequest,omitempty"`
}

// The states of a Sleep.
const (
	SleepAwake         = "Awake"
	SleepFallingAsleep = "FallingAsleep"
	SleepAsleep        = "Asleep"
)

// Freed is what the Pods that sleep has deleted had requested.
type Freed struct {
	Pods        int   `json:"pods"`
	MilliCPU    int64 `json:"milliCPU"`
	MemoryBytes int64 `json:"memoryBytes"`
}

func (f Freed) String() string { return sleep.DescribeRequests(record.Requests(f)) }

// Expiry is a namespace that has berth.dev/expires.
type Expiry struct {
	// Cluster is absent for the hub.
	Cluster   string    `json:"cluster,omitempty"`
	Namespace string    `json:"namespace"`
	At        time.Time `json:"at"`
	// KeptBecause is empty if nothing is known to keep it past that time.
	KeptBecause string `json:"keptBecause"`
}

// SleepOf is nil for a namespace that has nothing to do with sleep.
func SleepOf(f *Forecast) *Sleep {
	ns := f.Now.Namespace
	if !ns.Live() || f.Sleep == nil && !ns.Record.IsDrainingOrAsleep() {
		return nil
	}
	report := &Sleep{State: SleepAwake}
	if ns.Record.IsDrainingOrAsleep() {
		stored := ns.Record.Sleep
		report.State, report.Since, report.Freed = SleepAsleep, stored.Since, Freed(stored.Freed)
		if stored.Phase == record.Draining {
			report.State, report.Freed = SleepFallingAsleep, Freed{}
		}
	}
	if ns.MaySleep() {
		report.Saved = ns.Record.Sleep.SavedBy(f.Now.Now)
	}
	for _, s := range f.Now.Workloads.WakerSlices(f.Now.Cluster.Installation) {
		report.WakeOnRequest = append(report.WakeOnRequest, s.Service)
	}
	report.WakeOnRequest = slices.Compact(report.WakeOnRequest)
	if f.Sleep != nil {
		report.Reason, report.Never, report.Next = f.Sleep.Reason, f.Sleep.Never, f.Sleep.Next.UTC()
	}
	return report
}

// Waker is the waker of one cluster.
type Waker struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	ReadyPods int    `json:"readyPods"`
}

// Wakers are those whose Pods the user may see, by cluster.
func (s *Snapshot) Wakers() []Waker {
	wakers := []Waker{}
	for cluster, waker := range s.View.Wakers() {
		if waker.IsRead {
			wakers = append(wakers, Waker{Cluster: cluster, Namespace: waker.Namespace, ReadyPods: waker.ReadyPods()})
		}
	}
	slices.SortFunc(wakers, func(a, b Waker) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return wakers
}

// ReasonWakerDown is the reason of a Warning that only the commands give.
const ReasonWakerDown = "WakerDown"

// WakerWarnings has one for each waker that is down.
func (s *Snapshot) WakerWarnings() (warnings []Warning) {
	for _, waker := range s.Wakers() {
		if waker.ReadyPods == 0 {
			warnings = append(warnings, Warning{
				Object:  Object{Cluster: plan.Key{Cluster: waker.Cluster}.OtherCluster(), Kind: "Deployment", Namespace: waker.Namespace, Name: v1alpha1.Waker},
				Reason:  ReasonWakerDown,
				Message: "The waker has no ready Pod, so no request wakes a preview; look at its Pods' Events and logs",
			})
		}
	}
	return warnings
}

// ExpiryOf is nil for a namespace that does not expire.
func ExpiryOf(f *Forecast) *Expiry {
	ns := f.Now.Namespace
	if !ns.Live() || ns.Expires.IsZero() {
		return nil
	}
	expiry := &Expiry{Cluster: f.Now.Key().OtherCluster(), Namespace: ns.Name, At: ns.Expires}
	// The planner has no more to say about a namespace once it has planned its deletion.
	if f.Expiry != nil {
		expiry.At, expiry.KeptBecause = f.Expiry.At, f.Expiry.KeptBecause
	}
	isDue := expiry.KeptBecause == "" && !expiry.At.After(f.Now.Now)
	if isDue && IsUnreadable(f.Unreadable) {
		expiry.KeptBecause = "its contents cannot be read"
	}
	return expiry
}

// ExpiriesOf has the soonest first.
func ExpiriesOf(forecasts []*Forecast) []Expiry {
	expiries := []Expiry{}
	for _, f := range forecasts {
		if expiry := ExpiryOf(f); expiry != nil {
			expiries = append(expiries, *expiry)
		}
	}
	slices.SortStableFunc(expiries, func(a, b Expiry) int { return a.At.Compare(b.At) })
	return expiries
}
