package sleep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// recheckAfter is the wait before the workloads are woken a second time. Admission learns from a cache
// that the quota is gone, so for a moment it may go on refusing Pods.
const recheckAfter = 2 * time.Second

// wakeWorkloads has the controllers try again at once. Each refusal by the quota has doubled their wait, up to a quarter of an hour.
func (p *planner) wakeWorkloads(reason string) {
	isRecheck := p.state.Phase == record.Waking
	if isRecheck && !p.DeadlinePassed(p.state.Since.Add(recheckAfter)) {
		return
	}
	if p.BackedOff == nil {
		p.plan.Needs.BackedOff = true
		return
	}
	for _, workload := range slices.Concat(p.BackedOff.Workloads, p.state.Owners) {
		object := corev1.ObjectReference{APIVersion: workload.APIVersion, Kind: workload.Kind, Namespace: p.Name, Name: workload.Name}
		p.addAction(Action{
			Write: plan.Write{Verb: WakeWorkload, Object: object, Reason: "its controller may have backed off while the namespace slept"},
		})
	}
	if isRecheck {
		p.plan.IsRecordLast = true
		p.state.Phase, p.state.Since, p.state.Owners = "", time.Time{}, nil
		return
	}
	p.wokenBy, p.state.WokenBy, p.state.Saved = cmp.Or(p.state.WokenBy, p.wokenBy), "", p.state.SavedBy(p.Now)
	if p.wokenBy == record.ByRequest {
		reason = requestReason
	}
	p.state.Phase, p.state.Since, p.state.Freed = record.Waking, p.Now.Truncate(time.Second).UTC(), record.Requests{}
	p.events = p.EventsFor(v1alpha1.ReasonWoken, fmt.Sprintf("Namespace %s is awake, since %s", p.Name, reason), p.Namespace.Claims()...)
}

// Describe tells an Application since when its namespace sleeps, and what wakes it. It is empty while that is awake.
func Describe(in *Input, app *plan.Application) string {
	ns := in.Namespace
	if in.Cluster.Outage != nil || !ns.Live() || !ns.IsClaimedBy(app.UID) || !ns.Record.IsDrainingOrAsleep() {
		return ""
	}
	state := "asleep"
	if !ns.Record.IsAsleep() {
		state = "falling asleep"
	}
	ways := []string{"the Sync button", "a push that changes what it deploys"}
	if len(in.WakerSlices(in.Cluster.Installation)) > 0 {
		ways = slices.Insert(ways, 0, "opening its link")
	}
	if readSchedule(app).hours != nil {
		ways = append(ways, "the start of its "+v1alpha1.AnnotationAwakeHours)
	}
	return fmt.Sprintf("Namespace %s has been %s since %s. It is woken by %s, or %s.",
		in.Name, state, ns.Record.Sleep.Since.Format(time.RFC3339), strings.Join(ways, ", "), in.Command("wake"))
}
