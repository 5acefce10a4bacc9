package job

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cluster"
	"github.com/berth-dev/berth/internal/plan"
)

// HangAfter is how long a request may go without an answer before its failure is no chance event, and users hear of it at once.
const HangAfter = 5 * time.Second

var errTooManyHanging = errors.New("the API server was slow to answer, and too many other writes were waiting; look for an admission webhook that hangs")

// Request is a planned write, and the way to make it.
type Request struct {
	plan.Write
	Send func(context.Context) error
	// Goal is set if someone may keep undoing the write.
	Goal Goal
	// IsReportedElsewhere keeps a failure from getting a Warning of its own, unless it is a fight.
	IsReportedElsewhere bool
	// OnHang, if it is set, is called while the write is still waiting after HangAfter.
	OnHang func()
}

// OnCluster makes a Send that uses the connection which the Input was read from.
func (p *Pass) OnCluster(send func(context.Context, *cluster.Connection) error) func(context.Context) error {
	return func(ctx context.Context) error {
		connection, err := p.runner.View.ConnectionOf(p.in)
		if err != nil {
			return err
		}
		return send(ctx, connection)
	}
}

// Write makes one write and emits its Events, unless Berth is backing off from a fight over it. It returns nil for a success.
func (p *Pass) Write(ctx context.Context, request Request) *Failure {
	r := p.runner
	if until, reason := r.fights.delay(p.in, request); !until.IsZero() {
		r.Enqueue(p.in.Key(), until, plan.Normal)
		return p.add(newWithheld(request, reason))
	}

	sentAt := time.Now()
	err := r.send(ctx, request)
	isAltered := errors.Is(err, ErrAltered)
	if err != nil && !isAltered {
		f := NewFailure(request.Write, err)
		f.Waited, f.isReportedElsewhere = time.Since(sentAt), request.IsReportedElsewhere
		return p.add(f)
	}
	r.fights.recordWrite(p.in, request, isAltered)
	if isAltered {
		return p.add(newWithheld(request, v1alpha1.ReasonAltered))
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Wrote", "action", request.Verb, "name", request.Object.Name, "reason", request.Reason)
	r.emit(p.in, request.Events)
	return nil
}

// send cancels a write that is slow while its worker is needed.
func (r *Runner) send(ctx context.Context, request Request) error {
	r.writing.Add(1)
	defer r.writing.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, r.job.Timeout)
	defer cancel()
	wasCrowdedOut := make(chan bool, 1)
	slow := time.AfterFunc(r.job.SlowAfter, func() {
		wasCrowdedOut <- r.followSlowWrite(ctx, request.OnHang)
		cancel()
	})
	defer slow.Stop()

	err := request.Send(ctx)
	cancel()
	if !slow.Stop() && <-wasCrowdedOut && err != nil {
		return errTooManyHanging
	}
	return err
}

// followSlowWrite returns when the write ends, or has to give up its worker. A cancelled write may still
// take effect, unknown to Berth, so none is cancelled while enough workers are free.
func (r *Runner) followSlowWrite(ctx context.Context, onHang func()) (isCrowdedOut bool) {
	const interval = 20 * time.Millisecond
	hangsAt, hasRoom := time.Now().Add(HangAfter-r.job.SlowAfter), false
	defer func() {
		if hasRoom {
			r.slowWrites.Release(1)
		}
	}()
	for {
		hasRoom = hasRoom || r.slowWrites.TryAcquire(1)
		if free := r.workers - r.writing.Load(); !hasRoom && free*slowShare < r.workers {
			return true
		}
		if onHang != nil && !time.Now().Before(hangsAt) {
			onHang()
			onHang = nil
		}
		if !cache.Sleep(ctx, interval) {
			return false
		}
	}
}
