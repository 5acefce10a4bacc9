// Package sleep decides when a namespace sleeps, and the steps of falling asleep and of waking. It is pure, as
// package plan describes. Its state is the record's Sleep, which no other job changes.
package sleep

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// recheckAfter is the wait before a second look, after deleting Pods or waking workloads.
	// Admission learns of a quota from a cache, so for a moment it may still act on the state before.
	recheckAfter = 2 * time.Second
	// maxPodsInStep keeps a large namespace from holding a worker, and its own wake, for long.
	maxPodsInStep = 50
	// quotaPatience is how long Kubernetes may take to enforce a quota before Berth warns.
	quotaPatience = 2 * time.Minute
)

// Concerns reports whether a namespace has anything to do with sleep. If not, Decide returns an empty Plan.
func Concerns(in *Input) bool {
	asks := func(app plan.Application) bool { return readSchedule(&app).isSet() }
	return in.Quota != nil || in.Namespace.MaySleep() || slices.ContainsFunc(in.Applications, asks)
}

// Decide puts an idle namespace to sleep, and wakes one that should not be asleep.
//
// To fall asleep: create the quota, record Draining, delete the Pods once the quota is enforced, record Asleep.
// To wake: delete the quota, wake the workloads and record Waking, wake those that still lag and record the end.
// The quota changes before the record does, so a quota that is missing while the record says asleep is always a wake.
func Decide(in *Input) Plan {
	if !Concerns(in) {
		return Plan{}
	}
	p := newPlanner(in)
	p.warnOfSchedules()
	if p.CanPlan() && in.Namespace.Live() {
		p.planSleep()
	}
	p.plan.Step = p.Step
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*claimant.Evaluation
	Workloads
	plan Plan
	// claimants are the Applications behind the stored claims.
	claimants []*claimant.App
	schedules map[*claimant.App]schedule
	// state is the record's Sleep as it should become, and events go with its write.
	state  record.Sleep
	events []plan.Event
}

func newPlanner(in *Input) *planner {
	p := &planner{Evaluation: claimant.Evaluate(&in.Input), Workloads: in.Workloads, schedules: map[*claimant.App]schedule{}}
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
		if hasQuota && !p.Now.Before(p.Namespace.AwakeUntil) {
			return
		}
		status.Reason = "it was woken by hand"
	case asked:
		status = p.updateIdleTime()
	}

	switch {
	case hasQuota && !status.ShouldSleep:
		p.plan.IsRateLimited = !status.isAwaited
		p.addAction(Action{
			Write: plan.Write{Verb: DeleteQuota, Object: p.quotaReference(), Reason: "the namespace is to wake, since " + status.Reason},
			Quota: p.Quota,
		})
	case !hasQuota && p.state.Phase != "":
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
	status := p.status()
	quotaLifted := p.Quota == nil && p.Stored.IsAsleep() || p.Quota != nil && p.Quota.AllowsPods
	if status.ShouldSleep && quotaLifted {
		activity, p.state.ActiveAt = "someone removed or changed its ResourceQuota "+v1alpha1.SleepQuota, p.DeadlineAfter(0)
		status = p.status()
	}
	if activity != "" && !status.Never {
		status.Reason, status.isAwaited = activity, true
	}
	// A value that cannot be read has a Warning of its own.
	if status.Never && !slices.ContainsFunc(p.claimants, func(app *claimant.App) bool { return len(p.schedules[app].warnings) > 0 }) {
		p.warnOfSleep(p.Advise, fmt.Sprintf("Namespace %s never sleeps: %s", p.Name, status.Reason))
	}
	p.plan.Status = status
	return status
}

func (p *planner) fallAsleep(reason string) {
	switch {
	case p.state.Phase == record.Asleep:
	case p.state.Phase == record.Draining && !p.Quota.Enforced:
		if p.DeadlinePassed(p.state.Since.Add(quotaPatience)) {
			p.warnOfSleep(p.Warn, fmt.Sprintf("Kubernetes has not filled in the status of ResourceQuota %s in namespace %s, "+
				"so Berth deletes no Pod yet; check that kube-controller-manager runs its resourcequota controller", v1alpha1.SleepQuota, p.Name))
		}
	case p.Running == nil:
		p.plan.NeedsRunning = true
	case p.Quota == nil:
		p.plan.IsRateLimited = true
		quota := &Quota{IsBerths: true, Installation: p.Cluster.Installation, StopsJobs: p.Running.HasCronJobs}
		p.addAction(Action{
			Write: plan.Write{Verb: CreateQuota, Object: p.quotaReference(), Reason: "the namespace is to sleep, since " + reason},
			Quota: quota,
		})
	case p.state.Phase != record.Draining:
		p.state.Phase, p.state.Since = record.Draining, p.DeadlineAfter(0)
		p.state.Freed, p.state.Owners = p.Running.requests(), p.Running.customOwners()
		p.events = p.EventsFor(v1alpha1.ReasonSleeping, fmt.Sprintf("Namespace %s goes to sleep, since %s. That frees %s. A push, a sync or %s wakes it",
			p.Name, reason, DescribeRequests(p.state.Freed), p.Command("wake")), p.Namespace.Claims()...)
	case len(p.Running.Pods) == 0:
		p.state.Phase = record.Asleep
	default:
		for _, pod := range p.Running.Pods[:min(len(p.Running.Pods), maxPodsInStep)] {
			object := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID}
			p.addAction(Action{Write: plan.Write{Verb: DeletePod, Object: object, Reason: "its namespace sleeps"}})
		}
		p.RequeueAt(p.Now.Add(recheckAfter), plan.Normal)
	}
}

// wakeWorkloads has the controllers try again at once. Each refusal by the quota has doubled their wait, up to a quarter of an hour.
func (p *planner) wakeWorkloads(reason string) {
	isRecheck := p.state.Phase == record.Waking
	if isRecheck && !p.DeadlinePassed(p.state.Since.Add(recheckAfter)) {
		return
	}
	if p.BackedOff == nil {
		p.plan.NeedsBackedOff = true
		return
	}
	for _, workload := range slices.Concat(p.BackedOff.Workloads, p.state.Owners) {
		object := corev1.ObjectReference{APIVersion: workload.APIVersion, Kind: workload.Kind, Namespace: p.Name, Name: workload.Name}
		p.addAction(Action{
			Write: plan.Write{Verb: WakeWorkload, Object: object, Reason: "its controller may have backed off while the namespace slept"},
		})
	}
	p.state.Phase, p.state.Since, p.state.Freed, p.state.Owners = "", time.Time{}, record.Requests{}, nil
	if !isRecheck {
		p.state.Phase, p.state.Since = record.Waking, p.Now.Truncate(time.Second).UTC()
		p.events = p.EventsFor(v1alpha1.ReasonWoken, fmt.Sprintf("Namespace %s is awake, since %s", p.Name, reason), p.Namespace.Claims()...)
	}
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
	p.addAction(Action{
		Write:  plan.Write{Verb: plan.WriteRecord, Object: p.NamespaceReference(), Reason: reason, Events: p.events},
		Record: &next,
	})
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
