package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/rule"
)

// tendCopies plans the copies that the stored record and the rules call for.
func (p *pass) tendCopies() {
	seeders, unsure := p.seeders()
	p.warnOfLimits()
	deployers := p.yieldToApplications()
	// winners has the rule that gets each name; served has those whose copy is in place.
	winners := map[string]Match{}
	var served []Match
	for _, r := range p.Rules.Rules {
		m := p.match(r, seeders)
		existing := p.secret(r.Name)
		_, taken := winners[r.Name]
		rival := winners[r.Name].Rule
		if !taken {
			rival = p.incumbent(r, existing, seeders)
		}
		switch {
		case !m.Targets:
			if !taken && existing != nil && existing.IsCopy() && existing.Rule() == r.ID && p.inDoubt(r, unsure) && !r.Withdrawn() {
				winners[r.Name] = m
				p.reportIfSuspendedAndStale(r, existing)
			}
		case deployers[r.Name] != "":
			p.report(r, Failed, yieldedNote(r.Name, deployers[r.Name]))
		case r.Withdrawn():
			p.report(r, Held, "")
		case rival != nil:
			p.report(r, Failed, fmt.Sprintf("the older rule %s writes Secret %s here; give one of them another target name", rival.ID, r.Name))
		case r.Content == nil:
			winners[r.Name] = m
			p.report(r, Held, "")
		case existing == nil && p.doomed && !p.Refusal.Deletion:
			// The copy may have been removed for the deletion, and must not come back.
		default:
			winners[r.Name] = m
			conflict := p.conflict(r, existing)
			if conflict != "" {
				p.report(r, Failed, conflict)
				continue
			}
			p.report(r, Synced, "")
			p.writeCopy(m, existing)
			served = append(served, m)
		}
	}
	p.tendAccounts(served, p.sweep(winners, served, seeders, unsure, deployers))
}

// reportIfSuspendedAndStale keeps a rule from being Ready while a suspended claim holds a rotation back.
func (p *pass) reportIfSuspendedAndStale(r *rule.Rule, existing *Secret) {
	if p.suspended() && r.Content != nil && r.Content.Digest != existing.Digest {
		p.plan.Copies = append(p.plan.Copies, Copy{
			Rule: r.ID, State: Failed, Reason: v1alpha1.ReasonClaimSuspended,
			Message: fmt.Sprintf("Secret %s is out of date, and stays so while its Application's claim is suspended; see that Application's Events", r.Name),
		})
	}
}

// incumbent is a rule of the same second whose copy is in place, or nil. After a
// restart nothing else tells which of the two came first.
func (p *pass) incumbent(r *rule.Rule, existing *Secret, seeders []*party) *rule.Rule {
	if existing == nil || !existing.IsCopy() || existing.Rule() == r.ID {
		return nil
	}
	other := p.Rules.Get(existing.Rule())
	if other == nil || other.Name != r.Name || !other.Created.Equal(r.Created) || other.Withdrawn() || !p.match(other, seeders).Targets {
		return nil
	}
	return other
}

func (p *pass) report(r *rule.Rule, state CopyState, conflict string) {
	c := Copy{Rule: r.ID, State: state}
	if state == Failed {
		c.Reason, c.Message = v1alpha1.ReasonConflict, conflict
	}
	p.plan.Copies = append(p.plan.Copies, c)
}

// conflict says why a rule may not write over an existing Secret, or is empty.
func (p *pass) conflict(r *rule.Rule, existing *Secret) string {
	switch {
	case existing == nil:
		return ""
	case existing.DeletionTimestamp != nil:
		return fmt.Sprintf("Secret %s is being deleted and waits for its finalizers", r.Name)
	case existing.IsCopy():
		return ""
	case slices.ContainsFunc(p.Rules.Rules, func(other *rule.Rule) bool { return other.Reads(p.Name, r.Name) }):
		return fmt.Sprintf("Secret %s here is the source of another rule, and is never written; exclude the namespace or use another target name", r.Name)
	case rule.IsToken(existing.Type) || existing.Labels[argocd.SecretTypeLabel] != "" || existing.Labels["app.kubernetes.io/part-of"] == "argocd":
		return fmt.Sprintf("Secret %s here belongs to Kubernetes or Argo CD, and is never taken over; use another target name", r.Name)
	case r.Adopt == rule.AdoptAny || r.Adopt == rule.AdoptDeckhouse && existing.leftByDeckhouse():
		return ""
	}
	return fmt.Sprintf("Secret %s exists and Berth did not make it; delete it, use another target name, or take it over with a SecretSync's adoptExisting", r.Name)
}

func (p *pass) writeCopy(m Match, existing *Secret) {
	r := m.Rule
	wanted := p.wantedCopy(r, existing)
	action := Action{Object: wanted.reference(), Rules: []string{r.ID}, Secret: wanted, Content: r.Content}
	switch {
	case existing == nil:
		action.Verb, action.Reason = CreateCopy, m.Why
	case existing.Type != wanted.Type:
		action.Verb, action.Reason = ReplaceCopy, "its type differs, and a type cannot change"
	case existing.Immutable && existing.Digest != wanted.Digest:
		action.Verb, action.Reason = ReplaceCopy, "its data differs, and it is immutable"
	case !existing.IsCopy():
		action.Verb, action.Reason = UpdateCopy, "the rule takes it over"
	case existing.Digest != wanted.Digest:
		action.Verb, action.Reason = UpdateCopy, "its data differs from the source's"
	case !sameMarks(existing, wanted):
		action.Verb, action.Reason = UpdateCopy, "its labels, annotations or owner differ"
	default:
		return
	}
	wanted.Immutable = wanted.Immutable && action.Verb != ReplaceCopy
	p.act(action)
}

// sweep removes the copies that nothing accounts for, and returns the names of
// those that stay without a rule that is writing them.
func (p *pass) sweep(winners map[string]Match, served []Match, seeders []*party, unsure bool, yielded map[string]string) (left []string) {
	for _, secret := range p.sortedSecrets() {
		if winner := winners[secret.Name]; !secret.IsCopy() || yielded[secret.Name] != "" || winner.Targets && winner.Rule.Content != nil {
			continue
		}
		why := p.obsolete(secret, served, seeders, unsure)
		if why != "" && secret.deletable() {
			p.deleteCopy(secret, why)
			continue
		}
		left = append(left, secret.Name)
		r := p.Rules.Get(secret.Rule())
		retain := r != nil && r.Retain || r == nil && slices.Contains(p.Rules.Retained, secret.Rule())
		if retain && !secret.retained() {
			p.act(Action{Verb: RetainCopy, Object: secret.reference(), Secret: secret, Reason: "its SecretSync says Retain"})
		}
	}
	return left
}

// obsolete says why a copy that no rule is writing should go, or is empty.
func (p *pass) obsolete(secret *Secret, served []Match, seeders []*party, unsure bool) string {
	r := p.Rules.Get(secret.Rule())
	frozen := p.stored != nil && slices.Contains(p.stored.Frozen, secret.Name) && !p.Namespace.Isolated
	switch {
	case frozen:
		return ""
	case r == nil:
		if secret.retained() || slices.Contains(p.Rules.Retained, secret.Rule()) || !slices.Contains(p.Rules.Origins, secret.origin()) {
			return ""
		}
		return "its rule " + secret.Rule() + " is gone"
	case p.Namespace.Isolated:
		return p.match(r, seeders).Why
	case r.Targets == nil || r.Reads(p.Name, secret.Name):
		return ""
	case r.Withdrawn():
		return "its source is missing, and the rule says onSourceMissing: Delete"
	}
	switch m := p.match(r, seeders); {
	case !m.Targets && p.inDoubt(r, unsure):
		return ""
	case !m.Targets:
		return m.Why
	case r.Name != secret.Name && slices.ContainsFunc(served, func(s Match) bool { return s.Rule == r }):
		return "the rule has another target name"
	}
	return ""
}

func (p *pass) deleteCopy(secret *Secret, why string) {
	p.act(Action{Verb: DeleteCopy, Object: secret.reference(), Secret: secret, Reason: why, Rules: []string{secret.Rule()}})
}

func (p *pass) secret(name string) *Secret {
	for _, secret := range p.Secrets {
		if secret.Name == name {
			return secret
		}
	}
	return nil
}

func (p *pass) sortedSecrets() []*Secret {
	return slices.SortedFunc(slices.Values(p.Secrets), func(a, b *Secret) int { return cmp.Compare(a.Name, b.Name) })
}
