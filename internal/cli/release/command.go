package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/fleet"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/settings"
)

// NewCommand is berth release.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Take Berth's finalizers off all Applications and wake all namespaces, for an uninstall",
		Long: `Take Berth's finalizers off all Applications and wake all namespaces, for an uninstall.

It deletes no namespace and no copy, and works after the install is gone. Stop
the controller first, or it puts the finalizers back. It exits 1 if a controller
still runs, if an Application cannot be changed, if an ApplicationSet's template
lists a finalizer of Berth's, or if a namespace may still be asleep.

It wakes those on other clusters too: on the ones that --clusters lists, or else
on the ones that the controller last served.`,
		Example: `  # See which Applications hold a finalizer
  berth release --dry-run

  # Stop the controller, then release
  kubectl -n berth-system delete deployment berth --cascade=foreground
  berth release`,
	}
	var dryRun bool
	flags := command.NewReportFlags(cmd, conn)
	flags.Settings.ShowOnly("installation-id")
	settings.BoolVar(cmd.Flags(), &dryRun, "dry-run", "List the Applications and the namespaces, and change none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := command.Connect(cmd.Context(), conn)
		if err != nil {
			return err
		}
		result, err := Release(cmd.Context(), cluster.Client, cluster.Finder, dryRun)
		if err != nil {
			return err
		}
		result.Wake(cmd.Context(), Cluster{Client: cluster.Client, Lister: cluster.Objects})
		wakeOtherClusters(cmd.Context(), cluster, flags.Settings, result)
		err = printer.Print(cmd.OutOrStdout(), *flags.Format, result, printRelease)
		for _, warning := range result.Warnings {
			cmd.PrintErrln("warning:", command.OneLine(warning))
		}
		if err != nil {
			return err
		}
		return command.FindingUnless(result.Complete())
	}
	return cmd
}

// wakeOtherClusters goes on without the Deployment, which an uninstall has deleted by now.
func wakeOtherClusters(ctx context.Context, hub *command.Clients, flags *installed.Flags, result *Result) {
	controller, err := flags.Find(ctx, hub.Finder)
	if err != nil {
		controller = flags.Typed()
	}
	settings := controller.Settings
	if len(settings.Clusters) == 0 {
		if settings.Clusters, err = fleet.LastServed(ctx, hub.Client, settings.Namespace); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("cannot tell whether Berth served other clusters: %v; if it did, pass --clusters", err))
		}
	}
	if len(settings.Clusters) == 0 {
		return
	}
	snapshot, err := hub.Open(ctx, controller)
	if err != nil {
		result.NotWoken = append(result.NotWoken, Sleeper{Cluster: strings.Join(settings.Clusters, ","), Error: err.Error()})
		return
	}
	// A wrong --argocd-namespace would hide every cluster Secret.
	if len(snapshot.Clusters) == 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("namespace %s has no cluster Secret for %s, so nothing is woken there; check --argocd-namespace",
			settings.ArgoNamespace, strings.Join(settings.Clusters, ", ")))
	}
	result.WakeOtherClusters(ctx, snapshot)
}

func printRelease(page *printer.Page, result *Result) {
	done, summary := "released", "Released %s."
	if result.DryRun {
		done, summary = "released (dry run)", "Would release %s."
	}
	row := func(holder Holder, colour printer.Colour, text string) printer.Row {
		return printer.Row{layout.NamespacedNameCell(holder.Namespace, holder.Name), layout.ListCell(holder.Finalizers), printer.Coloured(colour, text)}
	}
	var applications, appSets []printer.Row
	for _, app := range result.Released {
		applications = append(applications, row(app, printer.Green, done))
	}
	for _, app := range result.Failed {
		applications = append(applications, row(app, printer.Red, app.Error))
	}
	for _, appSet := range result.ApplicationSets {
		appSets = append(appSets, row(appSet, printer.Red, "take it out of the template, then release again"))
	}
	page.Table(applications, "APPLICATION", "FINALIZER", "RESULT")
	page.Table(appSets, "APPLICATIONSET", "FINALIZER", "TO DO")
	var namespaces []printer.Row
	for _, sleeper := range slices.Concat(result.Woken, result.NotWoken) {
		outcome := printer.Coloured(printer.Green, strings.Replace(done, "released", "woken", 1))
		if sleeper.Error != "" {
			outcome = printer.Coloured(printer.Red, sleeper.Error)
		}
		name := plan.Key{Cluster: sleeper.Cluster, Namespace: cmp.Or(sleeper.Namespace, "*")}
		namespaces = append(namespaces, printer.Row{printer.Text(name.String()), outcome})
	}
	page.Table(namespaces, "NAMESPACE", "RESULT")
	page.Line(printer.Plain, fmt.Sprintf(summary, layout.Plural(len(result.Released), "Application")))
}
