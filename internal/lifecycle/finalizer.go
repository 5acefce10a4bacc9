package lifecycle

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
)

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
	return finalizersAfterRelease(app, set, slices.ContainsFunc(app.Finalizers, plan.IsFinalizer))
}

func finalizersAfterRelease(app *argocd.Application, set *argocd.ApplicationSet, replacesCleaner bool) []string {
	return slices.DeleteFunc(slices.Clone(app.Finalizers), func(finalizer string) bool {
		if app.DeletionTimestamp != nil {
			return plan.IsFinalizer(finalizer) || finalizer == v1alpha1.CleanerFinalizer && replacesCleaner
		}
		return plan.IsFinalizer(finalizer) && !set.ListsFinalizer(finalizer)
	})
}

// finalizersAfterRelease leaves namespace-cleaner its turn on an Application that Berth has not taken over.
func (p *planner) finalizersAfterRelease(app *claimant.App) []string {
	isRefused := app.Refusal != "" && !app.RefusalUncertain
	replacesCleaner := app.Eligible || app.StoredClaim != nil || app.HasFinalizer() && !isRefused || p.TeardownDone(app) && !isRefused
	return finalizersAfterRelease(app.Application.Application, app.AppSet, replacesCleaner)
}

func (p *planner) hasFinalizerToRelease(app *claimant.App) bool {
	return len(p.finalizersAfterRelease(app)) < len(app.Finalizers)
}

// needsFinalizer reports whether a finalizer has to be stored before the claim.
func needsFinalizer(app *claimant.App) bool {
	return app.Live() && !app.HasFinalizer() && !app.Claim.FinalizerGivenUp && TemplateFinalizer(app.AppSet) == ""
}

// addFinalizers adds Berth's finalizer to each live Application that claims the namespace, or is about to.
func (p *planner) addFinalizers() {
	for _, app := range p.Apps {
		keepsClaim := p.claimsLiveNamespace(app) && app.EndReason == "" && p.SameArgoInstall(app.Claim)
		wantsFinalizer := app.Live() && (app.Eligible || keepsClaim)
		if !wantsFinalizer {
			continue
		}
		finalizer := v1alpha1.Finalizer
		if app.Owner() != nil {
			finalizer = v1alpha1.GeneratedFinalizer
		}
		if app.Claim.FinalizerGivenUp {
			p.Warn(app.Reference(), v1alpha1.ReasonFinalizerStripped, fmt.Sprintf(
				"Finalizer %s was removed %d times, as a parent Application with self-heal does, and Berth has stopped adding it. "+
					"%s. Until then the namespace goes --settle after the Application",
				finalizer, plan.MaxFinalizerTries, finalizerAdvice(app)))
		}
		if needsFinalizer(app) {
			p.addAction(Action{
				Write:       plan.Write{Verb: AddFinalizer, Object: app.Reference(), Reason: "it claims namespace " + p.Name},
				Application: app.Application.Application, Finalizers: append(slices.Clone(app.Finalizers), finalizer),
			})
		}
	}
}

// claimsLiveNamespace reports whether an Application has a stored claim, on a namespace that is not Terminating.
func (p *planner) claimsLiveNamespace(app *claimant.App) bool {
	return app.StoredClaim != nil && p.Namespace.Live()
}

func finalizerAdvice(app *claimant.App) string {
	if owner := app.Owner(); owner != nil {
		return fmt.Sprintf("List %s and %s under spec.template.metadata.finalizers in ApplicationSet %s",
			argocd.ResourcesFinalizer, v1alpha1.Finalizer, owner.Name)
	}
	return "List it under metadata.finalizers in this Application's manifest"
}

// removeFinalizers removes Berth's finalizer from each Application that no longer needs it.
func (p *planner) removeFinalizers() {
	for _, app := range p.Apps {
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
func (p *planner) isResponsibleFor(app *claimant.App) bool {
	if app.TargetsNamespace && !app.ClaimsElsewhere {
		return true
	}
	return app.Deleting() && p.claimsLiveNamespace(app) && p.in.TeardownError.Message != ""
}

// removeFinalizer completes an action that has only its reason, Events and outcomes, and adds it to the Plan.
func (p *planner) removeFinalizer(app *claimant.App, action Action) {
	action.Verb = RemoveFinalizer
	action.Object = app.Reference()
	action.Application = app.Application.Application
	action.Finalizers = p.finalizersAfterRelease(app)
	p.addAction(action)
}

// release reports whether an Application's finalizer can be removed now. The Action says why.
func (p *planner) release(app *claimant.App) (Action, bool) {
	if app.Live() {
		return p.releaseLive(app)
	}
	return p.releaseDeleted(app)
}

func (p *planner) releaseLive(app *claimant.App) (Action, bool) {
	// A record from a newer release may hold a claim that this one cannot see.
	mayHaveClaim := app.Managed && p.Namespace != nil && p.Namespace.RecordIsNewer
	if p.claimsLiveNamespace(app) || app.Eligible || mayHaveClaim {
		return Action{}, false
	}
	return Action{Write: plan.Write{Reason: "it claims no namespace"}}, app.FinalizerTries.Removals < plan.MaxFinalizerTries
}

func (p *planner) releaseDeleted(app *claimant.App) (Action, bool) {
	claimed := p.claimsLiveNamespace(app)
	argoInstalled := p.SameArgoInstall(app.Claim)
	switch {
	case !claimed && !argoInstalled:
		return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "Argo CD is being removed, so Berth deletes nothing"), true
	case argoInstalled && p.WaitsForArgo(app):
		return Action{}, false
	case claimed, p.Namespace.Live() && p.startsClaim(app):
		return p.releaseDuringTeardown(app)
	case app.StoredClaim != nil:
		// The namespace is Terminating.
		if !p.TimedOut(p.Namespace.Deleted) {
			return Action{}, false
		}
		return p.releaseAfterTimeout(app, p.stuckNote()), true
	case p.Namespace == nil && app.Locality != argocd.Remote && plan.IsNamespaceName(p.Name):
		return p.releaseWithEvent(app, v1alpha1.ReasonNamespaceDeleted, fmt.Sprintf("Namespace %s is gone", p.Name)), true
	}
	return p.releaseWithEvent(app, v1alpha1.ReasonReleased, "It has no claim on a namespace, so Berth deletes nothing"), true
}

// releaseDuringTeardown gives up on a teardown that the API server has refused for all of --teardown-timeout.
// It does so only if the timeout cannot be stored in the record first, as tearDown does for a refused deletion.
func (p *planner) releaseDuringTeardown(app *claimant.App) (Action, bool) {
	recordIsWritable := p.in.TeardownError.Deletion && !p.in.TeardownError.Reads && !p.in.TeardownError.Record
	timeoutWillBeRecorded := recordIsWritable && app.EndReason == "" && p.SameArgoInstall(app.Claim)
	if timeoutWillBeRecorded || !p.refusalTimedOut(app.DeletionTimestamp.Time) {
		return Action{}, false
	}
	return p.releaseAfterTimeout(app, p.unfinishedNote(p.in.TeardownError.Message)), true
}

func (p *planner) releaseWithEvent(app *claimant.App, reason, note string) Action {
	if p.TeardownDone(app) {
		// The Event was emitted when the outcome was written to the record.
		return Action{Write: plan.Write{Reason: "its teardown is done"}}
	}
	event := plan.Event{Regarding: app.Reference(), Reason: reason, Note: note + ". The finalizer is released"}
	return Action{Write: plan.Write{Reason: note, Events: []plan.Event{event}}}
}

// unfinishedNote is for a release that leaves the claim in the record, where it will count as vanished.
func (p *planner) unfinishedNote(cause string) string {
	return fmt.Sprintf("The teardown of namespace %s is only put off: once the fault has cleared, "+
		"Berth may still delete it, after --settle. To prevent that, run %s. The fault: %s", p.Name, p.Command("keep"), cause)
}

func (p *planner) releaseAfterTimeout(app *claimant.App, note string) Action {
	return Action{
		Write: plan.Write{
			Reason: note,
			Events: []plan.Event{{
				Regarding: app.Reference(), Warning: true, Reason: v1alpha1.ReasonTeardownTimedOut,
				Note: "The finalizer is released after --teardown-timeout. " + note,
			}},
		},
		Outcomes: []Outcome{TimedOut},
	}
}
