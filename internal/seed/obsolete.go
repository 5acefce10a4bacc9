package seed

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/rule"
)

// removeObsoleteCopies deletes the copies that no rule or claim needs. It returns
// those that stay although no rule is writing them.
func (p *planner) removeObsoleteCopies() (untouched []Key) {
	for _, object := range sortedByKey(p.in.Objects) {
		winner := p.winners[object.Key()]
		isWritten := winner.Targets && winner.Content != nil
		if !object.IsCopy() || isWritten || p.yielded[object.Key()] != "" {
			continue
		}
		reason := p.whyObsolete(object)
		if reason != "" && object.mayDelete() {
			p.removeObsoleteCopy(object, reason)
			continue
		}
		if reason != "" && object.isKept() && object.DeletionTimestamp == nil {
			p.Advise(p.NamespaceReference(), v1alpha1.ReasonObjectKept, fmt.Sprintf(
				"%s from %s is no longer wanted: %s. It stays, since %s; delete it if nothing needs it",
				object, object.Rule(), reason, object.WhyNeverDeleted()))
		}
		untouched = append(untouched, object.Key())
		if p.ruleSaysRetain(object.Rule()) && !object.isRetained() && !object.IsGenerated() {
			p.write(Action{Write: plan.Write{Verb: RetainCopy, Object: object.reference(), Reason: "its rule says Retain"}, Copy: object})
		}
	}
	return untouched
}

func (p *planner) removeObsoleteCopy(object *Object, reason string) {
	isTargeted := slices.ContainsFunc(p.plan.Copies, func(c CopyStatus) bool { return c.Rule == object.Rule() })
	if p.AwaitsRelease() && !isTargeted {
		p.plan.LeftToTeardown = append(p.plan.LeftToTeardown, deletion(object, reason))
	} else {
		p.write(deletion(object, reason))
	}
}

func (p *planner) ruleSaysRetain(id string) bool {
	if r := p.Rules.Get(id); r != nil {
		return r.Retain
	}
	return slices.Contains(p.Rules.Retained, id)
}

// whyObsolete says why a copy that no rule is writing should go, or is empty.
func (p *planner) whyObsolete(object *Object) string {
	r := p.Rules.Get(object.Rule())
	switch {
	case object.IsFromTemplate():
		return p.whyTemplateObjectIsObsolete(object, r)
	case p.isFrozen(object.Key()) && !p.Namespace.Isolated:
		return ""
	case r == nil:
		return p.whyOrphanIsObsolete(object)
	case p.Namespace.Isolated:
		return p.match(r).Why
	case r.Targets == nil || p.isSourceOf(r, object.Key()):
		return ""
	case r.Withdrawn():
		return "its source is missing, and the rule says onSourceMissing: Delete"
	}

	match := p.match(r)
	_, isTarget := OutputAt(r, object.Key())
	switch {
	case match.Withheld, !match.Targets && p.matchInDoubt(r):
		return ""
	case !match.Targets:
		return match.Why
	case !isTarget && p.isServed(r):
		return "the rule has another target name"
	}
	return ""
}

// whyOrphanIsObsolete is for a copy whose rule is gone. If the rule's CRD or namespace
// has gone with it, that was an uninstall and no request to remove the copies.
func (p *planner) whyOrphanIsObsolete(object *Object) string {
	deletedByUser := slices.Contains(p.Rules.Origins, object.origin())
	if !deletedByUser || object.isRetained() || p.ruleSaysRetain(object.Rule()) {
		return ""
	}
	return "its rule " + object.Rule() + " is gone"
}

func (p *planner) isServed(r *rule.Rule) bool {
	return slices.Contains(p.plan.Copies, CopyStatus{Rule: r.ID, State: Synced})
}
