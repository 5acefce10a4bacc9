package main

import (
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
		s, err := connect(cmd.Context(), conn)
		if err != nil {
			return err
		}
		result, err := uninstall.All(cmd.Context(), s.client, s.finder, dryRun)
		if err != nil {
			return err
		}
		err = printer.Print(cmd.OutOrStdout(), *format, result, (*printer.Page).Release)
		for _, warning := range result.Warnings {
			cmd.PrintErrln("warning:", oneLine(warning))
		}
		return verdict(result.Complete(), err)
	}
	return cmd
}
