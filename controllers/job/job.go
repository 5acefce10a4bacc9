// Package job has what the controllers of lifecycle, seeding, sleep and pullretry share. It gives each job a
// controller-runtime controller on each cluster, and makes, retries and reports the requests of their reconciles.
package job

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// Job describes a controller whose key is a namespace.
type Job struct {
	// Name is in the logs, and a label value in controller-runtime's metrics.
	Name string
	// Wants picks the changes that call for a reconcile. That is the work of For and Watches in other controllers.
	Wants func(view.Change) bool
	// Workers is their number on the hub.
	Workers int
	// A write that has had no answer for SlowAfter is slow, and fails after Timeout. When workers are scarce, only
	// one in slowShare may wait for slow ones, so that a webhook which hangs leaves the rest free.
	SlowAfter, Timeout time.Duration
	// LongestRetry is how far a failing namespace backs off. The default is 30 seconds.
	LongestRetry time.Duration
	// WritesConditions keeps the Job's own Warnings out of those, since each would call for another write.
	WritesConditions bool
	// NewReconciler is called once for each cluster. The result may also be a Recoverer.
	NewReconciler func(*Runner) reconcile.TypedReconciler[plan.Key]
}

const slowShare = 4

// Recoverer is a reconciler that has something to do for a namespace whose reconcile has panicked.
type Recoverer interface {
	Recover(ctx context.Context, key plan.Key, message string)
}

// Services are what all Runners share.
type Services struct {
	View *view.View
	// Events sends to the hub.
	Events  *events.Recorder
	Metrics *metrics.Recorder
}

// Runner runs one Job on one cluster.
type Runner struct {
	Services
	job        Job
	cluster    *clusterRunners
	reconciler reconcile.TypedReconciler[plan.Key]
	queue      priorityqueue.PriorityQueue[plan.Key]
	retries    retries
	fights     fights
	slowWrites *semaphore.Weighted
	workers    int64
	// writing counts the workers that wait for a write.
	writing atomic.Int64
}

// newController has no For or Watches: the View has the watches, and says which namespaces each
// change affects. A reconcile has no timeout, since each of its requests has one.
func (r *Runner) newController(name string, workers int, log logr.Logger) (controller.TypedController[plan.Key], error) {
	r.workers, r.retries.longest = int64(workers), r.job.LongestRetry
	r.slowWrites = semaphore.NewWeighted(int64(max(workers/slowShare, 1)))
	r.queue = priorityqueue.New(name, func(o *priorityqueue.Opts[plan.Key]) { o.Log, o.RateLimiter = log, &r.retries })
	r.reconciler = r.job.NewReconciler(r)
	return controller.NewTypedUnmanaged(name, controller.TypedOptions[plan.Key]{
		Reconciler: reconcile.TypedFunc[plan.Key](r.reconcile), MaxConcurrentReconciles: workers, LogConstructor: LogConstructor(log),
		NewQueue: func(string, workqueue.TypedRateLimiter[plan.Key]) workqueue.TypedRateLimitingInterface[plan.Key] {
			return r.queue
		},
		// A cluster can go and come back.
		SkipNameValidation: new(true),
	})
}

// LogConstructor adds a reconcile's namespace to each line.
func LogConstructor(log logr.Logger) func(*plan.Key) logr.Logger {
	return func(key *plan.Key) logr.Logger {
		switch {
		case key == nil:
			return log
		case key.OtherCluster() != "":
			return log.WithValues("cluster", key.Cluster, "namespace", key.Namespace)
		}
		return log.WithValues("namespace", key.Namespace)
	}
}

// Enqueue has a namespace reconciled at a time, or at once if that has passed. RequeueAfter would not do: an error cancels it.
func (r *Runner) Enqueue(key plan.Key, at time.Time, priority plan.Priority) {
	r.queue.AddWithOpts(priorityqueue.AddOpts{After: max(time.Until(at), 0), Priority: new(int(priority))}, key)
}

func (r *Runner) reconcile(ctx context.Context, key plan.Key) (result reconcile.Result, err error) {
	if key.Cluster != r.cluster.name && r.View.IsListed(key.Cluster) {
		return reconcile.Result{}, nil // The cluster is back, and with it Runners of its own.
	}
	log, started := logr.FromContextOrDiscard(ctx), time.Now()
	ctx = logr.NewContext(r.cluster.requests, log)
	defer func() {
		if cause := recover(); cause != nil {
			log.Info("Recovered from a panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			result, err = reconcile.Result{}, fmt.Errorf("panic: %v", cause)
			r.afterPanic(ctx, key)
		}
		r.Metrics.ObserveReconcile(started, err)
	}()
	return r.reconciler.Reconcile(ctx, key)
}

func (r *Runner) afterPanic(ctx context.Context, key plan.Key) {
	message := fmt.Sprintf("A bug in Berth keeps it from serving namespace %s; please report it with the stack trace in Berth's log", key)
	r.retries.Set(key, r.retries.Get(key).after([]Failure{{Message: message}}))
	if recoverer, ok := r.reconciler.(Recoverer); ok {
		recoverer.Recover(ctx, key, message)
	}
}
