package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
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

// planSleep puts an idle namespace to sleep, and wakes one that should not be asleep.
//
// To fall asleep: create the quota, record Draining, delete the Pods once the quota is enforced, record Asleep.
// To wake: delete the quota, wake the workloads and record Waking, wake those that still lag and record the end.
// The quota changes before the record does, so a quota that is missing while the record says asleep is always a wake.
func (p *planner) planSleep(update *recordUpdate) {
	apps := p.claimants(update)
	asked := slices.ContainsFunc(apps, func(app *appState) bool { return app.schedule.isSet() })
	hasQuota := p.Quota.isBerths(p.Installation())
	if !asked && !hasQuota && update.Sleep == nil {
		return
	}
	if p.QuotaUnknown {
		p.warnOfSleep(apps, false, "Berth cannot list and watch ResourceQuotas, so namespace "+p.Name+" neither sleeps nor wakes; run berth doctor")
		p.revisitAt(p.Now.Add(time.Minute))
		return
	}
	sleep := new(*cmp.Or(update.Sleep, &record.Sleep{}))
	update.Sleep = sleep

	status := &SleepStatus{Reason: "no Application asks it to sleep", isAwaited: len(update.Claims) == 0}
	switch {
	case !p.seesApplications() && update.Active():
		// Only the Namespace itself can end the sleep, since a restart must not.
		if hasQuota && !p.Now.Before(p.Namespace.AwakeUntil) {
			return
		}
		status.Reason = "it was woken by hand"
	case asked:
		status = p.updateIdleTime(update, apps)
	}

	switch {
	case hasQuota && !status.ShouldSleep:
		p.deleteQuota(status)
	case !hasQuota && sleep.Phase != "":
		p.wakeWorkloads(update, status.Reason)
	case status.ShouldSleep:
		p.fallAsleep(update, apps, status.Reason)
	}
	if sleep.Phase == "" && (sleep.ActiveAt.IsZero() || !asked && p.seesApplications()) {
		update.Sleep = nil
	}
}

// updateIdleTime records any activity, and says whether the namespace should then be asleep.
func (p *planner) updateIdleTime(update *recordUpdate, apps []*appState) *SleepStatus {
	activity := p.noteActivity(update.Sleep, apps)
	status := p.sleepStatus(update, apps)
	quotaLifted := p.Quota == nil && update.IsAsleep() || p.Quota != nil && p.Quota.AllowsPods
	if status.ShouldSleep && quotaLifted {
		activity, update.Sleep.ActiveAt = "someone removed or changed its ResourceQuota "+v1alpha1.SleepQuota, p.deadlineAfter(0)
		status = p.sleepStatus(update, apps)
	}
	if activity != "" && !status.Never {
		status.Reason, status.isAwaited = activity, true
	}
	// A value that cannot be read has a Warning of its own.
	if status.Never && !slices.ContainsFunc(apps, func(app *appState) bool { return len(app.schedule.warnings) > 0 }) {
		p.warnOfSleep(apps, true, fmt.Sprintf("Namespace %s never sleeps: %s", p.Name, status.Reason))
	}
	p.plan.Sleep = status
	return status
}

// warnOfSleep warns the Applications that ask for sleep.
func (p *planner) warnOfSleep(apps []*appState, advisory bool, note string) {
	for _, app := range apps {
		if app.schedule.isSet() && app.live() {
			p.plan.Warnings = append(p.plan.Warnings, Event{
				Regarding: app.reference(), Warning: true, Advisory: advisory, Reason: v1alpha1.ReasonCannotSleep, Note: note,
			})
		}
	}
}

func (p *planner) fallAsleep(update *recordUpdate, apps []*appState, reason string) {
	sleep := update.Sleep
	switch {
	case sleep.Phase == record.Asleep, p.Quota == nil && !p.takeTurn(TurnToSleep):
	case sleep.Phase == record.Draining && !p.Quota.Enforced:
		p.revisitAt(sleep.Since.Add(quotaPatience))
		if p.Now.Sub(sleep.Since) >= quotaPatience {
			p.warnOfSleep(apps, false, fmt.Sprintf("Kubernetes has not filled in the status of ResourceQuota %s in namespace %s, "+
				"so Berth deletes no Pod yet; check that kube-controller-manager runs its resourcequota controller", v1alpha1.SleepQuota, p.Name))
		}
	case p.Running == nil:
		p.plan.NeedsRunning = true
	case p.Quota == nil:
		quota := &Quota{IsBerths: true, Installation: p.Installation(), StopsJobs: p.Running.HasCronJobs}
		p.addAction(Action{Verb: CreateQuota, Object: p.quotaReference(), Quota: quota, Reason: "the namespace is to sleep, since " + reason})
	case sleep.Phase != record.Draining:
		sleep.Phase, sleep.Since = record.Draining, p.deadlineAfter(0)
		sleep.Freed, sleep.Owners = p.Running.requests(), p.Running.customOwners()
		p.addEvents(update, v1alpha1.ReasonSleeping, fmt.Sprintf("Namespace %s goes to sleep, since %s. That frees %s. A push, a sync or %s wakes it",
			p.Name, reason, DescribeRequests(sleep.Freed), p.command("wake")), update.Claims...)
	case len(p.Running.Pods) == 0:
		sleep.Phase = record.Asleep
	default:
		for _, pod := range p.Running.Pods[:min(len(p.Running.Pods), maxPodsInStep)] {
			object := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Name, Name: pod.Name, UID: pod.UID}
			p.addAction(Action{Verb: DeletePod, Object: object, Reason: "its namespace sleeps"})
		}
		p.revisitAt(p.Now.Add(recheckAfter))
	}
}

func (p *planner) deleteQuota(status *SleepStatus) {
	if status.isAwaited || p.takeTurn(TurnToWake) {
		p.addAction(Action{Verb: DeleteQuota, Object: p.quotaReference(), Quota: p.Quota, Reason: "the namespace is to wake, since " + status.Reason})
	}
}

// wakeWorkloads has the controllers try again at once. Each refusal by the quota has doubled their wait, up to a quarter of an hour.
func (p *planner) wakeWorkloads(update *recordUpdate, reason string) {
	sleep := update.Sleep
	isRecheck := sleep.Phase == record.Waking
	if recheckAt := sleep.Since.Add(recheckAfter); isRecheck && p.Now.Before(recheckAt) {
		p.revisitAt(recheckAt)
		return
	}
	if p.Stalled == nil {
		p.plan.NeedsStalled = true
		return
	}
	for _, workload := range slices.Concat(p.Stalled.Workloads, sleep.Owners) {
		object := corev1.ObjectReference{APIVersion: workload.APIVersion, Kind: workload.Kind, Namespace: p.Name, Name: workload.Name}
		p.addAction(Action{Verb: WakeWorkload, Object: object, Reason: "its controller may have backed off while the namespace slept"})
	}
	sleep.Phase, sleep.Since, sleep.Freed, sleep.Owners = "", time.Time{}, record.Requests{}, nil
	if isRecheck {
		return
	}
	sleep.Phase, sleep.Since = record.Waking, p.Now.Truncate(time.Second).UTC()
	p.addEvents(update, v1alpha1.ReasonWoken, fmt.Sprintf("Namespace %s is awake, since %s", p.Name, reason), update.Claims...)
}

func (p *planner) quotaReference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "ResourceQuota", Namespace: p.Name, Name: v1alpha1.SleepQuota}
}
