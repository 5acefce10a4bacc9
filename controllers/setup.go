// Package controllers puts the controller together: the view of the cluster, the
// reconcilers, leader election, the probes and the metrics.
package controllers

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/berth-dev/berth/controllers/namespace"
	"github.com/berth-dev/berth/controllers/secretsync"
	"github.com/berth-dev/berth/internal/connection"
	"github.com/berth-dev/berth/internal/lease"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/status"
	"github.com/berth-dev/berth/internal/telemetry"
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
	// An address of "0" turns its server off.
	MetricsAddress, ProbeAddress string
	MetricsSecure                bool
}

// Setup returns the controller, ready to start. A process can hold only one.
func Setup(config *rest.Config, options Options, log logr.Logger) (manager.Manager, error) {
	var lock *lease.Lock
	fenced := config
	if options.LeaderElect && !options.DryRun {
		var err error
		if lock, err = lease.New(config, options.Settings.Namespace); err != nil {
			return nil, err
		}
		fenced = lock.Fence(config)
	}
	c, err := connection.Client(fenced)
	if err != nil {
		return nil, err
	}
	objects, err := connection.NewObjectLister(config)
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(config, managerOptions(options, lock, log))
	if err != nil {
		return nil, err
	}

	v := view.New(c, objects, options.Settings, options.Resync)
	v.WaitForRecreatedSources()
	err = errors.Join(
		mgr.Add(v),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("view", ready(v)),
		metrics.Registry.Register(telemetry.Census{Namespaces: v.Namespaces, Err: v.Err, Elected: mgr.Elected()}))
	if options.DryRun {
		return mgr, errors.Join(err, (&namespace.DryRun{View: v}).Setup(mgr))
	}
	ledger, events, series := status.NewLedger(), telemetry.NewRecorder(c, log), telemetry.NewMetrics(metrics.Registry)
	return mgr, errors.Join(err,
		mgr.Add(events),
		(&namespace.Reconciler{Client: c, View: v, Ledger: ledger, Events: events, Metrics: series}).Setup(mgr, options.Workers),
		(&secretsync.Reconciler{Client: c, View: v, Ledger: ledger, Events: events, Metrics: series}).Setup(mgr))
}

func managerOptions(options Options, lock *lease.Lock, log logr.Logger) manager.Options {
	o := manager.Options{
		Scheme: connection.Scheme(), Logger: log, HealthProbeBindAddress: options.ProbeAddress,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return connection.Mapper(), nil },
		BaseContext:    func() context.Context { return logr.NewContext(context.Background(), log) },
		Metrics:        server.Options{BindAddress: options.MetricsAddress, SecureServing: options.MetricsSecure},
	}
	if options.MetricsSecure {
		// The reviews are posts, and a standby has to make them too, so this client has no fence.
		o.Metrics.FilterProvider = func(config *rest.Config, _ *http.Client) (server.Filter, error) {
			c, err := connection.Client(config)
			return telemetry.Guard(c), err
		}
	}
	if lock != nil {
		o.LeaderElection, o.LeaderElectionReleaseOnCancel = true, true
		o.LeaderElectionID, o.LeaderElectionResourceLockInterface = lease.Name, lock
		o.LeaseDuration, o.RenewDeadline, o.RetryPeriod = new(lease.Duration), new(lease.RenewDeadline), new(lease.RetryPeriod)
	}
	return o
}

func ready(v *view.View) healthz.Checker {
	return func(*http.Request) error {
		select {
		case <-v.Ready():
			return nil
		default:
			return errors.Join(errors.New("the cluster has not been read yet"), v.Err())
		}
	}
}
