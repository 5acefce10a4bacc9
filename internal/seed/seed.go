// Package seed decides which copies a namespace should hold, and which entries its ServiceAccounts should have.
// It goes by the stored record, so that no copy is written before its claim is. It is pure, as package plan describes.
package seed

import (
	"cmp"
	"slices"

	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// Input is everything that decides the copies in one namespace. This package never modifies it.
type Input struct {
	plan.Input
	// Objects are the copies, and any other object under a rule's target key.
	Objects  []*Object
	Accounts []*Account
	// DeletionLikely says that the namespace is about to be deleted, so a missing copy must not come back, nor change a ServiceAccount.
	DeletionLikely bool
}

// Decide returns the writes for one namespace.
func Decide(in *Input) Plan {
	evaluation := claimant.Evaluate(&in.Input)
	if !evaluation.CanPlan() || !in.Namespace.Live() {
		return Plan{Step: evaluation.Step}
	}
	p := newPlanner(evaluation, in)
	p.winners = map[Key]target{}
	p.warnOfMissedRules()
	p.yieldToApplications()
	for _, r := range in.Rules.Rules {
		p.planRule(r)
	}
	untouched := p.removeObsoleteCopies()
	if !in.DeletionLikely {
		p.planAccounts(untouched)
	}
	p.putQuotasLast()
	p.plan.Step = p.Step
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*claimant.Evaluation
	in   *Input
	plan Plan

	// seededFor are the Applications on whose behalf the namespace gets copies.
	seededFor []*claimant.App
	// claimsInDoubt says that some claim is starting, ending or cannot be evaluated. Copies that it
	// may need are not removed. They are not updated either, since a tenant can forge a copy's marks.
	claimsInDoubt bool
	// keysOfApplications are the labels and annotations that the claiming Applications have written. They lift no template.
	keysOfApplications []string
	// whyNoTemplates says what keeps every template out, or is empty.
	whyNoTemplates string

	// yielded has the keys that are left to an Application, each with who deploys it.
	yielded map[Key]string
	// winners has the rule that gets each key.
	winners map[Key]target
	// served are the rules whose copy is in place once the writes are made.
	served []target
}

// DeleteAll is the writes that remove every copy among some objects. What a template
// wrote goes only with the namespace, which is then never left without its policies.
func DeleteAll(objects []*Object, reason string) []Action {
	var writes []Action
	for _, object := range sortedByKey(objects) {
		if object.mayDelete() && !object.IsFromTemplate() {
			writes = append(writes, deletion(object, reason))
		}
	}
	return writes
}

func deletion(object *Object, reason string) Action {
	return Action{
		Write: plan.Write{Verb: DeleteCopy, Object: object.reference(), Reason: reason},
		Copy:  object, Rules: []string{object.Rule()},
	}
}

func (p *planner) write(w Action) { p.plan.Actions = append(p.plan.Actions, w) }

// isSourceOf reports whether the object under a key here is one of a rule's sources. Those are all on the hub.
func (p *planner) isSourceOf(r *rule.Rule, key Key) bool {
	return p.Cluster.IsHub() && key.Group == "" && r.Reads(rule.Ref{Kind: key.Kind, Namespace: p.Name, Name: key.Name})
}

// object is nil if there is none under the key.
func (p *planner) object(key Key) *Object {
	for _, object := range p.in.Objects {
		if object.Key() == key {
			return object
		}
	}
	return nil
}

// objectAs is object, but in the output's own version if the kind is read in several.
func (p *planner) objectAs(output rule.Output) *Object {
	if i := slices.IndexFunc(p.in.Objects, func(o *Object) bool { return o.Kind == output.Kind && o.Name == output.Name }); i >= 0 {
		return p.in.Objects[i]
	}
	return p.object(KeyOf(output))
}

func sortedByKey(objects []*Object) []*Object {
	return slices.SortedFunc(slices.Values(objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind.Group, b.Kind.Group))
	})
}
