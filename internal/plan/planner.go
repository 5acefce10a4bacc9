package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/record"
)

// Decide returns the next step for one namespace.
//
// Each step depends only on what is already stored: a claim is recorded after the finalizer
// is added, copies are written after the claim is recorded, and the finalizer is removed
// after the outcome is stored. So a crash between any two writes loses nothing.
func Decide(in *Input) Plan {
	if in.Outage() != nil {
		return decideDuringOutage(in)
	}
	if in.awaitsReviews() {
		return Plan{AwaitsReviews: true, Memory: in.Memory}
	}
	p := newPlanner(in)
	p.reviewAgain()
	p.warnOfNamespace()
	p.addFinalizers()
	p.noteWaits()
	switch {
	case in.Namespace == nil:
		// Finalizers first: once the namespace exists again, nothing shows that
		// the one which a deleted Application was waiting for has gone.
		p.removeFinalizers()
		p.createNamespace()
	case in.Namespace.Terminating():
		p.planTerminatingNamespace()
		p.removeFinalizers()
	default:
		p.planLiveNamespace()
		p.removeFinalizers()
	}
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*Input
	// stored is the record on the Namespace, or nil.
	stored *record.Record
	// freeClaimSlots is how many more claims the record can take.
	freeClaimSlots int
	// apps are sorted by UID, so that the order of the Input does not affect the Plan.
	apps []*appState
	// deletionLikely says that the namespace will be deleted unless the Confirmation finds a reason to keep it.
	deletionLikely bool
	// argoNamespaceMistaken says that --argocd-namespace is wrong. Every claim then stays as it is.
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

// seesApplications reports whether p.apps is complete, so that an Application missing from it does not exist.
func (p *planner) seesApplications() bool { return p.Argo.Readable && !p.argoNamespaceMistaken }

// planLiveNamespace plans for a namespace that exists and is not Terminating.
func (p *planner) planLiveNamespace() {
	update := p.nextRecord()
	p.planExpiry(update)
	if update.deleteReason != "" {
		p.deleteNamespace(update)
		return
	}
	// First, since the hook of a sync may be about to need a Pod.
	p.planSleep(update)
	p.planCopies()
	p.planEarlyPods()
	p.inspectAfterSync(update)
	p.warnOfKeeper(update)
	p.plan.Verdict = p.currentVerdict(update)
	// Each of these writes the Namespace with its resource version as a precondition, so only one fits in a step.
	if !p.writeRecord(update) && !p.removeDroppedMetadata() {
		p.writeStatus(update)
	}
	p.warnOfEmptiedSet()
}

// warnOfNamespace warns of labels and annotations on the Namespace that Berth cannot use.
func (p *planner) warnOfNamespace() {
	ns := p.Namespace
	if !ns.Live() {
		return
	}
	for _, message := range ns.InvalidKeys {
		p.warn(p.NamespaceReference(), v1alpha1.ReasonInvalidValue, message)
	}
	// Each of these shows that a user has already decided what becomes of the namespace.
	decided := ns.Adopt || ns.Protected || ns.KeptBy == keepAnnotation
	switch {
	case ns.RecordIsForeign:
		// Another Berth at work is no fault. An Application that wants the namespace is told.
	case ns.RecordIsNewer:
		p.warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth leaves it and the namespace alone; upgrade Berth, or remove the annotation",
			v1alpha1.AnnotationRecord, ns.RecordError))
	case ns.RecordError != "" && !ns.RecordWasInactive && !decided:
		p.warn(p.NamespaceReference(), v1alpha1.ReasonRecordIgnored, fmt.Sprintf(
			"The annotation %s does not count: %s. Berth does not own this namespace; "+
				"label it %s=true to hand it over, or run %s to leave it so",
			v1alpha1.AnnotationRecord, ns.RecordError, v1alpha1.SwitchAdopt, p.command("keep")))
	}
}

func (p *planner) addAction(action Action) {
	p.plan.Actions = append(p.plan.Actions, action)
}

func (p *planner) warn(regarding corev1.ObjectReference, reason, note string) {
	p.plan.Warnings = append(p.plan.Warnings, Event{Regarding: regarding, Warning: true, Reason: reason, Note: note})
}

// advise warns of something that is no fault.
func (p *planner) advise(regarding corev1.ObjectReference, reason, note string) {
	p.plan.Warnings = append(p.plan.Warnings, Event{Regarding: regarding, Warning: true, Advisory: true, Reason: reason, Note: note})
}
