package namespace

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/berth-dev/berth/internal/view"
)

// Setup registers the Reconciler.
func (r *Reconciler) Setup(mgr manager.Manager, workers int) error {
	return register(mgr, r.View, &r.queue, controller.Options{Reconciler: r, MaxConcurrentReconciles: workers, RateLimiter: &r.setbacks})
}

// register feeds a controller from the View, once that has read everything.
func register(mgr manager.Manager, v *view.View, q *queue, options controller.Options) error {
	log := mgr.GetLogger().WithName("namespace")
	options.ReconciliationTimeout = time.Minute
	options.LogConstructor = func(request *reconcile.Request) logr.Logger {
		if request == nil {
			return log
		}
		return log.WithValues("namespace", request.Name)
	}
	c, err := controller.New("namespace", mgr, options)
	if err != nil {
		return err
	}
	return c.Watch(source.Func(func(ctx context.Context, requests workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		var ok bool
		if q.requests, ok = requests.(priorityqueue.PriorityQueue[reconcile.Request]); !ok {
			return errors.New("the namespace controller needs a priority queue")
		}
		go func() {
			select {
			case <-v.Ready():
				v.OnNamespace(func(name string, priority view.Priority) { q.add(name, priority, 0) })
			case <-ctx.Done():
			}
		}()
		return nil
	}))
}

// queue holds the names of the namespaces that are due for a pass.
type queue struct {
	requests priorityqueue.PriorityQueue[reconcile.Request]
}

func (q *queue) add(name string, priority view.Priority, after time.Duration) {
	q.requests.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority)), After: after},
		reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
}

// wakeAt keeps a deadline apart from a pass's result, where an error would cancel it.
func (q *queue) wakeAt(name string, deadline time.Time) {
	if !deadline.IsZero() {
		q.add(name, view.Urgent, time.Until(deadline))
	}
}
