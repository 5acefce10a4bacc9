package rulestatus

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// controllerName is a label value in controller-runtime's metrics, which users may rely on.
const controllerName = "secretsync"

// Setup registers the Reconciler.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	r.lastReported = map[string]reportedState{}
	r.objects.byID = map[string]ruleObject{}
	log := mgr.GetLogger().WithName(controllerName)
	r.log = log
	// The manager starts a plain Runnable only on the leader.
	if err := mgr.Add(manager.RunnableFunc(r.storeSourceHistory)); err != nil {
		return err
	}
	c, err := controller.NewTyped(controllerName, mgr, controller.TypedOptions[string]{
		Reconciler:            r,
		ReconciliationTimeout: time.Minute,
		RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[string](batchDelay, 30*time.Second),
		LogConstructor: func(id *string) logr.Logger {
			if id == nil {
				return log
			}
			return log.WithValues("rule", *id)
		},
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[string](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
		// This runs once the replica leads.
		r.started = time.Now()
		context.AfterFunc(ctx, r.flushRemovals)
		enqueue := func(id string) { queue.AddAfter(id, batchDelay) }
		go func() {
			select {
			case <-r.View.Ready():
				r.Results.OnChange(enqueue)
				r.View.OnRule(enqueue)
			case <-ctx.Done():
			}
		}()
		return nil
	}))
}
