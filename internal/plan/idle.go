package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

const (
	// maxSleepingClaims keeps record.Sleep from taking a full record past the size of an annotation.
	maxSleepingClaims = 100
	// A self-heal that runs for longer than stuckSyncAfter is likely to be waiting for Pods, and would hold up the next push.
	stuckSyncAfter = 30 * time.Second
)

// SleepStatus says whether a namespace should be asleep, and why.
type SleepStatus struct {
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

// claimants are the Applications behind a record's claims. One that has vanished is left out.
func (p *planner) claimants(update *recordUpdate) (apps []*appState) {
	for _, claim := range update.Claims {
		if app := p.findApp(claim.UID); app != nil && !app.Gone {
			apps = append(apps, app)
		}
	}
	return apps
}

// noteActivity brings the record's idle time up to date. It describes the activity that it finds, or is empty.
func (p *planner) noteActivity(sleep *record.Sleep, apps []*appState) (activity string) {
	if until := p.Namespace.AwakeUntil; !until.Equal(sleep.AwakeUntil) {
		if until.After(sleep.ActiveAt) {
			activity = "someone set its " + v1alpha1.AnnotationAwakeUntil
		}
		sleep.AwakeUntil = until
	}
	syncs := map[types.UID]record.Sync{}
	for _, app := range apps[:min(len(apps), maxSleepingClaims)] {
		before, known := sleep.Syncs[app.UID]
		// Argo CD clears an Application's status at the start of each sync, so what is not there has not changed.
		after := record.Sync{
			Source: string(app.Spec.Source + app.Spec.Sources), Revision: cmp.Or(string(app.SyncedRevision()), before.Revision), ByPersonAt: before.ByPersonAt,
		}
		if startedAt := app.PersonSyncedAt(); !startedAt.IsZero() {
			after.ByPersonAt = startedAt.Unix()
		}
		syncs[app.UID] = after
		switch name := app.claim.Application(); {
		case !known:
			activity = "Application " + name + " has claimed it"
		case after.ByPersonAt != before.ByPersonAt, p.stored.IsAsleep() && app.Operation.IsByPerson():
			activity = "someone started a sync of Application " + name
		case after != before:
			activity = "Application " + name + " has a new revision"
		}
	}
	sleep.Syncs = syncs
	if activity != "" {
		sleep.ActiveAt = p.deadlineAfter(0)
	}
	return activity
}

// sleepStatus decides whether a namespace should be asleep. apps are its claimants, of which one at least asks for that.
func (p *planner) sleepStatus(update *recordUpdate, apps []*appState) *SleepStatus {
	if reason := p.claimInFlux(update, apps); reason != "" {
		return &SleepStatus{Reason: reason, isAwaited: true}
	}
	sync := p.syncNeedingPods(apps)
	if never := p.whyNeverAsleep(update, apps); never != "" || sync != "" {
		return &SleepStatus{Reason: cmp.Or(never, sync), Never: never != "", isAwaited: sync != ""}
	}
	status := &SleepStatus{isAwaited: p.Now.Before(p.Namespace.AwakeUntil)}
	var change time.Time
	status.ShouldSleep, status.Reason, change = p.isIdleAt(p.Now, update.Sleep, apps)
	p.revisitAt(change)
	// Hours that never leave a common gap would go on for ever.
	const maxChanges = 16
	for i := 0; i < maxChanges && !change.IsZero() && status.Next.IsZero(); i++ {
		idle, _, following := p.isIdleAt(change, update.Sleep, apps)
		if idle != status.ShouldSleep {
			status.Next = change
		}
		change = following
	}
	return status
}

// isIdleAt goes by the clock alone. change is the next time at which the answer may differ, or zero.
func (p *planner) isIdleAt(moment time.Time, sleep *record.Sleep, apps []*appState) (idle bool, reason string, change time.Time) {
	var changes []time.Time
	var idleReason, awakeReason string
	for _, app := range apps {
		reason, ownChanges := app.schedule.idleReason(moment, sleep.ActiveAt)
		idleReason, changes = reason, append(changes, ownChanges...)
		if reason != "" {
			continue
		}
		awakeReason = "its last activity was at " + sleep.ActiveAt.Format(time.RFC3339)
		if last, _ := app.schedule.hours.Around(moment); moment.Before(last.End) {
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

// claimInFlux names a claim that is starting or ending, or is empty. The hooks of a deletion must be able to run.
func (p *planner) claimInFlux(update *recordUpdate, apps []*appState) string {
	for _, app := range p.apps {
		switch hasClaim := update.Claim(app.UID) != nil; {
		case hasClaim && app.deleting():
			return "Application " + app.claim.Application() + " is being deleted"
		case hasClaim && app.endReason != "":
			return "the claim of Application " + app.claim.Application() + " is ending"
		case !hasClaim && app.eligible && app.live():
			return "Application " + app.claim.Application() + " is about to claim it"
		}
	}
	if len(apps) < len(update.Claims) {
		return "one of its Applications has vanished"
	}
	return ""
}

// syncNeedingPods names a sync whose hooks must be able to run, or is empty. A brief self-heal runs none, and wakes nothing.
func (p *planner) syncNeedingPods(apps []*appState) string {
	for _, app := range apps {
		if !app.SyncInProgress() {
			continue
		}
		since := app.SyncRunningSince()
		isStuck := !since.IsZero() && p.deadlinePassed(since.Add(stuckSyncAfter))
		if p.Quota == nil || app.Operation.IsByPerson() || isStuck {
			return "a sync of Application " + app.claim.Application() + " is running"
		}
	}
	return ""
}

// whyNeverAsleep is empty if the namespace is Berth's own, every claim asks for sleep, and no other Application uses it.
func (p *planner) whyNeverAsleep(update *recordUpdate, apps []*appState) string {
	switch {
	case p.protectionReason() != "":
		return "it is " + p.protectionReason()
	case !p.owns(update):
		return notOwnedReason
	case p.Namespace.AwakeUntilInvalid:
		return "its " + v1alpha1.AnnotationAwakeUntil + " cannot be read"
	case len(apps) > maxSleepingClaims:
		return fmt.Sprintf("it has more than %d claims", maxSleepingClaims)
	}
	for _, app := range apps {
		switch name := app.claim.Application(); {
		case len(app.schedule.warnings) > 0:
			return "a sleep setting of Application " + name + " cannot be read"
		case !app.claim.MayDelete:
			return "only a namespace that Berth may delete sleeps, and for Application " + name + " " + whyNotBerths(app, true)
		case app.denial.DeletePods:
			return app.accountMayNot("delete its Pods")
		case !app.schedule.isSet():
			return fmt.Sprintf("Application %s shares it, and has neither %s nor %s", name, v1alpha1.AnnotationSleepAfter, v1alpha1.AnnotationAwakeHours)
		}
	}
	for _, app := range p.otherUsers() {
		if update.Claim(app.UID) == nil && !slices.Contains(update.Ended, app.UID) {
			return fmt.Sprintf("Application %s/%s uses it too, and has no claim on it", app.Namespace, app.Name)
		}
	}
	if p.Quota != nil && !p.Quota.isBerths(p.Installation()) {
		return "it has a ResourceQuota " + v1alpha1.SleepQuota + " that is not Berth's"
	}
	return ""
}
