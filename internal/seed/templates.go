package seed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/manifest"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// isWritable is false for a template that is broken, or whose kinds Berth cannot write on this cluster.
func (p *planner) isWritable(r *rule.Rule) bool {
	if r.Template == nil {
		return true
	}
	failsOnHub := p.Cluster.IsHub() && r.Template.HubProblem != nil
	return r.Problem == nil && !r.Template.Loading && !failsOnHub && p.Cluster.Unwritable[r.ID] == nil
}

// reportTemplate gives a template that targets the namespace its first status, which its objects can only make worse.
func (p *planner) reportTemplate(r *rule.Rule) {
	status := CopyStatus{Rule: r.ID, State: Synced}
	if problem := p.Cluster.Unwritable[r.ID]; problem != nil {
		status = CopyStatus{Rule: r.ID, State: Failed, Reason: problem.Reason, Message: problem.Message}
	} else if !p.isWritable(r) {
		status.State = Stalled
	}
	p.report(status)
}

// keepAsItIs is for a create-only object that exists. It only gets the marks that say which rule may remove it.
func (p *planner) keepAsItIs(t target, existing *Object) {
	p.report(CopyStatus{Rule: t.Rule.ID, State: Synced})
	p.served = append(p.served, t)
	if !existing.IsCopy() {
		return
	}
	marked := *existing
	marked.ObjectMeta = *existing.DeepCopy()
	metav1.SetMetaDataLabel(&marked.ObjectMeta, v1alpha1.LabelCopy, "true")
	marked.setMarks(t.Rule)
	if application := p.applicationFor(t.Rule, existing.writtenFor()); application != "" {
		marked.Annotations[v1alpha1.AnnotationApplication] = string(application)
	}
	if !maps.Equal(marked.Annotations, existing.Annotations) {
		p.write(Action{Write: plan.Write{Verb: MarkCopy, Object: existing.reference(), Reason: "its rule or its Application has changed"}, Copy: &marked, Rules: []string{t.Rule.ID}})
	}
}

// generatedFault says why a generated Secret cannot be as its template asks, or is empty. It quotes no value.
func generatedFault(generation *rule.Generation, existing *Object) string {
	if generation.Type != "" && existing.Type != generation.Type {
		return fmt.Sprintf("%s has the type %s, which cannot change, and is never replaced, since its values would be lost; delete it, or use another name", existing, existing.Type)
	}
	update, err := existing.updateFor(generation)
	switch {
	case err != nil:
		return fmt.Sprintf("%s: %v", existing, err)
	case update.Blocked != "":
		return fmt.Sprintf("the key %s of %s holds a value that did not come from stringData, and is never written over; remove it there, or use another key", update.Blocked, existing)
	}
	return ""
}

// updateFor has an empty value for each that is yet to be generated.
func (o *Object) updateFor(generation *rule.Generation) (rule.Update, error) {
	return generation.Update(o.Data, o.Annotations[v1alpha1.AnnotationDerivedKeys], func() []byte { return nil })
}

// setTemplateMarks completes a wanted object. It takes these marks off one that has passed to a rule of another sort.
func (p *planner) setTemplateMarks(wanted *Object, t target) {
	writtenFor := wanted.writtenFor()
	for _, key := range []string{v1alpha1.AnnotationApplication, v1alpha1.AnnotationGenerated, v1alpha1.AnnotationManifest} {
		delete(wanted.Annotations, key)
	}
	switch {
	case t.Rule.Template == nil:
		return
	case t.Content.Generate != nil:
		wanted.Annotations[v1alpha1.AnnotationGenerated] = "true"
		return
	case t.Content.Manifest != nil && !manifest.IsOwnedWhole(t.Kind):
		wanted.Annotations[v1alpha1.AnnotationManifest], wanted.Body = t.Content.Manifest.Body, t.Content.Manifest.Body
	}
	if application := p.applicationFor(t.Rule, writtenFor); application != "" {
		wanted.Annotations[v1alpha1.AnnotationApplication] = string(application)
	}
}

func (o *Object) writtenFor() types.UID {
	return types.UID(o.Annotations[v1alpha1.AnnotationApplication])
}

// applicationFor is the Application on whose behalf a template's object is there. It changes as seldom as it can, since that takes a write.
// It is recorded even for a selector's match, since the selector may be berth.dev/claimed.
func (p *planner) applicationFor(r *rule.Rule, current types.UID) types.UID {
	selectsAll := p.selection(r) != unselected
	var first types.UID
	for _, app := range p.seededFor {
		if !selectsAll && (!r.Targets.SelectsApplication(app.Project(), app.Labels) || p.whyWithheld(app, r) != "") {
			continue
		}
		if app.UID == current {
			return current
		}
		first = cmp.Or(first, app.UID)
	}
	return cmp.Or(first, current)
}

// whyTemplateObjectIsObsolete is whyObsolete for what a template wrote. Only a change to the template, or to the labels that
// it selects by, removes that. The end of a claim does not, nor does a mark that a tenant can put on the namespace.
func (p *planner) whyTemplateObjectIsObsolete(object *Object, r *rule.Rule) string {
	if object.Kind.GroupKind() == manifest.RoleBinding.GroupKind() {
		return p.whyRoleBindingIsObsolete(object, r)
	}
	application := object.writtenFor()
	claimEnded := application != "" && !slices.ContainsFunc(p.seededFor, func(app *claimant.App) bool { return app.UID == application })
	switch {
	case p.whyNoTemplates != "" || r == nil && claimEnded:
		return ""
	case r == nil:
		return p.whyOrphanIsObsolete(object)
	case !p.isWritable(r) || r.ReadProblem != nil:
		return ""
	}
	match := p.match(r)
	_, listed := OutputAt(r, object.Key())
	switch {
	case match.Unselected && p.isDeselectedByApplication(r):
		return ""
	case !match.Targets && !match.Withheld && !claimEnded && !p.matchInDoubt(r):
		return match.Why
	case match.Targets && !listed && p.servesSuccessors(r, object):
		return "the template no longer lists it"
	}
	return ""
}

// isDeselectedByApplication reports whether a template's selector fails only on labels that the namespace's Applications have written.
func (p *planner) isDeselectedByApplication(r *rule.Rule) bool {
	if r.Targets.Selector == nil {
		return false
	}
	requirements, _ := r.Targets.Selector.Requirements()
	return !slices.ContainsFunc(requirements, func(term labels.Requirement) bool {
		return !term.Matches(labels.Set(p.Namespace.Labels)) && !slices.Contains(p.keysOfApplications, term.Key())
	})
}

// whyRoleBindingIsObsolete lets access end with the claim or the template, whatever the namespace is marked with.
func (p *planner) whyRoleBindingIsObsolete(object *Object, r *rule.Rule) string {
	const claimEnded = "the claim that it was written for has ended"
	hasLeft := object.writtenFor() != "" && p.hasLeft(object.writtenFor())
	switch {
	case r == nil && hasLeft && slices.Contains(p.Rules.Origins, object.origin()):
		return claimEnded
	case r == nil:
		return p.whyOrphanIsObsolete(object)
	case r.Targets == nil:
		return ""
	}
	match := p.matchTargets(r)
	_, listed := OutputAt(r, object.Key())
	switch {
	case !match.Targets && hasLeft:
		return claimEnded
	case !p.isWritable(r) || r.ReadProblem != nil:
		return ""
	case !match.Targets && !p.matchInDoubt(r):
		return match.Why
	case match.Targets && !listed && (p.whyNoTemplates != "" || p.servesSuccessors(r, object)):
		return "the template no longer lists it"
	}
	return ""
}

// servesSuccessors reports whether each of a template's objects that a dropped one waits for is in place, or is written before it goes.
func (p *planner) servesSuccessors(r *rule.Rule, object *Object) bool {
	for output := range r.Outputs() {
		isServed := func(t target) bool { return t.Rule == r && t.key() == KeyOf(output) }
		if object.WaitsFor(output.Kind, v1alpha1.ReasonConflict) && !slices.ContainsFunc(p.served, isServed) {
			return false
		}
	}
	return true
}

// WaitsFor reports whether an object that its rule has dropped stays while one of that rule's, of some kind, is not written for a reason.
func (o *Object) WaitsFor(unwritten schema.GroupVersionKind, reason string) bool {
	switch o.Kind.GroupKind() {
	case unwritten.GroupKind():
		return true
	case manifest.RoleBinding.GroupKind():
		// No unrelated fault may prolong the access that it grants.
		return false
	case manifest.ResourceQuota.GroupKind():
		// It may be the very quota that is in the way.
		return reason != v1alpha1.ReasonQuotaExceeded
	}
	return true
}

// adoptsValuesOf reports whether a generated Secret takes over the values of a copy that has outlived its rule.
func (p *planner) adoptsValuesOf(t target, existing *Object) bool {
	return t.Rule.Adopt == rule.AdoptAny && existing.isRetained() && p.Rules.Get(existing.Rule()) == nil
}

// putQuotasLast keeps a new quota from refusing the other objects, as it does until its controller has counted what is there.
// Only the removal of a template's objects comes later still, so that a renamed quota goes once its successor is written.
func (p *planner) putQuotasLast() {
	rank := func(w Action) int {
		switch {
		case w.Verb == CreateCopy && w.Copy.Kind == manifest.ResourceQuota:
			return 1
		case w.Verb == DeleteCopy && w.Copy.IsFromTemplate():
			return 2
		}
		return 0
	}
	slices.SortStableFunc(p.plan.Actions, func(a, b Action) int { return rank(a) - rank(b) })
}
