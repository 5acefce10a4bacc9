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

func (app *appState) reference() corev1.ObjectReference {
	return ApplicationReference(app.Application.Application)
}

func (app *appState) hasFinalizer() bool {
	return slices.ContainsFunc(app.Finalizers, IsFinalizer)
}

// needsFinalizer reports whether a finalizer has to be stored before the claim.
func (app *appState) needsFinalizer() bool {
	return app.live() && !app.hasFinalizer() && !app.claim.FinalizerGivenUp && TemplateFinalizer(app.AppSet) == ""
}

func (p *planner) addFinalizers() {
	for _, app := range p.apps {
		claims := app.eligible || app.storedClaim != nil && p.Namespace.Live() && app.endReason == "" && p.sameArgoInstall(app.claim)
		if !claims || !app.live() {
			continue
		}
		finalizer := v1alpha1.Finalizer
		if app.Owner() != nil {
			finalizer = v1alpha1.GeneratedFinalizer
		}
		if app.claim.FinalizerGivenUp {
			p.warn(app.reference(), v1alpha1.ReasonFinalizerStripped, fmt.Sprintf(
				"Finalizer %s was removed %d times, as a parent Application with self-heal does, and Berth has stopped adding it. "+
					"%s. Until then the namespace goes --settle after the Application",
				finalizer, MaxFinalizerTries, finalizerAdvice(app)))
		}
		if app.needsFinalizer() {
			p.addAction(Action{
				Verb: AddFinalizer, Object: app.reference(), Reason: "it claims namespace " + p.Name,
				Application: app.Application.Application, Finalizers: append(slices.Clone(app.Finalizers), finalizer),
			})
		}
	}
}

func finalizerAdvice(app *appState) string {
	if owner := app.Owner(); owner != nil {
		return fmt.Sprintf("List %s and %s under spec.template.metadata.finalizers in ApplicationSet %s", argocd.ResourcesFinalizer, v1alpha1.Finalizer, owner.Name)
	}
	return "List it under metadata.finalizers in this Application's manifest"
}

func (p *planner) removeFinalizers() {
	for _, app := range p.apps {
		// The destination's pass releases, unless an old claim that cannot be ended holds that up.
		stranded := app.deleting() && app.storedClaim != nil && p.Namespace.Live() && p.Refusal.Message != ""
		if app.Gone || (!app.targetsNamespace || app.ClaimsElsewhere) && !stranded {
			continue
		}
		if len(FinalizersAfterRelease(app.Application.Application, app.AppSet)) == len(app.Finalizers) {
			continue
		}
		if action, ok := p.release(app); ok {
			p.removeFinalizer(app, action)
		}
	}
}

func (p *planner) removeFinalizer(app *appState, action Action) {
	action.Verb, action.Object = RemoveFinalizer, app.reference()
	action.Application, action.Finalizers = app.Application.Application, FinalizersAfterRelease(app.Application.Application, app.AppSet)
	p.addAction(action)
}

// release says whether Berth is done with an Application, and why.
func (p *planner) release(app *appState) (Action, bool) {
	claimed := app.storedClaim != nil && p.Namespace.Live()
	switch {
	case app.live() && (claimed || app.eligible || app.managed && p.Namespace != nil && p.Namespace.RecordIsNewer):
		return Action{}, false
	case app.live():
		return Action{Reason: "it claims no namespace"}, app.FinalizerTries.Removals < MaxFinalizerTries
	case !claimed && !p.sameArgoInstall(app.claim):
		return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "Argo CD is being removed, so Berth deletes nothing"), true
	case p.sameArgoInstall(app.claim) && p.waitsForArgo(app):
		return Action{}, false
	case claimed || p.Namespace.Live() && p.startsClaim(app):
		// Where the record can be written, it takes the outcome first.
		recordable := (p.Refusal.Deletion || p.Refusal.Reads) && !p.Refusal.Record && app.endReason == "" && p.sameArgoInstall(app.claim)
		if recordable || !p.refusalTimedOut(app.DeletionTimestamp.Time) {
			return Action{}, false
		}
		return p.releaseAfterTimeout(app, p.unfinishedNote(p.Refusal.Message)), true
	case app.storedClaim != nil:
		if !p.timedOut(p.Namespace.Deleted) {
			return Action{}, false
		}
		return p.releaseAfterTimeout(app, p.stuckNote()), true
	case p.Namespace == nil && app.locality != argocd.Remote && IsNamespaceName(p.Name):
		return p.releaseWithEvent(app, v1alpha1.ReasonNamespaceDeleted, fmt.Sprintf("Namespace %s is gone", p.Name)), true
	}
	return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "It has no claim on a namespace, so Berth deletes nothing"), true
}

func (p *planner) releaseWithEvent(app *appState, reason, note string) Action {
	if p.teardownDone(app) {
		// The outcome was told when it was recorded.
		return Action{Reason: "its teardown is done"}
	}
	return Action{Reason: note, Events: []Event{{Regarding: app.reference(), Reason: reason, Note: note + ". The finalizer is released"}}}
}

// unfinishedNote is for a release that leaves the claim in the record, where it will count as vanished.
func (p *planner) unfinishedNote(cause string) string {
	return fmt.Sprintf("The teardown of namespace %s is only put off: once the fault has cleared, Berth may still delete it, after --settle. "+
		"To prevent that, run berth keep %[1]s. The fault: %s", p.Name, cause)
}

func (p *planner) releaseAfterTimeout(app *appState, note string) Action {
	return Action{Reason: note, Outcomes: []Outcome{TimedOut}, Events: []Event{{
		Regarding: app.reference(), Warning: true, Reason: v1alpha1.ReasonTeardownTimedOut,
		Note: "The finalizer is released after --teardown-timeout. " + note,
	}}}
}
