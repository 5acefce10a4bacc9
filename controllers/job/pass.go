package job

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
)

// Pass is one reconcile of a namespace. It makes the requests, and reports those that fail.
type Pass struct {
	runner *Runner
	in     *plan.Input
	// Failures are the requests that have not succeeded so far.
	Failures []Failure
	// IsWaiting says that a step has been left out for now. The Pass then ends no Warning and no back-off.
	IsWaiting bool
}

// Begin starts the Pass that plans from an Input.
func (r *Runner) Begin(in *plan.Input) *Pass { return &Pass{runner: r, in: in} }

// Review puts the API server's answers on rights into the Input. Without them, the planners wait.
func (p *Pass) Review(ctx context.Context, isFresh bool) *Failure {
	return p.Fail("check who may do what", p.runner.View.Review(ctx, p.in, isFresh))
}

// Read makes the requests for what a Plan needs and no cache holds. what completes "Berth cannot".
func (p *Pass) Read(ctx context.Context, what plan.Verb, read func(context.Context, *cluster.Connection) error) *Failure {
	ctx, cancel := context.WithTimeout(ctx, p.in.Policy.RequestTimeout())
	defer cancel()
	connection, err := p.runner.View.ConnectionOf(p.in)
	if err == nil {
		err = read(ctx, connection)
	}
	return p.Fail(what, err)
}

// Fail notes the error of a read, unless that is nil.
func (p *Pass) Fail(what plan.Verb, err error) *Failure {
	if err == nil {
		return nil
	}
	return p.add(NewFailure(plan.Write{Verb: what, Object: p.in.NamespaceReference()}, err))
}

func (p *Pass) add(f Failure) *Failure {
	p.Failures = append(p.Failures, f)
	return &f
}

// IsPersistent reports whether the namespace's failures, this Pass's included, can no longer be taken for chance.
func (p *Pass) IsPersistent() bool { return p.retryState().persistent() }

// ShouldReport says whether users should hear of a failure yet.
func (p *Pass) ShouldReport(f *Failure) bool { return f.Refused || p.IsPersistent() }

func (p *Pass) retryState() retryState { return p.runner.retries.Get(p.in.Key()).after(p.Failures) }

// IsAbandoned reports whether the Pass's outcome says nothing: the controller is stopping,
// or has lost the cluster. In both cases the namespace is reconciled afresh.
func (p *Pass) IsAbandoned() bool {
	_, err := p.runner.View.ConnectionOf(p.in)
	return p.runner.cluster.stopping.Err() != nil || err != nil && p.in.Cluster.Outage == nil
}

// Report sends the Warnings that are new, those of the failures included, and asks for the Step's requeue.
func (p *Pass) Report(step plan.Step) {
	if !step.Requeue.At.IsZero() {
		p.runner.Enqueue(p.in.Key(), step.Requeue.At, step.Requeue.Priority)
	}
	warnings := step.Warnings
	for _, f := range p.Failures {
		if p.ShouldReport(&f) && !f.isReportedElsewhere {
			warnings = append(warnings, f.warnings(p.in)...)
		}
	}
	// A step that failed or waits has not found all that is wrong, so the earlier Warnings still stand.
	isComplete := len(p.Failures) == 0 && !p.IsWaiting && !p.in.Cluster.IsConnecting()
	p.runner.setWarnings(p.in, warnings, isComplete)
}

// End reports, and returns the result of the reconcile.
func (p *Pass) End(step plan.Step) (reconcile.Result, error) {
	if p.IsAbandoned() {
		return reconcile.Result{}, nil
	}
	p.Report(step)
	if len(p.Failures) == 0 {
		if !p.IsWaiting {
			p.runner.retries.Set(p.in.Key(), retryState{})
		}
		return reconcile.Result{}, nil
	}
	retry := p.retryState()
	p.runner.retries.Set(p.in.Key(), retry)
	result := reconcile.Result{Priority: retry.priority(p.Failures)}
	err := retry.err(p.Failures)
	if err == nil {
		result.RequeueAfter = retry.delay(p.runner.retries.longest)
	}
	return result, err
}
