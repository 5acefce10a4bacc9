package plan

import (
	"fmt"
	"slices"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/rule"
)

// Match says whether a rule targets a namespace.
type Match struct {
	Rule    *rule.Rule
	Targets bool
	// Why is fixed text, since it is made for every rule on every pass.
	Why string
	// attach says that ServiceAccounts may be changed too.
	attach bool
}

// Matches says for each rule whether it targets a live namespace, and why.
func Matches(in *Input) []Match {
	if !in.Namespace.Live() {
		return nil
	}
	p := newPass(in)
	seeders, _ := p.seeders()
	matches := make([]Match, len(in.Rules.Rules))
	for i, r := range in.Rules.Rules {
		matches[i] = p.match(r, seeders)
	}
	return matches
}

func (p *pass) match(r *rule.Rule, seeders []*party) Match {
	t := r.Targets
	switch {
	case p.Namespace.Isolated:
		return Match{Rule: r, Why: "the namespace is marked " + v1alpha1.SwitchIsolated}
	case t == nil:
		return Match{Rule: r, Why: "the rule cannot be read"}
	case t.Exclude.Match(p.Name):
		return Match{Rule: r, Why: "the rule excludes the namespace"}
	case r.Reads(p.Name, r.Name):
		return Match{Rule: r, Why: "the source itself is here"}
	case t.SelectsNamespace(p.Name, p.Namespace.Labels):
		return Match{Rule: r, Targets: true, attach: true, Why: "the rule selects the namespace"}
	}
	m := Match{Rule: r, Why: "the rule does not select the namespace"}
	if t.Applications != nil {
		m.Why = "the rule selects neither the namespace nor an Application that may seed it"
	}
	for _, a := range seeders {
		if t.SelectsApplication(a.Project(), a.Labels) {
			m.Targets, m.attach, m.Why = true, m.attach || a.claim.MayAttach, "the rule selects an Application that claims the namespace"
		}
	}
	return m
}

// seeders are the Applications on whose behalf the namespace gets copies.
// unsure says that some claim is in doubt, or on its way in or out. Copies that
// it may account for are then left alone: neither removed nor, since a tenant can
// forge a copy's marks, filled.
func (p *pass) seeders() (seeders []*party, unsure bool) {
	unsure = p.Namespace.RecordFault != "" || len(p.arrivals()) > 0
	if p.stored == nil {
		return nil, unsure
	}
	if pending := p.stored.Pending; pending != nil && pending.Vanished && pending.BlockedUntil.IsZero() {
		unsure = true
	}
	for _, claim := range p.stored.Claims {
		a := p.party(claim.UID)
		// The record stands in for a project in a teardown, but not for a rule's
		// choice of projects: spec.project can still be changed.
		if _, over := p.endingOf(claim); over || !a.permitted {
			unsure = true
		} else if a.claim.MaySeed && p.protection() == "" {
			seeders = append(seeders, a)
		}
	}
	return seeders, unsure
}

// inDoubt reports whether it cannot be told if a rule targets the namespace.
func (p *pass) inDoubt(r *rule.Rule, unsure bool) bool {
	return !p.Namespace.Isolated && (r.Targets == nil || unsure && r.ServesApplications() && !r.Targets.Exclude.Match(p.Name))
}

// warnOfLimits tells a live claimant what its project keeps it from getting.
func (p *pass) warnOfLimits() {
	for _, a := range p.parties {
		if a.prior == nil || !a.eligible || !a.live() {
			continue
		}
		kind := ""
		if !a.claim.MaySeed {
			kind = "Secret"
		} else if !a.claim.MayAttach && slices.ContainsFunc(p.Rules.Rules, func(r *rule.Rule) bool {
			m := p.match(r, []*party{a})
			return r.ServiceAccounts != nil && m.Targets && !m.attach
		}) {
			kind = "ServiceAccount"
		}
		if kind != "" {
			p.warn(a.reference(), v1alpha1.ReasonNotSeeded, fmt.Sprintf(
				"AppProject %q does not permit the %s kind, so Berth writes none in namespace %s for this Application; permit the kind to change that", a.Project(), kind, p.Name))
		}
	}
}

// freeze marks the copies that no remaining claim and no other target needs.
func (p *pass) freeze(d *draft) {
	remaining, _ := p.seeders()
	frozen := slices.Clone(d.Frozen)
	for _, secret := range p.Secrets {
		if r := p.Rules.Get(secret.Rule()); secret.IsCopy() && (r == nil || !p.match(r, remaining).Targets) {
			frozen = append(frozen, secret.Name)
		}
	}
	d.Frozen = slices.Compact(slices.Sorted(slices.Values(frozen)))
}
