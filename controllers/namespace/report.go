package namespace

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
)

// report tells the Ledger where the rules stand, and users what holds the namespace up.
func (r *Reconciler) report(in *plan.Input, step plan.Plan, failures []failure, run setback) {
	copies, warnings, known := step.Copies, step.Warnings, true
	for _, f := range failures {
		if !run.tells(f) {
			known = known && len(f.action.Rules) == 0
			continue
		}
		for _, id := range f.action.Rules {
			copies = slices.DeleteFunc(copies, func(c plan.Copy) bool { return c.Rule == id })
			copies = append(copies, plan.Copy{Rule: id, State: plan.Failed, Reason: f.reason, Message: f.message})
		}
		if len(f.action.Rules) == 0 || f.reason == v1alpha1.ReasonContested {
			reason := v1alpha1.ReasonWriteFailed
			if f.reason == v1alpha1.ReasonContested {
				reason = f.reason
			}
			for _, about := range concerned(in, f.action) {
				warnings = append(warnings, plan.Notice{About: about, Warning: true, Reason: reason, Note: f.message})
			}
		}
	}
	if known {
		r.Ledger.Report(in, copies)
	}
	// Whoever looks at a preview that lacks its Secret looks at the Application.
	for _, c := range copies {
		for _, app := range in.Applications {
			if c.State == plan.Failed && c.Reason != v1alpha1.ReasonContested && app.DeletionTimestamp == nil && claims(in, app) {
				warnings = append(warnings, plan.Notice{
					About: plan.ApplicationReference(app.Application), Warning: true, Reason: v1alpha1.ReasonNotSeeded,
					Note: fmt.Sprintf("Rule %s fails in namespace %s: %s", c.Rule, in.Name, c.Message),
				})
			}
		}
	}
	r.Events.Warn("namespace/"+in.Name, warnings, len(failures) == 0 && step.Question == "")
}

// concerned are the objects that hear of an action's failure.
func concerned(in *plan.Input, action plan.Action) []corev1.ObjectReference {
	if action.Application != nil {
		return []corev1.ObjectReference{action.Object}
	}
	var about []corev1.ObjectReference
	if in.Namespace != nil {
		about = append(about, in.NamespaceReference())
	}
	for _, app := range in.Applications {
		if claims(in, app) || action.Record.Claim(app.UID) != nil {
			about = append(about, plan.ApplicationReference(app.Application))
		}
	}
	return about
}

func claims(in *plan.Input, app plan.Application) bool {
	return !app.Gone && in.Namespace != nil && in.Namespace.Record.Claim(app.UID) != nil
}
