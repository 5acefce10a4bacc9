// Package controllers puts the controller together: the view of the cluster, the
// reconcilers, leader election, the probes and the metrics.
package controllers

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/berth-dev/berth/controllers/clusterstatus"
	"github.com/berth-dev/berth/controllers/conditions"
	"github.com/berth-dev/berth/controllers/job"
	"github.com/berth-dev/berth/controllers/lifecycle"
	"github.com/berth-dev/berth/controllers/pullretry"
	"github.com/berth-dev/berth/controllers/rulestatus"
	"github.com/berth-dev/berth/controllers/seeding"
	"github.com/berth-dev/berth/controllers/sleep"
	"github.com/berth-dev/berth/internal/activity"
	"github.com/berth-dev/berth/internal/events"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/metrics"
	"github.com/berth-dev/berth/internal/results"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/view"
)

// Options are the flags of `berth run`.
type Options struct {
	Settings *settings.Settings
	Resync   time.Duration
	Workers  int
	// DryRun logs the writes and makes none, not even to the Lease.
	DryRun      bool
	LeaderElect bool
	Lease       kube.LeaseTimings
	// An address of "0" turns its server off.
	MetricsAddress, ProbeAddress string
	MetricsSecure                bool
	// Traffic is nil without --activity-query.
	Traffic *activity.Poller
}

// Setup returns the controller, ready to start. A process can hold only one.
func Setup(config *rest.Config, options Options, log logr.Logger) (manager.Manager, error) {
	var v *view.View
	var lock *kube.LeaseLock
	writeConfig, otherClusters := config, fleet.ClientOptions{UserAgent: config.UserAgent}
	if options.LeaderElect && !options.DryRun {
		var err error
		lock, err = kube.NewLeaseLock(config, options.Settings.Namespace, options.Lease.RenewDeadline, func() error { return v.Err() })
		if err != nil {
			return nil, err
		}
		writeConfig, otherClusters.GuardWrites = lock.GuardWrites(config), lock.GuardWrites
	}
	c, err := kube.NewClient(writeConfig)
	if err != nil {
		return nil, err
	}
	lister, err := kube.NewObjectLister(config)
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, managerOptions(options, lock, log))
	if err != nil {
		return nil, err
	}

	v = view.New(view.Options{
		Client: c, Lister: lister, Settings: options.Settings, Resync: options.Resync, WaitForRecreatedSources: true, OtherClusters: otherClusters,
	})
	ctrlmetrics.Registry = metrics.WithoutRemoved{RegistererGatherer: ctrlmetrics.Registry, IsRemoved: namesRemovedCluster(v, config.Host)}
	sleepMetrics := &metrics.SleepCollector{Source: v, IsQueryFailing: options.Traffic.IsFailing, Elected: mgr.Elected()}
	err = errors.Join(
		mgr.Add(v),
		mgr.Add(sleepMetrics),
		ctrlmetrics.Registry.Register(sleepMetrics),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("view", readinessCheck(v)),
		ctrlmetrics.Registry.Register(metrics.ClusterCollector{
			Namespaces: v.Namespaces, Applications: v.Hub.ArgoCD.Applications, EmptiedAppSets: v.EmptiedAppSets,
			Err: v.Err, Clusters: v.ConnectedClusters, Elected: mgr.Elected(),
		}))
	if err != nil {
		return nil, err
	}
	if options.DryRun {
		return mgr, setupDryRun(mgr, v)
	}

	if traffic := options.Traffic; traffic != nil {
		traffic.Answered, traffic.IsServed = v.EnqueueAwake, v.IsListed
		err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			// The first answer needs the names of the clusters.
			select {
			case <-v.Ready():
			case <-ctx.Done():
			}
			return traffic.Start(ctx)
		}))
		if err != nil {
			return nil, err
		}
	}
	store := results.NewStore()
	eventRecorder := events.NewRecorder(c, log)
	metricRecorder := metrics.NewRecorder(ctrlmetrics.Registry)
	return mgr, errors.Join(
		mgr.Add(eventRecorder),
		mgr.Add(&clusterstatus.Reporter{Fleet: v.Fleet, Client: c, Events: eventRecorder}),
		mgr.Add(&job.Dispatcher{
			Services: job.Services{View: v, Events: eventRecorder, Metrics: metricRecorder},
			Jobs: append(sleep.Jobs(options.Workers/4, options.Traffic, sleepMetrics),
				lifecycle.Job(options.Workers, options.Settings.Policy()),
				seeding.Job(options.Workers, store),
				pullretry.Job(options.Workers/8, v),
				conditions.Job(options.Workers/8)),
		}),
		(&rulestatus.Reconciler{View: v, Results: store, Events: eventRecorder, Metrics: metricRecorder}).Setup(mgr))
}

// namesRemovedCluster reports whether a metric's label has the controller or the host of a cluster that Berth no longer serves.
func namesRemovedCluster(v *view.View, hubServer string) func(label, value string) bool {
	return func(label, value string) bool {
		hasHost := func(server string) bool { return strings.Contains(server, value) }
		switch cluster := job.ClusterOf(value); {
		case label == "controller" && cluster != "":
			return !v.IsListed(cluster)
		case label == "host" && !hasHost(hubServer):
			return !slices.ContainsFunc(v.Fleet.Sorted(), func(c *fleet.Cluster) bool { return hasHost(c.Registration.Server) })
		}
		return false
	}
}

func managerOptions(options Options, lock *kube.LeaseLock, log logr.Logger) manager.Options {
	o := manager.Options{
		Scheme: kube.Scheme(), Logger: log, HealthProbeBindAddress: options.ProbeAddress,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return kube.Mapper(), nil },
		BaseContext:    func() context.Context { return logr.NewContext(context.Background(), log) },
		Metrics:        server.Options{BindAddress: options.MetricsAddress, SecureServing: options.MetricsSecure},
	}
	if options.MetricsSecure {
		o.Metrics.FilterProvider = metricsFilter
	}
	if lock != nil {
		o.LeaderElection, o.LeaderElectionReleaseOnCancel = true, true
		o.LeaderElectionID, o.LeaderElectionResourceLockInterface = kube.LeaseName, lock
		o.LeaseDuration, o.RenewDeadline, o.RetryPeriod = &options.Lease.Duration, &options.Lease.RenewDeadline, &options.Lease.RetryPeriod
	}
	return o
}

func readinessCheck(v *view.View) healthz.Checker {
	return func(*http.Request) error {
		select {
		case <-v.Ready():
			return nil
		default:
			return errors.Join(errors.New("the cluster has not been read yet"), v.Err())
		}
	}
}
