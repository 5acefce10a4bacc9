package seed

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/rule"
)

// planRule plans one rule's copy. Rules come in order of precedence, so the first to target a key gets it.
func (p *planner) planRule(r *rule.Rule) {
	key, match := TargetKey(r), p.Match(r)
	existing := p.object(key)
	if !match.Targets {
		p.reserveIfInDoubt(match, existing)
		return
	}
	rival := p.rival(r, existing)
	switch {
	case p.yielded[key] != "":
		p.reportConflict(r, yieldedMessage(key, p.yielded[key]))
	case r.Withdrawn():
		p.report(r, Stalled)
	case rival != nil:
		p.reportConflict(r, fmt.Sprintf("the older rule %s writes %s %s here; give one of them another target name",
			rival.ID, key.Kind, key.Name))
	case r.Content == nil:
		p.winners[key] = match
		p.report(r, Stalled)
	case existing == nil && p.DeletionLikely:
		// The copy may have been removed for the deletion, and must not come back.
	default:
		p.winners[key] = match
		p.serve(match, existing)
	}
}

// serve writes a rule's copy, unless another object is in the way.
func (p *planner) serve(match Match, existing *Object) {
	if conflict := p.conflict(match.Rule, existing); conflict != "" {
		p.reportConflict(match.Rule, conflict)
		return
	}
	if existing != nil && existing.Abridged {
		p.plan.Abridged = append(p.plan.Abridged, existing.Key())
		p.plan.Copies = append(p.plan.Copies, CopyStatus{
			Rule: match.Rule.ID, State: Failed, Reason: v1alpha1.ReasonWriteFailed,
			Message: fmt.Sprintf("Berth cannot read %s %s, and so cannot update it", existing.Kind, existing.Name),
		})
		return
	}
	p.report(match.Rule, Synced)
	p.writeCopy(match, existing)
	p.served = append(p.served, match)
}

// reserveIfInDoubt keeps younger rules off the key of a copy whose rule may still target the namespace.
func (p *planner) reserveIfInDoubt(match Match, existing *Object) {
	r := match.Rule
	_, taken := p.winners[TargetKey(r)]
	isOwnCopy := existing != nil && existing.IsCopy() && existing.Rule() == r.ID
	if taken || !isOwnCopy || !p.matchInDoubt(r) || r.Withdrawn() {
		return
	}
	p.winners[TargetKey(r)] = match

	// A rule is not Ready while a suspended claim holds its rotation back.
	if p.ClaimSuspended && r.Content != nil && r.Content.Digest != existing.Digest {
		p.plan.Copies = append(p.plan.Copies, CopyStatus{
			Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonClaimSuspended,
			Message: fmt.Sprintf("%s %s is out of date, and stays so while its Application's claim is suspended; see that Application's Events",
				existing.Kind, existing.Name),
		})
	}
}

// rival is another rule that takes precedence for a rule's key, or nil.
func (p *planner) rival(r *rule.Rule, existing *Object) *rule.Rule {
	if winner, taken := p.winners[TargetKey(r)]; taken {
		return winner.Rule
	}
	// After a restart, only the copy in place tells which of two rules of the same second came first.
	if existing == nil || !existing.IsCopy() || existing.Rule() == r.ID {
		return nil
	}
	other := p.Rules.Get(existing.Rule())
	sameAgeAndTarget := other != nil && TargetKey(other) == TargetKey(r) && other.Created.Equal(r.Created)
	if sameAgeAndTarget && !other.Withdrawn() && p.Match(other).Targets {
		return other
	}
	return nil
}

func (p *planner) report(r *rule.Rule, state CopyState) {
	p.plan.Copies = append(p.plan.Copies, CopyStatus{Rule: r.ID, State: state})
}

func (p *planner) reportConflict(r *rule.Rule, message string) {
	p.plan.Copies = append(p.plan.Copies, CopyStatus{Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonConflict, Message: message})
}

// conflict says why a rule may not write over an existing object, or is empty.
func (p *planner) conflict(r *rule.Rule, existing *Object) string {
	if existing == nil {
		return ""
	}
	var problem string
	switch {
	case existing.DeletionTimestamp != nil:
		problem = "is being deleted and waits for its finalizers"
	case existing.IsCopy():
		return ""
	case existing.isForeignCopy():
		problem = "here is another Berth's copy, and is never written; exclude the namespace from one of the two rules, or use another target name"
	case slices.ContainsFunc(p.Rules.Rules, func(other *rule.Rule) bool { return p.isSourceOf(other, r.Name) }):
		problem = "here is the source of another rule, and is never written; exclude the namespace or use another target name"
	case belongsToKubernetesOrArgoCD(existing):
		problem = "here belongs to Kubernetes or Argo CD, and is never taken over; use another target name"
	case r.Adopt == rule.AdoptAny, r.Adopt == rule.AdoptDeckhouse && (existing.Abridged || existing.isDeckhouseCopy()):
		return ""
	default:
		problem = "exists and Berth did not make it; delete it, use another target name, or take it over with a SecretSync's adoptExisting"
	}
	return existing.Kind + " " + existing.Name + " " + problem
}

func belongsToKubernetesOrArgoCD(object *Object) bool {
	return rule.IsToken(object.Type) || object.Labels[argocd.SecretTypeLabel] != "" || object.Labels["app.kubernetes.io/part-of"] == "argocd"
}

// writeCopy adds no write if the copy is current.
func (p *planner) writeCopy(match Match, existing *Object) {
	r := match.Rule
	wanted := p.wantedCopy(r, existing)
	w := Write{Object: wanted.reference(), Rules: []string{r.ID}, Copy: wanted, Content: r.Content}
	switch {
	case existing == nil:
		w.Verb, w.Reason = CreateCopy, match.Why
	case existing.Type != wanted.Type:
		w.Verb, w.Reason = ReplaceCopy, "its type differs, and a type cannot change"
	case existing.Immutable && existing.Digest != wanted.Digest:
		w.Verb, w.Reason = ReplaceCopy, "its data differs, and it is immutable"
	case !existing.IsCopy():
		w.Verb, w.Reason = UpdateCopy, "the rule takes it over"
	case existing.Digest != wanted.Digest:
		w.Verb, w.Reason = UpdateCopy, "its data differs from the source's"
	case !sameMetadata(existing, wanted):
		w.Verb, w.Reason = UpdateCopy, "its labels, annotations or owner differ"
	default:
		return
	}
	if w.Verb == ReplaceCopy {
		wanted.Immutable = false
	}
	p.write(w)
}
