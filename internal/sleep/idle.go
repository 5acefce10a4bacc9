package sleep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// maxSleepingClaims keeps record.Sleep from taking a full record past the size of an annotation.
	maxSleepingClaims = 100
	// A self-heal that runs for longer than stuckSyncAfter is likely to be waiting for Pods, and would hold up the next push.
	stuckSyncAfter = 30 * time.Second

	requestReason = "a request has come for it"
)

// Status says whether a namespace should be asleep, and why.
type Status struct {
	ShouldSleep bool
	// Reason is a clause, such as "a sync of Application argocd/pr-42 is running".
	Reason string
	// Next is when the clock alone will change ShouldSleep, or zero.
	Next time.Time
	// Never says that the namespace cannot sleep as things are set up.
	Never bool

	// isAwaited says that a person or a hook needs the Pods now.
	isAwaited bool
}

// noteActivity brings the record's idle time up to date. It describes the activity that it finds, or is empty.
func (p *planner) noteActivity() (activity string) {
	if until := p.Namespace.AwakeUntil; !until.Equal(p.state.AwakeUntil) {
		if until.After(p.state.ActiveAt) {
			activity, p.wokenBy = "someone set its "+v1alpha1.AnnotationAwakeUntil, record.ByHand
		}
		p.state.AwakeUntil = until
	}
	syncs := map[types.UID]record.Sync{}
	for _, app := range p.claimants[:min(len(p.claimants), maxSleepingClaims)] {
		before, known := p.state.Syncs[app.UID]
		// Argo CD clears an Application's status at the start of each sync, so what is not there has not changed.
		after := record.Sync{
			Source: string(app.Spec.Source + app.Spec.Sources), Revision: cmp.Or(string(app.SyncedRevision()), before.Revision), ByPersonAt: before.ByPersonAt,
		}
		if startedAt := app.PersonSyncedAt(); !startedAt.IsZero() {
			after.ByPersonAt = startedAt.Unix()
		}
		syncs[app.UID] = after
		isRequestedByPerson := app.Operation.IsByPerson() && app.SyncRunningSince().IsZero()
		switch name := app.Claim.Application(); {
		case !known:
			activity = "Application " + name + " has claimed it"
		case after.ByPersonAt != before.ByPersonAt, p.Stored.IsDrainingOrAsleep() && isRequestedByPerson:
			activity, p.wokenBy = "someone started a sync of Application "+name, record.BySync
		case after != before:
			activity, p.wokenBy = "Application "+name+" has a new revision", record.ByPush
		}
	}
	p.state.Syncs = syncs
	if p.Quota.isBerths(p.Cluster.Installation) && p.Quota.IsRequested {
		activity, p.wokenBy = requestReason, record.ByRequest
	}
	if activity != "" {
		p.state.ActiveAt = p.DeadlineAfter(0)
	}
	return activity
}

// noteTraffic counts the requests to an awake namespace. Those to a sleeping one include the monitors that the waker has turned away.
func (p *planner) noteTraffic() {
	if p.Quota == nil && !p.Stored.IsDrainingOrAsleep() {
		p.state.ActiveAt = plan.Later(p.state.ActiveAt, p.traffic.SeenAt.Truncate(time.Second).UTC())
	}
}

// awaitTraffic keeps an idle namespace awake until a query has shown that it was idle to the end.
func (p *planner) awaitTraffic(status *Status) {
	if !status.ShouldSleep || !p.traffic.IsQueried || p.Quota != nil || p.Stored.IsDrainingOrAsleep() {
		return
	}
	if p.traffic.Failure != "" {
		*status = Status{Reason: "--activity-query fails, so Berth cannot tell whether it is in use: " + p.traffic.Failure}
		p.warnOfSleep(p.Warn, fmt.Sprintf("Namespace %s stays awake, since %s", p.Name, status.Reason))
	} else if wasIdle, _, _ := p.isIdleAt(plan.Later(p.traffic.AsOf, p.state.ActiveAt)); !wasIdle {
		*status = Status{Reason: "the next --activity-query may show that it is in use"}
	}
}

// status decides whether a namespace should be asleep, of whose claimants one at least asks for that.
func (p *planner) status() *Status {
	if reason := p.claimInFlux(); reason != "" {
		return &Status{Reason: reason, isAwaited: true}
	}
	sync := p.syncNeedingPods()
	if never := p.whyNeverAsleep(); never != "" || sync != "" {
		return &Status{Reason: cmp.Or(never, sync), Never: never != "", isAwaited: sync != ""}
	}
	status := &Status{isAwaited: p.Now.Before(p.Namespace.AwakeUntil)}
	var change time.Time
	status.ShouldSleep, status.Reason, change = p.isIdleAt(p.Now)
	p.RevisitAt(change)
	// Hours that never leave a common gap would go on for ever.
	const maxChanges = 16
	for i := 0; i < maxChanges && !change.IsZero() && status.Next.IsZero(); i++ {
		idle, _, following := p.isIdleAt(change)
		if idle != status.ShouldSleep {
			status.Next = change
		}
		change = following
	}
	if !status.ShouldSleep && p.wokenBy == record.ByOther && p.hoursStartedSince(p.state.Since) {
		p.wokenBy = record.ByHours
	}
	p.awaitTraffic(status)
	p.applyCap(status)
	return status
}

// isIdleAt goes by the clock alone. change is the next time at which the answer may differ, or zero.
func (p *planner) isIdleAt(moment time.Time) (idle bool, reason string, change time.Time) {
	var changes []time.Time
	var idleReason, awakeReason string
	for _, app := range p.claimants {
		reason, ownChanges := p.schedules[app].idleReason(moment, p.state.ActiveAt)
		idleReason, changes = reason, append(changes, ownChanges...)
		if reason != "" {
			continue
		}
		awakeReason = "its last activity was at " + p.state.ActiveAt.Format(time.RFC3339)
		if last, _ := p.schedules[app].hours.Around(moment); moment.Before(last.End) {
			awakeReason = "it is within its " + v1alpha1.AnnotationAwakeHours
		}
	}
	if until := p.Namespace.AwakeUntil; moment.Before(until) {
		awakeReason, changes = "its "+v1alpha1.AnnotationAwakeUntil+" is "+until.Format(time.RFC3339), append(changes, until)
	}
	if len(changes) > 0 {
		change = slices.MinFunc(changes, time.Time.Compare)
	}
	return awakeReason == "", cmp.Or(awakeReason, idleReason), change
}

// hoursStartedSince reports whether the awake hours of a claim have begun after a time.
func (p *planner) hoursStartedSince(moment time.Time) bool {
	return slices.ContainsFunc(p.claimants, func(app *claimant.App) bool {
		last, _ := p.schedules[app].hours.Around(p.Now)
		return last.Start.After(moment)
	})
}

// claimInFlux names a claim that is starting or ending, or is empty. The hooks of a deletion must be able to run.
func (p *planner) claimInFlux() string {
	for _, app := range p.Apps {
		switch hasClaim := p.Stored.Claim(app.UID) != nil; {
		case hasClaim && app.Deleting():
			return "Application " + app.Claim.Application() + " is being deleted"
		case hasClaim && app.EndReason != "":
			return "the claim of Application " + app.Claim.Application() + " is ending"
		case !hasClaim && app.Eligible && app.Live():
			return "Application " + app.Claim.Application() + " is about to claim it"
		}
	}
	if len(p.claimants) < len(p.Namespace.Claims()) {
		return "one of its Applications has vanished"
	}
	return ""
}

// syncNeedingPods names a sync whose hooks must be able to run, or is empty. A brief self-heal runs none, and
// wakes nothing. One that has run for --teardown-timeout is likely to wait for a Pod that never starts.
func (p *planner) syncNeedingPods() string {
	for _, app := range p.claimants {
		since := app.SyncRunningSince()
		if !app.SyncInProgress() || !since.IsZero() && p.TimedOut(since) {
			continue
		}
		isStuck := !since.IsZero() && p.DeadlinePassed(since.Add(stuckSyncAfter))
		if p.Quota == nil || app.Operation.IsByPerson() || isStuck {
			return "a sync of Application " + app.Claim.Application() + " is running"
		}
	}
	return ""
}

// whyNeverAsleep is empty if the namespace is Berth's own, every claim asks for sleep, and no other Application uses it.
func (p *planner) whyNeverAsleep() string {
	switch {
	case p.ProtectionReason() != "":
		return "it is " + p.ProtectionReason()
	case !p.Namespace.Owned():
		return claimant.NotOwnedReason
	case p.Namespace.AwakeUntilInvalid:
		return "its " + v1alpha1.AnnotationAwakeUntil + " cannot be read"
	case len(p.claimants) > maxSleepingClaims:
		return fmt.Sprintf("it has more than %d claims", maxSleepingClaims)
	}
	for _, app := range p.claimants {
		switch name := app.Claim.Application(); {
		case len(p.schedules[app].warnings) > 0:
			return "a sleep setting of Application " + name + " cannot be read"
		case !app.Claim.MayDelete:
			return "only a namespace that Berth may delete sleeps, and for Application " + name + " " + p.WhyNotBerths(app)
		case app.Denial.DeletePods:
			return app.AccountMayNot("delete its Pods")
		case app.AppSet.HasRollingSync():
			return "ApplicationSet " + app.AppSet.Name + " has the strategy RollingSync, whose later steps would wait for a sleeping preview to be Healthy"
		case !p.schedules[app].isSet():
			return fmt.Sprintf("Application %s shares it, and has neither %s nor %s", name, v1alpha1.AnnotationSleepAfter, v1alpha1.AnnotationAwakeHours)
		}
	}
	for _, app := range p.OtherUsers() {
		if p.Stored.Claim(app.UID) == nil && !slices.Contains(p.Stored.Ended, app.UID) {
			return fmt.Sprintf("Application %s/%s uses it too, and has no claim on it", app.Namespace, app.Name)
		}
	}
	if p.Quota != nil && !p.Quota.isBerths(p.Cluster.Installation) {
		return "it has a ResourceQuota " + v1alpha1.SleepQuota + " that is not Berth's"
	}
	return ""
}
