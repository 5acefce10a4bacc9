package namespace

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/plan/seed"
)

// report stores where the rules stand in a namespace, and sends the Warnings that are new.
func (r *Reconciler) report(in *plan.Input, step plan.Plan, failures []failure, retry retryState) {
	copies, warnings := step.Copies, step.Warnings
	copiesKnown := !step.AwaitsReviews
	for _, f := range failures {
		if !retry.shouldReport(f) {
			// Until the retry, that copy is neither current nor failed.
			copiesKnown = copiesKnown && !f.isAboutCopy()
			continue
		}
		copies = withFailedCopies(copies, f)
		warnings = append(warnings, failureWarnings(in, f)...)
	}
	if copiesKnown {
		r.Results.Record(in, copies)
	}
	warnings = slices.Concat(warnings, notSeededWarnings(in, copies), warningsForDevelopers(in, step, copies))

	// A step that failed or waits has not found all that is wrong, so the earlier Warnings still stand.
	complete := len(failures) == 0 && !step.IsWaiting() && !in.IsConnecting()
	r.setWarnings(in, warnings, complete)
}

// withFailedCopies marks the rules that a failed action served.
func withFailedCopies(copies []seed.CopyStatus, f failure) []seed.CopyStatus {
	for _, id := range f.action.Rules {
		copies = slices.DeleteFunc(copies, func(c seed.CopyStatus) bool { return c.Rule == id })
		copies = append(copies, seed.CopyStatus{Rule: id, State: seed.Failed, Reason: f.reason, Message: f.message})
	}
	return copies
}

// failureWarnings leaves out a copy that merely failed, which its rule reports.
func failureWarnings(in *plan.Input, f failure) []plan.Event {
	reason := v1alpha1.ReasonWriteFailed
	if f.reason == v1alpha1.ReasonContested {
		reason = f.reason
	} else if f.isAboutCopy() {
		return nil
	}
	var warnings []plan.Event
	for _, object := range affectedBy(in, f.action) {
		warnings = append(warnings, plan.Event{Regarding: object, Warning: true, Reason: reason, Note: f.message})
	}
	return warnings
}

// notSeededWarnings repeat each failed copy on the Applications, where someone whose preview lacks its Secret looks first.
func notSeededWarnings(in *plan.Input, copies []seed.CopyStatus) []plan.Event {
	var warnings []plan.Event
	for _, c := range copies {
		if c.State != seed.Failed || c.Reason == v1alpha1.ReasonContested {
			continue
		}
		for _, app := range in.Applications {
			if app.DeletionTimestamp == nil && hasClaim(in, app) {
				warnings = append(warnings, plan.Event{
					Regarding: plan.ApplicationReference(app.Application), Warning: true, Reason: v1alpha1.ReasonNotSeeded,
					Note: fmt.Sprintf("Rule %s fails in namespace %s: %s", c.Rule, in.Name, c.Message),
				})
			}
		}
	}
	return warnings
}

// warningsForDevelopers repeat inside a claimed namespace what its Applications are told about how it is served.
func warningsForDevelopers(in *plan.Input, step plan.Plan, copies []seed.CopyStatus) []plan.Event {
	if !in.Namespace.Live() || len(in.Namespace.Claims()) == 0 {
		return nil
	}
	var warnings []plan.Event
	for _, warning := range step.Warnings {
		switch warning.Reason {
		case v1alpha1.ReasonNotSeeded, v1alpha1.ReasonCannotSleep, v1alpha1.ReasonTeardownWaiting, v1alpha1.ReasonNamespaceWillBeKept:
			warning.Regarding = insideReference(in)
			warnings = append(warnings, warning)
		}
	}
	for _, c := range copies {
		r := in.Rules.Get(c.Rule)
		if r == nil || c.State != seed.Failed || c.Reason == v1alpha1.ReasonContested {
			continue
		}
		// Naming the copy lets explain tell someone who may not list Secrets which one is missing.
		regarding := corev1.ObjectReference{APIVersion: "v1", Kind: r.TargetKind().Kind, Namespace: in.Name, Name: r.Name}
		if r.Template != nil {
			regarding = insideReference(in)
		}
		warnings = append(warnings, plan.Event{
			Regarding: regarding, Warning: true, Reason: v1alpha1.ReasonNotSeeded, Note: fmt.Sprintf("Rule %s fails here: %s", c.Rule, c.Message),
		})
	}
	return warnings
}

// affectedBy are the objects that get the Warning about a failed action.
func affectedBy(in *plan.Input, action plan.Action) []corev1.ObjectReference {
	if action.Application != nil {
		return []corev1.ObjectReference{action.Object}
	}
	var objects []corev1.ObjectReference
	if in.Namespace != nil {
		objects = append(objects, in.NamespaceReference())
	}
	for _, app := range in.Applications {
		if hasClaim(in, app) || action.Record.Claim(app.UID) != nil {
			objects = append(objects, plan.ApplicationReference(app.Application))
		}
	}
	return objects
}

func hasClaim(in *plan.Input, app plan.Application) bool {
	return !app.Gone && in.Namespace != nil && in.Namespace.Record.Claim(app.UID) != nil
}
