package planners_test

import (
	"slices"
	"time"

	"github.com/berth-dev/berth/internal/forecast"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/pullretry"
	"github.com/berth-dev/berth/internal/record"
	"github.com/berth-dev/berth/internal/rule"
	"github.com/berth-dev/berth/internal/seed"
	"github.com/berth-dev/berth/internal/sleep"
)

// anyAction is a write of any job.
type anyAction struct {
	lifecycle.Action
	Rules        []string
	Copy, Before *seed.Object
	Content      *rule.Content
	Account      *seed.Account
	Quota        *sleep.Quota
	Slice        *sleep.Slice
	WokenBy      record.Cause
	isSleeps     bool
}

// joinedPlan is the Plans of some jobs together.
type joinedPlan struct {
	lifecycle.Plan
	Actions []anyAction
	Copies  []seed.CopyStatus
	Sleep   *sleep.Status
	// deadline is the first Requeue that goes before bulk work.
	deadline time.Time
}

func (p *joinedPlan) addStep(step plan.Step) {
	p.Warnings, p.AwaitsReviews = append(p.Warnings, step.Warnings...), p.AwaitsReviews || step.AwaitsReviews
	p.RequeueAt(step.Requeue.At, step.Requeue.Priority)
	if at := step.Requeue.At; !at.IsZero() && step.Requeue.Priority > plan.Bulk && (p.deadline.IsZero() || at.Before(p.deadline)) {
		p.deadline = at
	}
}

func (p *joinedPlan) addCopyWrites(actions []seed.Action) {
	for _, a := range actions {
		p.Actions = append(p.Actions, anyAction{
			Action: lifecycle.Action{Write: a.Write}, Rules: a.Rules, Copy: a.Copy, Before: a.Before, Content: a.Content, Account: a.Account,
		})
	}
}

// job adds its Plan to those of the others. It makes its reads in w, or none if that is nil.
type job func(p *joinedPlan, in *forecast.State, w *world)

// allJobs are in the order of forecast.Run.
var allJobs = []job{planSeeding, planPullRetry, planLifecycle, planSleep}

func planSeeding(p *joinedPlan, in *forecast.State, _ *world) {
	seeding := in.ForSeeding()
	seeding.DeletionLikely = lifecycle.Decide(&in.Input).DeletionLikely
	step := seed.Decide(seeding)
	p.addStep(step.Step)
	p.addCopyWrites(step.Actions)
	p.Copies = step.Copies
}

func planPullRetry(p *joinedPlan, in *forecast.State, _ *world) {
	step := pullretry.Decide(in.ForPullRetry())
	p.addStep(step.Step)
	for _, a := range step.Actions {
		p.Actions = append(p.Actions, anyAction{Action: lifecycle.Action{Write: a.Write}})
	}
}

func planLifecycle(p *joinedPlan, in *forecast.State, w *world) {
	step := lifecycle.Decide(&in.Input)
	if w != nil {
		step = w.withContents(in, step)
	}
	p.addStep(step.Step)
	step.Step = p.Step
	p.Plan = step
	p.addCopyWrites(step.CopyDeletions)
	for _, a := range step.Actions {
		p.Actions = append(p.Actions, anyAction{Action: a})
	}
}

// withContents makes the reads that a step asks for, and decides again.
func (w *world) withContents(in *forecast.State, step lifecycle.Plan) lifecycle.Plan {
	if step.Inspect != nil {
		w.lists++
		in.Inspected = new(w.list(*step.Inspect))
		step = lifecycle.Decide(&in.Input)
	}
	if w.memory = step.Memory; step.ConfirmationKey != "" && len(step.Actions) == 0 {
		w.lists++
		in.Memory, in.Confirmation = step.Memory, &lifecycle.Confirmation{Key: step.ConfirmationKey, Contents: w.list(step.Query)}
		if w.onInput != nil {
			w.onInput(in)
		}
		step = lifecycle.Decide(&in.Input)
		w.memory = step.Memory
	}
	return step
}

func planSleep(p *joinedPlan, in *forecast.State, w *world) {
	decide := func() sleep.Plan {
		sleeping := in.ForSleep()
		if w != nil {
			sleeping.Traffic = w.traffic
		}
		return sleep.Decide(sleeping)
	}
	step := decide()
	if w != nil && step.Needs != (sleep.Needs{}) {
		w.readWorkloads(&in.Workloads)
		step = decide()
	}
	p.addStep(step.Step)
	p.Sleep = step.Status
	for _, a := range slices.Concat(step.SliceActions, step.Actions) {
		p.Actions = append(p.Actions, anyAction{Action: lifecycle.Action{Write: a.Write, Record: a.Record}, Quota: a.Quota, Slice: a.Slice, WokenBy: a.WokenBy, isSleeps: true})
	}
}

// decide has every job plan from one State, with no reads.
func decide(in *forecast.State) (p joinedPlan) {
	for _, takeTurn := range allJobs {
		takeTurn(&p, in, nil)
	}
	return p
}

// settle plays the controllers until they have nothing left to do.
func (w *world) settle() { w.t.Helper(); w.run(-1) }

// run stops after a number of writes, as a crash would.
func (w *world) run(writes int) {
	w.t.Helper()
	w.writes = nil
	for range 40 {
		in := w.input()
		if w.onInput != nil {
			w.onInput(in)
		}
		w.last = joinedPlan{}
		for _, takeTurn := range w.jobs {
			planned := len(w.last.Actions)
			takeTurn(&w.last, in, w)
			for _, action := range w.last.Actions[planned:] {
				if len(w.writes) == writes {
					return
				}
				w.write(action)
			}
			if len(w.last.Actions) > planned {
				in = w.input()
			}
		}
		switch {
		case len(w.last.Actions) > 0 || w.last.ConfirmationKey != "":
		case in.Namespace.Terminating() && !w.stuck:
			w.ns, w.contents = nil, nil
			clear(w.secrets)
			clear(w.accounts)
		default:
			return
		}
	}
	w.t.Fatalf("the planners do not come to rest: confirmation key %q after %v", w.last.ConfirmationKey, verbs(w.writes))
}
