// Package run is berth run: the flags of the controller, and its start.
package run

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/controllers"
	"github.com/berth-dev/berth/internal/activity"
	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

const maxWorkers = 1024

// NewCommand is berth run.
func NewCommand(conn *kube.Options) *cobra.Command {
	options := controllers.Options{Settings: settings.Default(), Resync: time.Hour, Lease: kube.DefaultLeaseTimings()}
	var logging logFlags
	var prometheusURL, activityQuery string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long: `Run the controller until SIGTERM or Ctrl-C.

It needs no flag, in a Pod or outside a cluster. It runs without Argo CD, and
picks Argo CD up when its CRDs appear.`,
		Example: `  # Log what Berth would do in the current context, and write nothing
  berth run --dry-run

  # Serve one project, and keep each namespace for an hour after its Application
  berth run --projects=previews --grace-period=1h`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := setMemoryLimit(); err != nil {
				return err
			}
			if err := validateRunOptions(options); err != nil {
				return err
			}
			var err error
			if options.Traffic, err = activity.New(prometheusURL, activityQuery); err != nil {
				return err
			}
			setGCPercent()
			config, err := conn.Config(cmd.Context(), "berth/"+command.Version)
			if err != nil {
				return err
			}
			log := logging.Logger()
			ctrllog.SetLogger(log)
			klog.SetLogger(log)
			mgr, err := controllers.Setup(config, options, log)
			if err != nil {
				return err
			}
			log.Info("Starting", "version", command.Version, "cluster", config.Host, "dryRun", options.DryRun)
			return mgr.Start(cmd.Context())
		},
	}
	flags := cmd.Flags()
	options.Settings.Bind(flags)
	logging.Bind(flags)
	settings.DurationVar(flags, &options.Resync, "resync", "Read and check everything again this often; 0 relies on the watches alone")
	flags.IntVar(&options.Workers, "workers", 32, "Namespaces that seeding, and that claims and teardowns, each work on at once")
	flags.StringVar(&prometheusURL, "prometheus-url", "", "Prometheus server for --activity-query")
	flags.StringVar(&activityQuery, "activity-query", "", "PromQL query, run once a minute; a positive sample keeps the namespace in its label namespace awake")
	settings.BoolVar(flags, &options.DryRun, "dry-run", "Log each write instead of making it")
	settings.BoolVar(flags, &options.LeaderElect, "leader-elect", "Act only while holding the Lease, so that several replicas can run")
	settings.DurationVar(flags, &options.Lease.Duration, "leader-elect-lease-duration", "How long a standby waits for a leader that has stopped renewing")
	settings.DurationVar(flags, &options.Lease.RenewDeadline, "leader-elect-renew-deadline", "How long a leader goes on without a renewal before it exits")
	settings.DurationVar(flags, &options.Lease.RetryPeriod, "leader-elect-retry-period", "How often a replica renews the Lease, or tries to take it")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "Address of /metrics; 0 turns it off")
	settings.BoolVar(flags, &options.MetricsSecure, "metrics-secure", "Serve /metrics over HTTPS, to users whom RBAC permits to get it")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz; 0 turns them off")
	return cmd
}

func validateRunOptions(options controllers.Options) error {
	if options.Workers < 1 || options.Workers > maxWorkers {
		return fmt.Errorf("--workers is %d; use 1 to %d", options.Workers, maxWorkers)
	}
	if options.Resync > 0 && options.Resync < time.Second {
		return fmt.Errorf("--resync is %s; use at least 1s, or 0 for never", options.Resync)
	}
	if len(options.Settings.Clusters) > 0 && !options.Settings.ArgoCD {
		return errors.New("--clusters needs Argo CD's cluster Secrets, which are not read with --argocd=false; drop one of the two")
	}
	if err := checkLeaseTimings(options.Lease); err != nil {
		return err
	}
	if err := checkAddress("metrics-bind-address", options.MetricsAddress); err != nil {
		return err
	}
	return checkAddress("health-probe-bind-address", options.ProbeAddress)
}

func checkLeaseTimings(lease kube.LeaseTimings) error {
	switch {
	case lease.RetryPeriod <= 0:
		return errors.New("--leader-elect-retry-period is 0; use a duration such as 1s")
	case lease.RenewDeadline < 2*lease.RetryPeriod:
		return fmt.Errorf("--leader-elect-renew-deadline is %s; use at least twice --leader-elect-retry-period (%s)", lease.RenewDeadline, lease.RetryPeriod)
	// A Lease stores whole seconds.
	case lease.Duration.Truncate(time.Second) <= lease.RenewDeadline:
		return fmt.Errorf("--leader-elect-lease-duration is %s; use more whole seconds than --leader-elect-renew-deadline (%s), "+
			"or two replicas could write at once", lease.Duration, lease.RenewDeadline)
	}
	return nil
}

// checkAddress listens on the address once, to fail early. The metrics server would find out only after all else has started.
func checkAddress(flag, address string) error {
	if address == "0" {
		return nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("--%s is %q; use HOST:PORT, :PORT, or 0 for none", flag, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--%s: %w; choose another, or 0 for none", flag, err)
	}
	return listener.Close()
}
