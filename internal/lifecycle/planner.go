// Package lifecycle decides the claims on a namespace, the finalizers of its Applications, and what becomes of it.
// It is pure, as package plan describes. Start at Decide; judge, in verdict.go, is the one decision on a deletion.
//
// design/outcomes.md has the same rules in tables. "Set" is short for ApplicationSet.
package lifecycle

import (
	"github.com/berth-dev/berth/internal/claimant"
	"github.com/berth-dev/berth/internal/seed"
)

// Decide returns the next step for one namespace.
//
// Each step depends only on what is already stored: a claim is recorded after the finalizer
// is added, copies are written after the claim is recorded, and the finalizer is removed
// after the outcome is stored. So a crash between any two writes loses nothing.
func Decide(in *Input) Plan {
	p := newPlanner(in)
	switch {
	case in.Cluster.Outage != nil:
		p.planDuringOutage()
	case p.AwaitsReviews:
		p.plan.Memory = in.Memory
	default:
		p.planNamespace()
	}
	p.plan.Step = p.Step
	return p.plan
}

// planner is the state of one call of Decide.
type planner struct {
	*claimant.Evaluation
	in   *Input
	plan Plan
}

func newPlanner(in *Input) *planner {
	return &planner{Evaluation: claimant.Evaluate(&in.Input), in: in}
}

func (p *planner) planNamespace() {
	if p.ArgoNamespaceMistaken {
		p.waitForArgoNamespace()
	}
	p.warnOfApplications()
	p.warnOfNamespace()
	p.addFinalizers()
	p.noteWaits()
	switch {
	case p.Namespace == nil:
		// Finalizers first: once the namespace exists again, nothing shows that
		// the one which a deleted Application was waiting for has gone.
		p.removeFinalizers()
		p.createNamespace()
	case p.Namespace.Terminating():
		p.planTerminatingNamespace()
		p.removeFinalizers()
	default:
		p.planLiveNamespace()
		p.removeFinalizers()
	}
}

// planLiveNamespace plans for a namespace that exists and is not Terminating.
func (p *planner) planLiveNamespace() {
	update := p.nextRecord()
	p.planExpiry(update)
	if update.deleteReason != "" {
		p.deleteNamespace(update)
		return
	}
	if p.AwaitsRelease() {
		p.plan.CopyDeletions = seed.Decide(p.seedInput()).LeftToTeardown
	}
	p.inspectAfterSync(update)
	p.warnOfKeeper(update)
	p.plan.Verdict = p.currentVerdict(update)
	// Each of these writes the Namespace with its resource version as a precondition, so only one fits in a step.
	if !p.writeRecord(update) && !p.removeDroppedMetadata() {
		p.writeStatus(update)
	}
	p.warnOfEmptiedSet()
}

func (p *planner) seedInput() *seed.Input {
	return &seed.Input{Input: p.in.Input, Objects: p.in.Objects}
}

func (p *planner) addAction(action Action) { p.plan.Actions = append(p.plan.Actions, action) }
