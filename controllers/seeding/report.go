package seeding

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/seed"
)

func (r *reconciler) recordSuccess(in *seed.Input, action seed.Action) {
	if action.Content != nil {
		r.results.RecordWrite(action.Copy.Rule())
	}
	if action.Verb == seed.DeleteCopy && !r.results.ClaimHasEnded(action.Copy.Rule(), &in.Input) {
		r.results.RecordRemoval(action.Copy.Rule(), in.Key().String())
	}
}

// report stores where the rules stand in a namespace, and adds to a Plan the Warnings about those that fail.
func (r *reconciler) report(pass *job.Pass, in *seed.Input, step *seed.Plan, failed []failedAction) {
	copies, areKnown := step.Copies, !step.AwaitsReviews
	for _, f := range failed {
		if pass.ShouldReport(f.Failure) {
			copies = withFailedRules(copies, f.Rules, f.Reason, f.Message)
		} else if len(f.Rules) > 0 {
			// Until the retry, that copy is neither current nor failed.
			areKnown = false
		}
	}
	if areKnown {
		r.results.Record(&in.Input, copies)
	}
	for _, c := range copies {
		if c.State == seed.Failed && c.Reason != v1alpha1.ReasonContested && in.Namespace.Live() && len(in.Namespace.Claims()) > 0 {
			warnOfFailedCopy(&step.Step, &in.Input, c)
		}
	}
}

// reportHang gives each rule its state in the namespace, so that none has to wait for the first of the remaining actions to end.
func (r *reconciler) reportHang(in *seed.Input, copies []seed.CopyStatus, failed []failedAction, remaining []seed.Action) {
	message := fmt.Sprintf("Berth is waiting for the API server to %s (%s %s); look for an admission webhook that hangs",
		remaining[0].Verb, remaining[0].Object.Kind, remaining[0].Object.Name)
	for _, f := range failed {
		copies = withFailedRules(copies, f.Rules, f.Reason, f.Message)
	}
	for _, action := range remaining {
		copies = withFailedRules(copies, action.Rules, v1alpha1.ReasonWriteFailed, message)
	}
	r.results.Record(&in.Input, copies)
	r.results.RecordHeldUp(in.Key(), message)
}

func withFailedRules(copies []seed.CopyStatus, rules []string, reason, message string) []seed.CopyStatus {
	copies = slices.DeleteFunc(slices.Clone(copies), func(c seed.CopyStatus) bool { return slices.Contains(rules, c.Rule) })
	for _, id := range rules {
		copies = append(copies, seed.CopyStatus{Rule: id, State: seed.Failed, Reason: reason, Message: message})
	}
	return copies
}

// warnOfFailedCopy tells of it where someone whose preview lacks its Secret looks first: on the Applications, and inside the namespace.
func warnOfFailedCopy(step *plan.Step, in *plan.Input, c seed.CopyStatus) {
	for _, app := range in.Applications {
		if !app.Gone && app.DeletionTimestamp == nil && in.Namespace.IsClaimedBy(app.UID) {
			step.Warnings = append(step.Warnings, plan.Event{
				Regarding: plan.ApplicationReference(app.Application), Warning: true, IsAlsoInside: true, Reason: v1alpha1.ReasonNotSeeded,
				Note: fmt.Sprintf("Rule %s fails in namespace %s: %s", c.Rule, in.Name, c.Message),
			})
		}
	}
	r := in.Rules.Get(c.Rule)
	if r == nil {
		return
	}
	// Naming the copy lets explain tell someone who may not list Secrets which one is missing.
	regarding := corev1.ObjectReference{APIVersion: "v1", Kind: r.TargetKind().Kind, Namespace: in.Name, Name: r.Name}
	if r.Template != nil {
		regarding = job.InsideReference(in)
	}
	step.Warn(regarding, v1alpha1.ReasonNotSeeded, fmt.Sprintf("Rule %s fails here: %s", c.Rule, c.Message))
}
