package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/cli/uninstall"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

func newRelease(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Take Berth's finalizers off all Applications, for an uninstall",
		Long: `Take Berth's finalizers off all Applications, for an uninstall.

It deletes no namespace and no copy, and works after the install is gone. Stop
the controller first, or it puts the finalizers back. It exits 1 if an
Application cannot be changed, or if an ApplicationSet's template lists a
finalizer of Berth's.`,
		Example: `  # See which Applications hold a finalizer
  berth release --dry-run

  # Stop the controller, then release
  kubectl -n berth-system delete deployment berth --cascade=foreground
  berth release`,
	}
	var dryRun bool
	format := outputFlag(cmd)
	settings.BoolVar(cmd.Flags(), &dryRun, "dry-run", "List the Applications, and change none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := connect(cmd.Context(), conn)
		if err != nil {
			return err
		}
		result, err := uninstall.Release(cmd.Context(), cluster.client, cluster.finder, dryRun)
		if err != nil {
			return err
		}
		err = printer.Print(cmd.OutOrStdout(), *format, result, printRelease)
		for _, warning := range result.Warnings {
			cmd.PrintErrln("warning:", oneLine(warning))
		}
		if err != nil {
			return err
		}
		return findingUnless(result.Complete())
	}
	return cmd
}

func printRelease(page *printer.Page, result *uninstall.Result) {
	done, summary := "released", "Released %s."
	if result.DryRun {
		done, summary = "released (dry run)", "Would release %s."
	}
	row := func(holder uninstall.Holder, colour printer.Colour, text string) printer.Row {
		return printer.Row{namespacedNameCell(holder.Namespace, holder.Name), listCell(holder.Finalizers), printer.Coloured(colour, text)}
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
	page.Line(printer.Plain, fmt.Sprintf(summary, plural(len(result.Released), "Application")))
}
