package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// MaxFinalizerTries ends a fight with whatever undoes Berth's change to the finalizers.
const MaxFinalizerTries = 3

// IsFinalizer reports whether a finalizer is one of the two that Berth adds.
func IsFinalizer(finalizer string) bool {
	return finalizer == v1alpha1.Finalizer || finalizer == v1alpha1.GeneratedFinalizer
}

// TemplateFinalizer is the finalizer of Berth's that a set lists, or empty.
func TemplateFinalizer(set *argocd.ApplicationSet) string {
	for _, finalizer := range []string{v1alpha1.Finalizer, v1alpha1.GeneratedFinalizer} {
		if set.Lists(finalizer) {
			return finalizer
		}
	}
	return ""
}

// FinalizersAfterRelease is an Application's finalizers once Berth has let go of it. While it
// lives, those that its set would put back stay.
func FinalizersAfterRelease(app *argocd.Application, set *argocd.ApplicationSet) []string {
	return slices.DeleteFunc(slices.Clone(app.Finalizers), func(finalizer string) bool {
		if app.DeletionTimestamp != nil {
			return IsFinalizer(finalizer) || finalizer == v1alpha1.CleanerFinalizer
		}
		return IsFinalizer(finalizer) && !set.Lists(finalizer)
	})
}

func (a *party) reference() corev1.ObjectReference {
	return ApplicationReference(a.Application.Application)
}

func (a *party) held() bool {
	return slices.ContainsFunc(a.Finalizers, IsFinalizer)
}

// needsHold reports whether a finalizer has to be stored before the claim.
func (a *party) needsHold() bool {
	return a.live() && !a.held() && !a.claim.FinalizerGivenUp && TemplateFinalizer(a.AppSet) == ""
}

func (p *pass) holdApplications() {
	for _, a := range p.parties {
		claims := a.eligible || a.prior != nil && p.Namespace.Live() && a.lapse == "" && p.argoHolds(a.claim)
		if !claims || !a.live() {
			continue
		}
		finalizer := v1alpha1.Finalizer
		if a.Owner() != nil {
			finalizer = v1alpha1.GeneratedFinalizer
		}
		if a.claim.FinalizerGivenUp {
			p.warn(a.reference(), v1alpha1.ReasonFinalizerStripped, fmt.Sprintf(
				"Finalizer %s was removed %d times, as a parent Application with self-heal does, and Berth has stopped adding it. "+
					"%s. Until then the namespace goes --settle after the Application",
				finalizer, MaxFinalizerTries, finalizerAdvice(a)))
		}
		if a.needsHold() {
			p.act(Action{
				Verb: AddFinalizer, Object: a.reference(), Reason: "it claims namespace " + p.Name,
				Application: a.Application.Application, Finalizers: append(slices.Clone(a.Finalizers), finalizer),
			})
		}
	}
}

func finalizerAdvice(a *party) string {
	if owner := a.Owner(); owner != nil {
		return fmt.Sprintf("List %s and %s under spec.template.metadata.finalizers in ApplicationSet %s", argocd.ResourcesFinalizer, v1alpha1.Finalizer, owner.Name)
	}
	return "List it under metadata.finalizers in this Application's manifest"
}

func (p *pass) releaseApplications() {
	for _, a := range p.parties {
		// The destination's pass releases, unless an old claim that cannot be ended holds that up.
		stranded := a.deleting() && a.prior != nil && p.Namespace.Live() && p.Refusal.Message != ""
		if a.Gone || (!a.here || a.ClaimsElsewhere) && !stranded {
			continue
		}
		if len(FinalizersAfterRelease(a.Application.Application, a.AppSet)) == len(a.Finalizers) {
			continue
		}
		if action, ok := p.release(a); ok {
			p.releaseFinalizers(a, action)
		}
	}
}

func (p *pass) releaseFinalizers(a *party, action Action) {
	action.Verb, action.Object = RemoveFinalizer, a.reference()
	action.Application, action.Finalizers = a.Application.Application, FinalizersAfterRelease(a.Application.Application, a.AppSet)
	p.act(action)
}

// release says whether Berth is done with an Application, and why.
func (p *pass) release(a *party) (Action, bool) {
	claimed := a.prior != nil && p.Namespace.Live()
	switch {
	case a.live() && (claimed || a.eligible || a.managed && p.Namespace != nil && p.Namespace.RecordIsNewer):
		return Action{}, false
	case a.live():
		return Action{Reason: "it claims no namespace"}, a.FinalizerTries.Removals < MaxFinalizerTries
	case !claimed && !p.argoHolds(a.claim):
		return p.releaseWith(a, v1alpha1.ReasonReleased, "Argo CD is being removed, so Berth deletes nothing"), true
	case p.argoHolds(a.claim) && p.awaitsArgo(a):
		return Action{}, false
	case claimed || p.Namespace.Live() && p.joins(a):
		// Where the record can be written, it takes the outcome first.
		recordable := (p.Refusal.Deletion || p.Refusal.Reads) && !p.Refusal.Record && a.lapse == "" && p.argoHolds(a.claim)
		if recordable || !p.refusalTimedOut(a.DeletionTimestamp.Time) {
			return Action{}, false
		}
		return p.giveUp(a, p.unfinishedNote(p.Refusal.Message)), true
	case a.prior != nil:
		if !p.timedOut(p.Namespace.Deleted) {
			return Action{}, false
		}
		return p.giveUp(a, p.stuckNote()), true
	case p.Namespace == nil && a.locality != argocd.Remote && IsNamespaceName(p.Name):
		return p.releaseWith(a, v1alpha1.ReasonNamespaceDeleted, fmt.Sprintf("Namespace %s is gone", p.Name)), true
	}
	return p.releaseWith(a, v1alpha1.ReasonReleased, "It has no claim on a namespace, so Berth deletes nothing"), true
}

func (p *pass) releaseWith(a *party, reason, note string) Action {
	if p.ended(a) {
		// The outcome was told when it was recorded.
		return Action{Reason: "its teardown is done"}
	}
	return Action{Reason: note, Events: []Event{{Regarding: a.reference(), Reason: reason, Note: note + ". The finalizer is released"}}}
}

// unfinishedNote is for a release that leaves the claim in the record, where it will count as vanished.
func (p *pass) unfinishedNote(cause string) string {
	return fmt.Sprintf("The teardown of namespace %s is only put off: once the fault has cleared, Berth may still delete it, after --settle. "+
		"To prevent that, run berth keep %[1]s. The fault: %s", p.Name, cause)
}

func (p *pass) giveUp(a *party, note string) Action {
	return Action{Reason: note, Outcomes: []Outcome{TimedOut}, Events: []Event{{
		Regarding: a.reference(), Warning: true, Reason: v1alpha1.ReasonTeardownTimedOut,
		Note: "The finalizer is released after --teardown-timeout. " + note,
	}}}
}
