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

// Decide returns the next step for one namespace.
//
// Each step rests only on what is already stored: a claim follows the
// finalizer, copies follow the record, and a release follows the outcome. So a
// crash between any two writes loses nothing.
func Decide(in *Input) Plan {
	p := newPlanner(in)
	p.warnOfNamespace()
	p.addFinalizers()
	switch {
	case in.Namespace == nil:
		// Those that waited for the old namespace hear that it is gone before a new one hides that.
		p.removeFinalizers()
		p.createNamespace()
		return p.plan
	case in.Namespace.Terminating():
		p.planTerminatingNamespace()
	default:
		p.planLiveNamespace()
	}
	p.removeFinalizers()
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*Input
	// stored is the record on the Namespace, or nil.
	stored *record.Record
	// freeClaimSlots is how many more claims the record can take.
	freeClaimSlots int
	// apps are in a fixed order, whatever that of the Input.
	apps []*appState
	// deletionLikely says that the answer to the Question may be to delete the namespace.
	deletionLikely bool
	// argoNamespaceMistaken keeps every claim as it is.
	argoNamespaceMistaken bool
	plan                  Plan
}

func newPlanner(in *Input) *planner {
	p := &planner{Input: in, freeClaimSlots: record.MaxClaims}
	if in.Namespace != nil && in.Namespace.Record != nil {
		p.stored = in.Namespace.Record
		p.freeClaimSlots -= len(p.stored.Claims)
	}
	if !in.Argo.Readable {
		return p
	}
	apps := slices.SortedFunc(slices.Values(in.Applications), func(a, b Application) int { return cmp.Compare(a.UID, b.UID) })
	p.argoNamespaceMistaken = p.argoNamespaceIsMistaken()
	if p.argoNamespaceMistaken {
		p.waitForArgoNamespace(apps)
		return p
	}
	for i := range apps {
		p.apps = append(p.apps, p.evaluateApp(&apps[i]))
	}
	return p
}

// seesApplications reports whether parties has every Application that bears on the namespace.
func (p *planner) seesApplications() bool { return p.Argo.Readable && !p.argoNamespaceMistaken }

// planLiveNamespace plans for a live namespace.
func (p *planner) planLiveNamespace() {
	next := p.nextRecord()
	if next.deleteReason != "" {
		p.deleteNamespace(next)
		return
	}
	p.planCopies()
	// Both are writes to the Namespace, under the same resource version.
	if !p.writeRecord(next) {
		p.removeDroppedMetadata()
	}
	p.warnOfBrake()
}

func (p *planner) warnOfNamespace() {
	if !p.Namespace.Live() {
		return
	}
	for _, fault := range p.Namespace.InvalidKeys {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonInvalidValue, fault)
	}
	ns := p.Namespace
	// Either switch shows that someone has decided what is to become of the namespace.
	decided := ns.Adopt || ns.Protected || ns.KeptBy == keepAnnotation
	switch {
	case ns.RecordIsNewer:
		p.warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth leaves it and the namespace alone; upgrade Berth, or remove the annotation",
			v1alpha1.AnnotationRecord, ns.RecordError))
	case ns.RecordError != "" && !ns.RecordWasSpent && !decided:
		p.warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth does not own this namespace; label it %s=true to hand it over, or run berth keep %s to leave it so",
			v1alpha1.AnnotationRecord, ns.RecordError, v1alpha1.SwitchAdopt, p.Name))
	}
}

func (p *planner) addAction(action Action) {
	p.plan.Actions = append(p.plan.Actions, action)
}

func (p *planner) warn(about corev1.ObjectReference, reason, note string) {
	p.plan.Warnings = append(p.plan.Warnings, Event{Regarding: about, Warning: true, Reason: reason, Note: note})
}

// deadlinePassed reports whether a deadline has passed, and else asks to be called again then.
func (p *planner) deadlinePassed(deadline time.Time) bool {
	if !p.Now.Before(deadline) {
		return true
	}
	if p.plan.RequeueAt.IsZero() || deadline.Before(p.plan.RequeueAt) {
		p.plan.RequeueAt = deadline
	}
	return false
}

// timedOut reports whether a wait that began at since has used up --teardown-timeout.
func (p *planner) timedOut(since time.Time) bool {
	return p.Policy.TeardownTimeout > 0 && p.deadlinePassed(since.Add(p.Policy.TeardownTimeout))
}

// refusalTimedOut is timedOut for a step that the API server refuses. A wait that
// was over before the refusals began, as after a restart, gets a minute more.
func (p *planner) refusalTimedOut(since time.Time) bool {
	const leastRefusal = time.Minute
	return p.Refusal.Message != "" && p.timedOut(since) && p.deadlinePassed(p.Refusal.Since.Add(min(leastRefusal, p.Policy.TeardownTimeout)))
}

// deadlineAfter is a time for the record: in whole seconds, and never early.
func (p *planner) deadlineAfter(after time.Duration) time.Time {
	return p.Now.Add(after + time.Second - 1).Truncate(time.Second).UTC()
}
