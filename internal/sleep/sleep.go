// Package sleep decides when a namespace sleeps, and the steps of falling asleep and of waking. It is pure, as
// package plan describes. Its state is the record's Sleep, which no other job changes.
package sleep

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

// Concerns reports whether a namespace has anything to do with sleep. If not, Decide returns an empty Plan.
func Concerns(in *Input) bool {
	asks := func(app plan.Application) bool { return readSchedule(&app).isSet() }
	return in.Quota != nil || in.Namespace.MaySleep() || len(in.WakerSlices(in.Cluster.Installation)) > 0 || slices.ContainsFunc(in.Applications, asks)
}

// Decide puts an idle namespace to sleep, and wakes one that should not be asleep.
//
// To fall asleep: make the slices, create the quota, lead the Services to the waker, record Draining,
// delete the Pods once the quota is enforced, record Asleep once they have gone.
// To wake: delete the quota, wake the workloads and record Waking, wake those that still lag and record the end.
// The quota changes before the record does, so a quota that is missing while the record says asleep is always a wake.
func Decide(in *Input) Plan {
	if !Concerns(in) {
		return Plan{}
	}
	p := newPlanner(in)
	p.warnOfSchedules()
	p.warnOfUnservedCluster()
	if p.CanPlan() && in.Namespace.Live() {
		p.planSleep()
		p.planSlices()
	}
	p.plan.Step = p.Step
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*claimant.Evaluation
	Workloads
	traffic  Traffic
	siblings []Sibling
	plan     Plan
	// claimants are the Applications behind the stored claims.
	claimants []*claimant.App
	schedules map[*claimant.App]schedule
	// state is the record's Sleep as it should become, and events go with its write.
	state  record.Sleep
	events []plan.Event
	// wokenBy is the cause, if the namespace wakes in this step.
	wokenBy record.Cause
}

func newPlanner(in *Input) *planner {
	p := &planner{
		Evaluation: claimant.Evaluate(&in.Input), Workloads: in.Workloads, traffic: in.Traffic, siblings: in.Siblings,
		schedules: map[*claimant.App]schedule{}, wokenBy: record.ByOther,
	}
	p.claimants = p.Claimants(in.Namespace.Claims())
	for _, app := range p.Apps {
		p.schedules[app] = readSchedule(app.Application)
	}
	if in.Namespace.MaySleep() {
		p.state = *p.Stored.Sleep
	}
	return p
}

func (p *planner) planSleep() {
	asked := slices.ContainsFunc(p.claimants, func(app *claimant.App) bool { return p.schedules[app].isSet() })
	hasQuota := p.Quota.isBerths(p.Cluster.Installation)
	if !asked && !hasQuota && !p.Namespace.MaySleep() {
		return
	}
	if p.QuotaUnknown {
		p.warnOfSleep(p.Warn, "Berth cannot list and watch ResourceQuotas, so namespace "+p.Name+" neither sleeps nor wakes; run berth doctor")
		p.RevisitAt(p.Now.Add(time.Minute))
		return
	}
	status := &Status{Reason: "no Application asks it to sleep", isAwaited: len(p.Namespace.Claims()) == 0}
	switch {
	case !p.SeesApplications() && p.Stored.Active():
		// Only the Namespace itself can end the sleep, since a restart must not.
		switch {
		case hasQuota && p.Quota.IsRequested:
			status.Reason, p.wokenBy, p.state.ActiveAt = requestReason, record.ByRequest, p.DeadlineAfter(0)
		case hasQuota && !p.Now.Before(p.Namespace.AwakeUntil):
			return
		default:
			status.Reason, p.wokenBy = "it was woken by hand", record.ByHand
		}
	case asked:
		status = p.updateIdleTime()
	}

	switch {
	case hasQuota && !status.ShouldSleep:
		p.plan.IsRateLimited, p.state.WokenBy = !status.isAwaited, p.wokenBy
		p.addAction(Action{
			Write: plan.Write{Verb: DeleteQuota, Object: p.quotaReference(), Reason: "the namespace is to wake, since " + status.Reason},
			Quota: p.Quota,
		})
	case !hasQuota && (p.Stored.IsDrainingOrAsleep() || p.state.Phase == record.Waking && !status.ShouldSleep):
		p.wakeWorkloads(status.Reason)
	case status.ShouldSleep:
		p.fallAsleep(status.Reason)
	}
	if p.state.Phase == "" && (p.state.ActiveAt.IsZero() || !asked && p.SeesApplications()) {
		p.writeState(nil)
	} else {
		p.writeState(&p.state)
	}
}

// updateIdleTime records any activity, and says whether the namespace should then be asleep.
func (p *planner) updateIdleTime() *Status {
	activity := p.noteActivity()
	p.noteTraffic()
	status := p.status()
	quotaLifted := p.Quota == nil && p.Stored.IsDrainingOrAsleep() || p.Quota != nil && p.Quota.AllowsPods
	if status.ShouldSleep && quotaLifted {
		activity, p.state.ActiveAt = "someone removed or changed its ResourceQuota "+v1alpha1.SleepQuota, p.DeadlineAfter(0)
		p.wokenBy = record.ByHand
		status = p.status()
	}
	if activity != "" && !status.Never {
		status.Reason, status.isAwaited = activity, true
	}
	// A value that cannot be read has a Warning of its own.
	if status.Never && !slices.ContainsFunc(p.claimants, func(app *claimant.App) bool { return len(p.schedules[app].warnings) > 0 }) {
		p.warnOfSleep(p.Advise, fmt.Sprintf("Namespace %s never sleeps: %s", p.Name, status.Reason))
	}
	takesAPlace := func(app *claimant.App) bool {
		return p.schedules[app].isExempt || status.Never && p.schedules[app].maxAwake > 0
	}
	p.plan.Status, p.state.Pinned = status, slices.ContainsFunc(p.claimants, takesAPlace)
	return status
}

// writeState stores a state that has changed. It waits for package lifecycle to complete a new record, or to restore a lost one.
func (p *planner) writeState(state *record.Sleep) {
	if p.Stored == nil || p.Stored.UID == "" || p.Namespace.RecordLost {
		return
	}
	next := *p.Stored
	next.Sleep = state
	if next.Equal(p.Stored) {
		return
	}
	reason := "its idle time is out of date"
	if len(p.events) > 0 {
		reason = p.events[len(p.events)-1].Note
	}
	action := Action{Write: plan.Write{Verb: plan.WriteRecord, Object: p.NamespaceReference(), Reason: reason, Events: p.events}, Record: &next}
	if p.Stored.IsDrainingOrAsleep() && !next.IsDrainingOrAsleep() {
		action.WokenBy = p.wokenBy
	}
	p.addAction(action)
}

// warnOfSchedules warns of the sleep settings that cannot be read.
func (p *planner) warnOfSchedules() {
	for _, app := range p.Apps {
		for _, message := range p.schedules[app].warnings {
			if p.IsWarnedHere(app) {
				p.Warn(app.Reference(), v1alpha1.ReasonInvalidValue, message)
			}
		}
	}
}

// warnOfUnservedCluster gives the way to wake a namespace whose cluster may have left --clusters while it slept.
func (p *planner) warnOfUnservedCluster() {
	apps, outage := p.Apps, p.Cluster.Outage
	hasLeft := outage != nil && (outage.Kind == plan.Unregistered || outage.Kind == plan.Refused) && p.Argo.Readable
	if hasLeft {
		apps = p.UncheckedApps()
	}
	for _, app := range apps {
		isUnserved := hasLeft || app.Locality == argocd.Remote
		if isUnserved && app.Managed && p.IsWarnedHere(app) && plan.IsNamespaceName(p.Name) && readSchedule(app.Application).isSet() {
			p.Warn(app.Reference(), v1alpha1.ReasonCannotSleep, fmt.Sprintf("Berth does not serve the cluster, so namespace %s neither sleeps nor wakes. "+
				"If it is asleep, wake it there with: kubectl --namespace %[1]s delete resourcequota %s", p.Name, v1alpha1.SleepQuota))
		}
	}
}

// warnOfSleep tells the Applications that ask for sleep why there is none. warn is Warn or Advise.
func (p *planner) warnOfSleep(warn func(regarding corev1.ObjectReference, reason, note string), note string) {
	for _, app := range p.claimants {
		if p.schedules[app].isSet() && app.Live() {
			warn(app.Reference(), v1alpha1.ReasonCannotSleep, note)
		}
	}
}

func (p *planner) addAction(action Action) { p.plan.Actions = append(p.plan.Actions, action) }

func (p *planner) quotaReference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "ResourceQuota", Namespace: p.Name, Name: v1alpha1.SleepQuota}
}
