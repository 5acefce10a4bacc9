// Package waker is berth waker: the flags of the waker, its start and its end.
package waker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cache"
	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/waker"
)

const (
	// After SIGTERM the waker serves on until no slice leads to it, for handOverLimit at most, and then for proxyLag.
	handOverLimit = 30 * time.Second
	proxyLag      = 3 * time.Second
)

type options struct {
	limits             waker.Limits
	ignore             []string
	host, probeAddress string
}

// NewCommand is berth waker.
func NewCommand(conn *kube.Options) *cobra.Command {
	o := options{limits: waker.DefaultLimits()}
	cmd := &cobra.Command{
		Use:   "waker",
		Short: "Run the server that wakes a sleeping preview on a request",
		Long: `Run the server that wakes a sleeping preview on a request, until SIGTERM.

The component wake-on-request runs it in a Pod. The controller leads the Services
of sleeping namespaces there, and it holds each request until a Pod is ready.`,
		Example: `  # Let a monitor's requests and a status path wake nothing
  berth waker --ignore=acme-checker --ignore=/status`,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), conn, o) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.ignore, "ignore", nil, "Further requests that wake nothing: a glob for the path if it starts with /, else a part of the User-Agent")
	settings.DurationVar(flags, &o.limits.GiveUp, "give-up-after", "How long the waiting page waits for a preview to start")
	flags.StringVar(&o.host, "bind-address", "", "IP address to take requests on, instead of all")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz")
	return cmd
}

func run(stopping context.Context, conn *kube.Options, o options) error {
	ignored, err := waker.NewIgnored(o.ignore)
	if err != nil {
		return fmt.Errorf("--ignore: %w", err)
	}
	if o.limits.GiveUp == 0 {
		return errors.New("--give-up-after is 0; use a duration such as 5m")
	}
	config, err := conn.Config(stopping, v1alpha1.Waker+"/"+command.Version)
	if err != nil {
		return err
	}
	c, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	probes, err := net.Listen("tcp", o.probeAddress)
	if err != nil {
		return fmt.Errorf("--health-probe-bind-address: %w", err)
	}
	defer probes.Close()
	pod, err := os.Hostname()
	if err != nil {
		return err
	}
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	ctx, cancel := context.WithCancel(logr.NewContext(context.WithoutCancel(stopping), log))
	defer cancel()

	cluster := waker.Watch(ctx, c)
	server := waker.New(cluster, o.host, o.limits, ignored, log)
	var isReady atomic.Bool
	go serveProbes(probes, &isReady)
	go func() {
		for tick := time.Tick(5 * time.Second); ctx.Err() == nil; {
			isRead := cluster.IsRead()
			server.Sync(ctx)
			isReady.Store(isRead)
			select {
			case <-cluster.Changed:
			case <-tick:
			}
		}
	}()
	log.Info("Starting", "version", command.Version)

	<-stopping.Done()
	// If it times out, the controller is down, and no successor would get the requests either.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, handOverLimit, true, func(context.Context) (bool, error) { return !cluster.LeadsTo(pod), nil })
	cache.Sleep(ctx, proxyLag)
	ending, cancelEnding := context.WithTimeout(ctx, o.limits.Hold)
	defer cancelEnding()
	return server.Shutdown(ending)
}

// serveProbes returns when the listener is closed.
func serveProbes(listener net.Listener, isReady *atomic.Bool) {
	handler := func(response http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" && !isReady.Load() {
			http.Error(response, "the cluster has not been read yet", http.StatusServiceUnavailable)
		}
	}
	_ = (&http.Server{Handler: http.HandlerFunc(handler), ReadTimeout: 5 * time.Second}).Serve(listener)
}
