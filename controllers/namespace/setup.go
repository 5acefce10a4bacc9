package namespace

import (
	"context"
	"errors"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// controllerName is also a label value in controller-runtime's metrics.
const controllerName = "namespace"

// Setup registers the hub's Reconciler. Those of the other clusters start when there is work for them.
func Setup(mgr manager.Manager, services Services, workers int) error {
	hub := &Reconciler{Services: services, finalizerTries: &finalizerTries{}, largeWrites: newLargeWrites(), podPace: newPodPace()}
	c, err := hub.newController(controllerName, mgr, workers, maxAside)
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(c), onceReady(mgr, services.View, func(ctx context.Context) {
		others := newRemotes(ctx, mgr, hub, workers)
		services.View.OnNamespace(func(key plan.Key, urgency view.Urgency) {
			if key.Cluster == view.InCluster {
				hub.queue.enqueue(key, urgency)
			} else {
				others.enqueue(key, urgency)
			}
		})
		others.run()
	}))
}

// ClusterOf is the other cluster whose controller has a name in the metrics, or empty.
func ClusterOf(controller string) string {
	if cluster, isRemote := strings.CutPrefix(controller, controllerName+"/"); isRemote {
		return cluster
	}
	return ""
}

// onceReady has the leader call run once the View has read the hub.
func onceReady(mgr manager.Manager, v *view.View, run func(context.Context)) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		select {
		case <-v.Ready():
			run(ctx)
		case <-ctx.Done():
		}
		return nil
	}))
}

func (r *Reconciler) newController(name string, mgr manager.Manager, workers, aside int) (controller.TypedController[plan.Key], error) {
	return newController(name, mgr, &r.queue, workers, controller.TypedOptions[plan.Key]{
		Reconciler: r, RateLimiter: &r.retries, MaxConcurrentReconciles: workers + aside,
	})
}

// newController makes a controller around a queue that the View feeds. It has no For or Watches: the View has
// the watches, and says which namespaces each change affects. A reconcile has no timeout, since each of its requests has one.
func newController(
	name string, mgr manager.Manager, q *queue, workers int, options controller.TypedOptions[plan.Key],
) (controller.TypedController[plan.Key], error) {
	log := mgr.GetLogger().WithName(controllerName)
	q.pool = newWorkerPool(workers)
	q.PriorityQueue = priorityqueue.New(name, func(o *priorityqueue.Opts[plan.Key]) { o.Log, o.RateLimiter = log, options.RateLimiter })
	options.NewQueue = func(string, workqueue.TypedRateLimiter[plan.Key]) workqueue.TypedRateLimitingInterface[plan.Key] {
		return q
	}
	// A cluster can go and come back.
	options.SkipNameValidation = new(true)
	options.LogConstructor = func(key *plan.Key) logr.Logger {
		switch {
		case key == nil:
			return log
		case key.OtherCluster() != "":
			return log.WithValues("cluster", key.Cluster, "namespace", key.Namespace)
		}
		return log.WithValues("namespace", key.Namespace)
	}
	return controller.NewTypedUnmanaged(name, options)
}
