package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

// session is the cluster as every command but run reaches it.
type session struct {
	config  *rest.Config
	client  client.WithWatch
	objects *kube.ObjectLister
	finder  installed.Finder
}

func connect(ctx context.Context, conn *kube.Options) (*session, error) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	config, err := conn.Config(ctx, "berth-cli/"+version)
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
	rbac, err := rbacclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	finder := installed.Finder{Client: c, Bindings: rbac.ClusterRoleBindings()}
	return &session{config: config, client: c, objects: objects, finder: finder}, nil
}

// reportFlags has the flags of a command that answers as the controller would.
type reportFlags struct {
	conn     *kube.Options
	settings *installed.Flags
	format   *printer.Format
}

func newReportFlags(cmd *cobra.Command, conn *kube.Options) *reportFlags {
	return &reportFlags{conn: conn, format: outputFlag(cmd), settings: installed.Bind(cmd.Flags())}
}

func (q *reportFlags) find(ctx context.Context) (*session, *installed.Controller, error) {
	s, err := connect(ctx, q.conn)
	if err != nil {
		return nil, nil, err
	}
	controller, err := q.settings.Find(ctx, s.finder)
	if apierrors.IsForbidden(err) {
		// With %v, since this cure takes the place of the general one.
		return nil, nil, fmt.Errorf("%v; ask for that right, or pass --%s and the settings as flags", err, installed.IgnoreFlag) //nolint:errorlint // See above.
	}
	return s, controller, err
}

func (q *reportFlags) survey(ctx context.Context) (*session, *inspect.Snapshot, error) {
	s, controller, err := q.find(ctx)
	if err != nil {
		return nil, nil, err
	}
	survey, err := inspect.Open(ctx, s.client, s.objects, controller)
	return s, survey, err
}

func outputFlag(cmd *cobra.Command) *printer.Format {
	format := new(printer.Table)
	cmd.Flags().VarP(format, "output", "o", "Output format: table, json or yaml")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(printer.Formats, cobra.ShellCompDirectiveNoFileComp)))
	return format
}

// verdict is errFinding if a report that was printed needs attention.
func verdict(sound bool, printing error) error {
	if printing == nil && !sound {
		return errFinding
	}
	return printing
}
