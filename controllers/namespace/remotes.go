package namespace

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/view"
)

// Another cluster gets one in remoteShare of --workers. Each write in flight costs memory, and all clusters can be busy at once.
const remoteShare = 2

// remotes runs a Reconciler for each other cluster than the hub, with a queue, workers and
// a sender of Events of its own. So a cluster that is slow or frozen holds up nothing but itself.
type remotes struct {
	// ctx ends with the leadership.
	ctx     context.Context
	mgr     manager.Manager
	hub     *Reconciler
	workers int
	running sync.WaitGroup

	mu        sync.Mutex
	byCluster map[string]remote
}

type remote struct {
	*Reconciler
	stop func()
}

func newRemotes(ctx context.Context, mgr manager.Manager, hub *Reconciler, workers int) *remotes {
	return &remotes{ctx: ctx, mgr: mgr, hub: hub, workers: workers, byCluster: map[string]remote{}}
}

// enqueue gives the hub's Reconciler the keys of a cluster that is gone, since their plans write only on the hub.
func (r *remotes) enqueue(key plan.Key, urgency view.Urgency) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	_, runs := r.byCluster[key.Cluster]
	if !runs && !r.hub.View.IsListed(key.Cluster) {
		r.hub.queue.enqueue(key, urgency)
		return
	}
	if !runs {
		if err := r.start(key.Cluster); err != nil {
			r.mgr.GetLogger().Error(err, "Cannot start a controller", "cluster", key.Cluster)
			return
		}
	}
	r.byCluster[key.Cluster].queue.enqueue(key, urgency)
}

// start needs mu.
func (r *remotes) start(cluster string) error {
	log := r.mgr.GetLogger().WithValues("cluster", cluster)
	reconciler := &Reconciler{
		Services: r.hub.Services, finalizerTries: r.hub.finalizerTries, largeWrites: newLargeWrites(), podPace: newPodPace(),
		clusterEvents: events.NewRecorder(clusterClient{view: r.hub.View, cluster: cluster}, log),
	}
	c, err := reconciler.newController(controllerName+"/"+cluster, r.mgr, max(r.workers/remoteShare, 1), maxAsideRemote)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(r.ctx)
	for _, runnable := range []manager.Runnable{c, reconciler.clusterEvents} {
		r.running.Go(func() {
			if err := runnable.Start(ctx); err != nil {
				log.Error(err, "A cluster's controller has failed")
			}
		})
	}
	r.byCluster[cluster] = remote{Reconciler: reconciler, stop: stop}
	return nil
}

// run stops the Reconcilers of the clusters that are gone. It returns once all have ended with the leadership.
func (r *remotes) run() {
	const interval = 5 * time.Second
	for cache.Sleep(r.ctx, interval) {
		for _, cluster := range r.stopRemoved() {
			// What waited in its queue, or for a deadline, passes to the hub's.
			r.hub.View.EnqueueCluster(cluster)
		}
	}
	r.running.Wait()
}

func (r *remotes) stopRemoved() (stopped []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for cluster, c := range r.byCluster {
		// The namespaces that it had are reconciled once more, which drops their results and Warnings.
		if !r.hub.View.IsListed(cluster) && c.queue.Len() == 0 {
			c.stop()
			delete(r.byCluster, cluster)
			stopped = append(stopped, cluster)
		}
	}
	return stopped
}

// clusterClient creates objects over whichever connection to a cluster there is at the time.
type clusterClient struct {
	view    *view.View
	cluster string
}

func (c clusterClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	connection := c.view.Connection(c.cluster)
	if connection == nil {
		return view.ErrDisconnected
	}
	return connection.Client.Create(ctx, object, options...)
}
