// Package command has what the commands share: their clients, common flags, arguments and completions.
package command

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

// Clients are what every command but run uses to reach the cluster.
type Clients struct {
	Client  client.WithWatch
	Objects *kube.ObjectLister
	Finder  installed.Finder
}

func cliUserAgent() string { return "berth-cli/" + Version }

// Connect checks that the cluster answers.
func Connect(ctx context.Context, conn *kube.Options) (*Clients, error) {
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
	return &Clients{Client: c, Objects: objects, Finder: finder}, nil
}

// Open reads the cluster into a Snapshot that lasts until the command ends.
func (c *Clients) Open(ctx context.Context, controller *installed.Controller) (*inspect.Snapshot, error) {
	snapshot, err := inspect.Open(ctx, c.Client, c.Objects, controller, cliUserAgent())
	if err == nil {
		cobra.OnFinalize(snapshot.Close)
	}
	return snapshot, err
}

// ReportFlags are the flags of the commands that run the controller's planner with the controller's settings.
type ReportFlags struct {
	Conn     *kube.Options
	Settings *installed.Flags
	Format   *printer.Format
}

// NewReportFlags adds them to a command.
func NewReportFlags(cmd *cobra.Command, conn *kube.Options) *ReportFlags {
	return &ReportFlags{Conn: conn, Format: OutputFlag(cmd), Settings: installed.Bind(cmd.Flags())}
}

// FindController connects, and reads the controller's settings.
func (f *ReportFlags) FindController(ctx context.Context) (*Clients, *installed.Controller, error) {
	cluster, err := Connect(ctx, f.Conn)
	if err != nil {
		return nil, nil, err
	}
	controller, err := f.Settings.Find(ctx, cluster.Finder)
	if apierrors.IsForbidden(err) {
		//nolint:errorlint // Wrapping the 403 would make main add its general advice to this one.
		return nil, nil, fmt.Errorf("%v; ask for that right, or pass --%s and the settings as flags", err, installed.IgnoreFlag)
	}
	return cluster, controller, err
}

// Snapshot reads the cluster with the controller's settings.
func (f *ReportFlags) Snapshot(ctx context.Context) (*inspect.Snapshot, error) {
	cluster, controller, err := f.FindController(ctx)
	if err != nil {
		return nil, err
	}
	return cluster.Open(ctx, controller)
}

// ClientFor is a client for the value of --cluster, with the controller's installation ID there. For the hub it reads nothing.
func (f *ReportFlags) ClientFor(ctx context.Context, typedCluster string) (client.Client, string, error) {
	if IsHub(typedCluster) {
		hub, err := Connect(ctx, f.Conn)
		if err != nil {
			return nil, "", err
		}
		return hub.Client, "", nil
	}
	snapshot, err := f.Snapshot(ctx)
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

// IsHub reports whether the value of --cluster means the hub.
func IsHub(typedCluster string) bool {
	name := parse.Word(typedCluster)
	return name == "" || name == v1alpha1.InCluster
}

// ClusterFlag adds --cluster.
func ClusterFlag(cmd *cobra.Command) *string {
	cluster := cmd.Flags().String("cluster", "", "One of the clusters that Berth serves, by its name in Argo CD, instead of the one that it runs in")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("cluster", cobra.NoFileCompletions))
	return cluster
}

// OutputFlag adds --output.
func OutputFlag(cmd *cobra.Command) *printer.Format {
	format := new(printer.Table)
	cmd.Flags().VarP(format, "output", "o", "Output format: table, json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(printer.Formats, cobra.ShellCompDirectiveNoFileComp)))
	return format
}
