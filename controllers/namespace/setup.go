package namespace

import (
	"cmp"
	"context"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// controllerName is also a label value in controller-runtime's metrics.
const controllerName = "namespace"

// Setup registers the Reconciler.
func (r *Reconciler) Setup(mgr manager.Manager, workers int) error {
	r.largeWrites = newLargeWrites()
	return register(mgr, r.View, &r.queue, workers, controller.TypedOptions[plan.Key]{Reconciler: r, RateLimiter: &r.retries})
}

// register adds a controller that the View feeds. It has no For or Watches: the View has the watches,
// and says which namespaces each change affects. A reconcile has no timeout, since each of its requests has one.
func register(mgr manager.Manager, v *view.View, q *queue, workers int, options controller.TypedOptions[plan.Key]) error {
	log := mgr.GetLogger().WithName(controllerName)
	q.pool = newWorkerPool(workers)
	options.MaxConcurrentReconciles = cmp.Or(options.MaxConcurrentReconciles, q.pool.goroutines())
	options.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[plan.Key]) workqueue.TypedRateLimitingInterface[plan.Key] {
		q.PriorityQueue = priorityqueue.New(name, func(o *priorityqueue.Opts[plan.Key]) { o.Log, o.RateLimiter = log, limiter })
		return q
	}
	options.LogConstructor = func(key *plan.Key) logr.Logger {
		if key == nil {
			return log
		}
		return log.WithValues("namespace", key.Namespace)
	}
	c, err := controller.NewTyped(controllerName, mgr, options)
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[plan.Key](func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[plan.Key]) error {
		go func() {
			select {
			case <-v.Ready():
				v.OnNamespace(func(key plan.Key, urgency view.Urgency) { q.add(key, priorityOf(urgency), 0) })
			case <-ctx.Done():
			}
		}()
		return nil
	}))
}
