package plan

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
)

// MaxFinalizerTries is how often Berth repeats a change to the finalizers that something else keeps undoing.
const MaxFinalizerTries = 3

// IsFinalizer reports whether a finalizer is one of the two that Berth adds.
func IsFinalizer(finalizer string) bool {
	return finalizer == v1alpha1.Finalizer || finalizer == v1alpha1.GeneratedFinalizer
}

// TemplateFinalizer returns Berth's finalizer if an ApplicationSet's template lists it, or is empty.
func TemplateFinalizer(set *argocd.ApplicationSet) string {
	for _, finalizer := range []string{v1alpha1.Finalizer, v1alpha1.GeneratedFinalizer} {
		if set.ListsFinalizer(finalizer) {
			return finalizer
		}
	}
	return ""
}

// FinalizersAfterRelease returns an Application's finalizers without Berth's. A live Application keeps those that its
// ApplicationSet lists, since the set would put them back. A deleted one that had Berth's also loses namespace-cleaner's.
func FinalizersAfterRelease(app *argocd.Application, set *argocd.ApplicationSet) []string {
	return finalizersAfterRelease(app, set, slices.ContainsFunc(app.Finalizers, IsFinalizer))
}

func finalizersAfterRelease(app *argocd.Application, set *argocd.ApplicationSet, replacesCleaner bool) []string {
	return slices.DeleteFunc(slices.Clone(app.Finalizers), func(finalizer string) bool {
		if app.DeletionTimestamp != nil {
			return IsFinalizer(finalizer) || finalizer == v1alpha1.CleanerFinalizer && replacesCleaner
		}
		return IsFinalizer(finalizer) && !set.ListsFinalizer(finalizer)
	})
}

// finalizersAfterRelease leaves namespace-cleaner its turn on an Application that Berth has not taken over.
func (p *planner) finalizersAfterRelease(app *appState) []string {
	isRefused := app.refusal != "" && !app.refusalUncertain
	replacesCleaner := app.eligible || app.storedClaim != nil || app.hasFinalizer() && !isRefused || p.teardownDone(app) && !isRefused
	return finalizersAfterRelease(app.Application.Application, app.AppSet, replacesCleaner)
}

func (p *planner) hasFinalizerToRelease(app *appState) bool {
	return len(p.finalizersAfterRelease(app)) < len(app.Finalizers)
}

func (app *appState) hasFinalizer() bool {
	return slices.ContainsFunc(app.Finalizers, IsFinalizer)
}

// needsFinalizer reports whether a finalizer has to be stored before the claim.
func (app *appState) needsFinalizer() bool {
	return app.live() && !app.hasFinalizer() && !app.claim.FinalizerGivenUp && TemplateFinalizer(app.AppSet) == ""
}

// addFinalizers adds Berth's finalizer to each live Application that claims the namespace, or is about to.
func (p *planner) addFinalizers() {
	for _, app := range p.apps {
		keepsClaim := p.claimsLiveNamespace(app) && app.endReason == "" && p.sameArgoInstall(app.claim)
		wantsFinalizer := app.live() && (app.eligible || keepsClaim)
		if !wantsFinalizer {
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

// claimsLiveNamespace reports whether an Application has a stored claim, on a namespace that is not Terminating.
func (p *planner) claimsLiveNamespace(app *appState) bool {
	return app.storedClaim != nil && p.Namespace.Live()
}

func finalizerAdvice(app *appState) string {
	if owner := app.Owner(); owner != nil {
		return fmt.Sprintf("List %s and %s under spec.template.metadata.finalizers in ApplicationSet %s",
			argocd.ResourcesFinalizer, v1alpha1.Finalizer, owner.Name)
	}
	return "List it under metadata.finalizers in this Application's manifest"
}

// removeFinalizers removes Berth's finalizer from each Application that no longer needs it.
func (p *planner) removeFinalizers() {
	for _, app := range p.apps {
		if app.Gone || !p.isResponsibleFor(app) {
			continue
		}
		if !p.hasFinalizerToRelease(app) {
			continue
		}
		if action, ok := p.release(app); ok {
			p.removeFinalizer(app, action)
		}
	}
}

// isResponsibleFor reports whether this namespace's plan may remove an Application's finalizer. That is
// normally left to the plan for its destination, which waits until no other namespace has a claim of it.
// If the API server keeps such an old claim from ending, the old namespace's plan has to time out instead.
func (p *planner) isResponsibleFor(app *appState) bool {
	if app.targetsNamespace && !app.ClaimsElsewhere {
		return true
	}
	return app.deleting() && p.claimsLiveNamespace(app) && p.Refusal.Message != ""
}

// removeFinalizer completes an action that has only its reason, Events and outcomes, and adds it to the Plan.
func (p *planner) removeFinalizer(app *appState, action Action) {
	action.Verb = RemoveFinalizer
	action.Object = app.reference()
	action.Application = app.Application.Application
	action.Finalizers = p.finalizersAfterRelease(app)
	p.addAction(action)
}

// release reports whether an Application's finalizer can be removed now. The Action says why.
func (p *planner) release(app *appState) (Action, bool) {
	if app.live() {
		return p.releaseLive(app)
	}
	return p.releaseDeleted(app)
}

func (p *planner) releaseLive(app *appState) (Action, bool) {
	// A record from a newer release may hold a claim that this one cannot see.
	mayHaveClaim := app.managed && p.Namespace != nil && p.Namespace.RecordIsNewer
	if p.claimsLiveNamespace(app) || app.eligible || mayHaveClaim {
		return Action{}, false
	}
	return Action{Reason: "it claims no namespace"}, app.FinalizerTries.Removals < MaxFinalizerTries
}

func (p *planner) releaseDeleted(app *appState) (Action, bool) {
	claimed := p.claimsLiveNamespace(app)
	argoInstalled := p.sameArgoInstall(app.claim)
	switch {
	case !claimed && !argoInstalled:
		return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "Argo CD is being removed, so Berth deletes nothing"), true
	case argoInstalled && p.waitsForArgo(app):
		return Action{}, false
	case claimed, p.Namespace.Live() && p.startsClaim(app):
		return p.releaseDuringTeardown(app)
	case app.storedClaim != nil:
		// The namespace is Terminating.
		if !p.timedOut(p.Namespace.Deleted) {
			return Action{}, false
		}
		return p.releaseAfterTimeout(app, p.stuckNote()), true
	case p.Namespace == nil && app.locality != argocd.Remote && IsNamespaceName(p.Name):
		return p.releaseWithEvent(app, v1alpha1.ReasonNamespaceDeleted, fmt.Sprintf("Namespace %s is gone", p.Name)), true
	}
	return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "It has no claim on a namespace, so Berth deletes nothing"), true
}

// releaseDuringTeardown gives up on a teardown that the API server has refused for all of --teardown-timeout.
// It does so only if the timeout cannot be stored in the record first, as tearDown does for a refused deletion.
func (p *planner) releaseDuringTeardown(app *appState) (Action, bool) {
	recordIsWritable := p.Refusal.Deletion && !p.Refusal.Reads && !p.Refusal.Record
	timeoutWillBeRecorded := recordIsWritable && app.endReason == "" && p.sameArgoInstall(app.claim)
	if timeoutWillBeRecorded || !p.refusalTimedOut(app.DeletionTimestamp.Time) {
		return Action{}, false
	}
	return p.releaseAfterTimeout(app, p.unfinishedNote(p.Refusal.Message)), true
}

func (p *planner) releaseWithEvent(app *appState, reason, note string) Action {
	if p.teardownDone(app) {
		// The Event was emitted when the outcome was written to the record.
		return Action{Reason: "its teardown is done"}
	}
	event := Event{Regarding: app.reference(), Reason: reason, Note: note + ". The finalizer is released"}
	return Action{Reason: note, Events: []Event{event}}
}

// unfinishedNote is for a release that leaves the claim in the record, where it will count as vanished.
func (p *planner) unfinishedNote(cause string) string {
	return fmt.Sprintf("The teardown of namespace %s is only put off: once the fault has cleared, "+
		"Berth may still delete it, after --settle. To prevent that, run %s. The fault: %s", p.Name, p.command("keep"), cause)
}

func (p *planner) releaseAfterTimeout(app *appState, note string) Action {
	return Action{Reason: note, Outcomes: []Outcome{TimedOut}, Events: []Event{{
		Regarding: app.reference(), Warning: true, Reason: v1alpha1.ReasonTeardownTimedOut,
		Note: "The finalizer is released after --teardown-timeout. " + note,
	}}}
}
