package job

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/view"
)

const (
	// Another cluster than the hub gets one in remoteShare of a Job's workers. Each write in flight costs memory, and all clusters can be busy at once.
	remoteShare = 2
	// minWorkers leaves one free beside a write that hangs.
	minWorkers = 2
	// shutdownGrace is how long a step may go on once its controller is stopping. It lets the step send its Events.
	shutdownGrace = 500 * time.Millisecond
)

// Dispatcher runs each Job on each cluster, with a queue, workers and a sender of Events of the cluster's own.
// So one that is slow or frozen holds up nothing but itself. The manager starts it only on the leader.
type Dispatcher struct {
	Services
	Jobs []Job

	// ctx ends with the leadership.
	ctx     context.Context
	running sync.WaitGroup

	mu       sync.Mutex
	clusters map[string]*clusterRunners
}

// clusterRunners are those of all Jobs on one cluster.
type clusterRunners struct {
	name    string
	runners []*Runner
	events  *events.Recorder
	// stopping ends when they are to stop, and requests shutdownGrace later.
	stopping, requests context.Context
	stop               func()
}

// Start runs the controllers until ctx ends. It stops those of a cluster that has been removed.
func (d *Dispatcher) Start(ctx context.Context) error {
	select {
	case <-d.View.Ready():
	case <-ctx.Done():
		return nil
	}
	d.ctx, d.clusters = ctx, map[string]*clusterRunners{}
	d.View.OnNamespace(d.dispatch)

	const interval = 5 * time.Second
	for cache.Sleep(ctx, interval) {
		for _, name := range d.stopRemoved() {
			// What waited for a deadline passes to the hub's queues.
			d.View.EnqueueCluster(name)
		}
	}
	d.running.Wait()
	return nil
}

func (d *Dispatcher) dispatch(change view.Change) {
	for _, runner := range d.runnersOf(change.Cluster) {
		if runner.job.Wants(change) {
			runner.Enqueue(change.Key, time.Time{}, change.Priority)
		}
	}
}

// runnersOf starts a cluster's Runners if it has none. The hub's serve a cluster that is gone, whose plans write only on the hub.
func (d *Dispatcher) runnersOf(name string) []*Runner {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return nil
	}
	if d.clusters[name] == nil && !d.View.IsListed(name) {
		name = view.InCluster
	}
	if d.clusters[name] == nil {
		d.clusters[name] = d.start(name)
	}
	return d.clusters[name].runners
}

func (d *Dispatcher) start(name string) *clusterRunners {
	log := logr.FromContextOrDiscard(d.ctx)
	c := &clusterRunners{name: name, events: d.Events}
	c.stopping, c.stop = context.WithCancel(d.ctx)
	var cancelRequests func()
	c.requests, cancelRequests = context.WithCancel(context.WithoutCancel(d.ctx))
	context.AfterFunc(c.stopping, func() { time.AfterFunc(shutdownGrace, cancelRequests) })
	run := func(runnable manager.Runnable, err error) {
		d.running.Go(func() {
			if err == nil {
				err = runnable.Start(c.stopping)
			}
			if err != nil {
				log.Error(err, "A controller has failed", "cluster", name)
			}
		})
	}

	suffix, share := "", 1
	if name != view.InCluster {
		suffix, share = "/"+name, remoteShare
		c.events = events.NewRecorder(clusterClient{view: d.View, cluster: name}, log.WithValues("cluster", name))
		run(c.events, nil)
	}
	for _, job := range d.Jobs {
		runner := &Runner{Services: d.Services, job: job, cluster: c}
		run(runner.newController(job.Name+suffix, max(job.Workers/share, minWorkers), log.WithName(job.Name)))
		c.runners = append(c.runners, runner)
	}
	return c
}

// ClusterOf is the other cluster whose controller has a name in the metrics, or empty.
func ClusterOf(controller string) string {
	_, name, _ := strings.Cut(controller, "/")
	return name
}

func (d *Dispatcher) stopRemoved() (stopped []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, c := range d.clusters {
		// The namespaces that it had are reconciled once more, which drops their results and Warnings.
		hasWork := slices.ContainsFunc(c.runners, func(r *Runner) bool { return r.queue.Len() > 0 })
		if !d.View.IsListed(name) && !hasWork {
			c.stop()
			delete(d.clusters, name)
			stopped = append(stopped, name)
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
