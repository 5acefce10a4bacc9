package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/view"
)

// clients are what every command but run uses to reach the cluster.
type clients struct {
	client  client.WithWatch
	objects *kube.ObjectLister
	finder  installed.Finder
}

func cliUserAgent() string { return "berth-cli/" + version }

func connect(ctx context.Context, conn *kube.Options) (*clients, error) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	config, err := conn.Config(ctx, cliUserAgent())
	if err != nil {
		return nil, err
	}
	config.Timeout = time.Minute
	// These commands run far from the cluster, unlike the controller.
	config.DisableCompression = false
	c, err := kube.NewClient(config)
	if err != nil {
		return nil, err
	}
	objects, err := kube.NewObjectLister(config)
	if err != nil {
		return nil, err
	}
	bindings, err := kube.NewClusterRoleBindingClient(config)
	if err != nil {
		return nil, err
	}
	finder := installed.Finder{Client: c, Bindings: bindings}
	return &clients{client: c, objects: objects, finder: finder}, nil
}

// open reads the cluster into a Snapshot that lasts until the command ends.
func (c *clients) open(ctx context.Context, controller *installed.Controller) (*inspect.Snapshot, error) {
	snapshot, err := inspect.Open(ctx, c.client, c.objects, controller, cliUserAgent())
	if err == nil {
		cobra.OnFinalize(snapshot.Close)
	}
	return snapshot, err
}

// reportFlags are the flags of the commands that run the controller's planner with the controller's settings.
type reportFlags struct {
	conn     *kube.Options
	settings *installed.Flags
	format   *printer.Format
}

func newReportFlags(cmd *cobra.Command, conn *kube.Options) *reportFlags {
	return &reportFlags{conn: conn, format: outputFlag(cmd), settings: installed.Bind(cmd.Flags())}
}

func (f *reportFlags) findController(ctx context.Context) (*clients, *installed.Controller, error) {
	cluster, err := connect(ctx, f.conn)
	if err != nil {
		return nil, nil, err
	}
	controller, err := f.settings.Find(ctx, cluster.finder)
	if apierrors.IsForbidden(err) {
		//nolint:errorlint // Wrapping the 403 would make main add its general advice to this one.
		return nil, nil, fmt.Errorf("%v; ask for that right, or pass --%s and the settings as flags", err, installed.IgnoreFlag)
	}
	return cluster, controller, err
}

func (f *reportFlags) snapshot(ctx context.Context) (*inspect.Snapshot, error) {
	cluster, controller, err := f.findController(ctx)
	if err != nil {
		return nil, err
	}
	return cluster.open(ctx, controller)
}

// clientFor is a client for the value of --cluster, with the controller's installation ID there. For the hub it reads nothing.
func (f *reportFlags) clientFor(ctx context.Context, typedCluster string) (client.Client, string, error) {
	if isHub(typedCluster) {
		hub, err := connect(ctx, f.conn)
		if err != nil {
			return nil, "", err
		}
		return hub.client, "", nil
	}
	snapshot, err := f.snapshot(ctx)
	if err != nil {
		return nil, "", err
	}
	name, err := snapshot.FindCluster(typedCluster)
	if err != nil {
		return nil, "", err
	}
	connection := snapshot.View.Connection(name)
	if connection == nil {
		return nil, "", view.ErrDisconnected
	}
	return connection.Client, connection.Installation, nil
}

func isHub(typedCluster string) bool {
	name := parse.Word(typedCluster)
	return name == "" || name == v1alpha1.InCluster
}

func clusterFlag(cmd *cobra.Command) *string {
	cluster := cmd.Flags().String("cluster", "", "One of the clusters that Berth serves, by its name in Argo CD, instead of the one that it runs in")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("cluster", cobra.NoFileCompletions))
	return cluster
}

func outputFlag(cmd *cobra.Command) *printer.Format {
	format := new(printer.Table)
	cmd.Flags().VarP(format, "output", "o", "Output format: table, json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(printer.Formats, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

// findingUnless makes a command exit with exitFinding unless its report is healthy.
func findingUnless(healthy bool) error {
	if healthy {
		return nil
	}
	return errFinding
}
