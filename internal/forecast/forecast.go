// Package forecast runs the planners of all jobs together, as if each write succeeded and nothing else changed.
// It is what the commands and the dry run report. Like the planners, it is pure.
package forecast

import (
	"slices"

	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// State is all that the jobs know of one namespace.
type State struct {
	lifecycle.Input
	Accounts  []*seed.Account
	Pods      []*pullretry.Pod
	Workloads sleep.Workloads
	Siblings  []sleep.Sibling

	// cascading are the Applications whose cascade is taken to have run.
	cascading []*argocd.Application
}

// ForSeeding is that job's part of the State.
func (s *State) ForSeeding() *seed.Input {
	return &seed.Input{Input: s.Input.Input, Objects: s.Objects, Accounts: s.Accounts}
}

// ForPullRetry is that job's part of the State.
func (s *State) ForPullRetry() *pullretry.Input {
	return &pullretry.Input{Input: *s.ForSeeding(), Pods: s.Pods}
}

// ForSleep is that job's part of the State.
func (s *State) ForSleep() *sleep.Input {
	return &sleep.Input{Input: s.Input.Input, Workloads: s.Workloads, Siblings: s.Siblings}
}

// Plan has every write from a State until the namespace is settled, and what the jobs say of it then.
type Plan struct {
	plan.Step
	Actions []Action

	// These are from lifecycle.Plan. Verdict is the last that there was.
	Verdict lifecycle.Verdict
	Expiry  *lifecycle.ExpiryStatus
	Waits   []lifecycle.Wait
	// These are from seed.Plan.
	Copies     []seed.CopyStatus
	NeedsWhole []seed.Key
	// These are from sleep.Plan.
	Sleep      *sleep.Status
	SleepNeeds sleep.Needs
}

// Action is a write of any job, with what the reports tell of it.
type Action struct {
	// Action has only its Write, unless that is one of seeding's.
	seed.Action
	Outcomes []lifecycle.Outcome
	Record   *record.Record
}

// ContentsLister answers a query on the namespace.
type ContentsLister func(lifecycle.ContentsQuery) lifecycle.Contents

// Run returns the Plan, and the State after it. list is called only for a step that depends on the
// namespace's contents. If it is nil, the Plan stops short of the first such step.
func Run(state State, list ContentsLister) (Plan, State) {
	// A StatefulSet takes a round for each Pod, and nothing else needs many. The limit only keeps a bug from looping for ever.
	const maxRounds = 256
	state.IsForecast = true
	var result Plan
	for range maxRounds {
		writes := len(result.Actions)
		result.Step = plan.Step{}
		result.addSeeding(&state)
		result.addPullRetry(&state)
		result.addLifecycle(&state, list)
		result.addSleep(&state)
		if len(result.Actions) == writes {
			break
		}
	}
	return result, state
}

func (p *Plan) addStep(step plan.Step) {
	p.Warnings = append(p.Warnings, step.Warnings...)
	p.RequeueAt(step.Requeue.At, step.Requeue.Priority)
}

func (p *Plan) addSeeding(s *State) {
	in := s.ForSeeding()
	in.DeletionLikely = lifecycle.Decide(&s.Input).DeletionLikely
	step := seed.Decide(in)
	p.addStep(step.Step)
	p.addCopyWrites(s, step.Actions)
	p.Copies, p.NeedsWhole = step.Copies, step.NeedsWhole
}

func (p *Plan) addCopyWrites(s *State, actions []seed.Action) {
	for _, action := range actions {
		s.applySeeding(action)
		p.Actions = append(p.Actions, Action{Action: action})
	}
}

func (p *Plan) addPullRetry(s *State) {
	step := pullretry.Decide(s.ForPullRetry())
	p.addStep(step.Step)
	for _, action := range step.Actions {
		s.applyPullRetry(action)
		p.Actions = append(p.Actions, Action{Action: seed.Action{Write: action.Write}})
	}
}

func (p *Plan) addLifecycle(s *State, list ContentsLister) {
	step := s.decideLifecycle(list)
	p.addStep(step.Step)
	p.addCopyWrites(s, step.CopyDeletions)
	for _, action := range step.Actions {
		s.applyLifecycle(action)
		p.Actions = append(p.Actions, Action{Action: seed.Action{Write: action.Write}, Outcomes: action.Outcomes, Record: action.Record})
	}
	s.Memory, p.Expiry, p.Waits = step.Memory, step.Expiry, step.Waits
	if step.Verdict.Outcome != "" {
		p.Verdict = step.Verdict
	}
}

// decideLifecycle decides again with the namespace's contents, if the step is waiting for those.
func (s *State) decideLifecycle(list ContentsLister) lifecycle.Plan {
	in := s.Input
	step := lifecycle.Decide(&in)
	if list != nil && step.Inspect != nil {
		in.Inspected = new(list(*step.Inspect))
		step = lifecycle.Decide(&in)
	}
	if list != nil && step.ConfirmationKey != "" && len(step.Actions) == 0 {
		in.Confirmation = &lifecycle.Confirmation{Key: step.ConfirmationKey, Contents: list(step.Query).AfterCascade(s.Name, s.cascading)}
		step = lifecycle.Decide(&in)
	}
	return step
}

func (p *Plan) addSleep(s *State) {
	step := sleep.Decide(s.ForSleep())
	p.addStep(step.Step)
	for _, action := range slices.Concat(step.SliceActions, step.Actions) {
		s.applySleep(action)
		p.Actions = append(p.Actions, Action{Action: seed.Action{Write: action.Write}})
	}
	p.Sleep, p.SleepNeeds = step.Status, step.Needs
}
