package namespace

import (
	"context"
	"errors"
	"time"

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
	return register(mgr, r.View, &r.queue, controller.TypedOptions[plan.Key]{
		Reconciler: r, MaxConcurrentReconciles: workers, RateLimiter: &r.retries,
	})
}

// register adds a controller that the View feeds. It has no For or Watches: the View
// has the watches, and says which namespaces each change affects.
func register(mgr manager.Manager, v *view.View, q *queue, options controller.TypedOptions[plan.Key]) error {
	log := mgr.GetLogger().WithName(controllerName)
	options.ReconciliationTimeout = time.Minute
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
	return c.Watch(source.TypedFunc[plan.Key](func(ctx context.Context, keys workqueue.TypedRateLimitingInterface[plan.Key]) error {
		prioritized, ok := keys.(priorityqueue.PriorityQueue[plan.Key])
		if !ok {
			return errors.New("the namespace controller needs a priority queue")
		}
		q.keys = prioritized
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
