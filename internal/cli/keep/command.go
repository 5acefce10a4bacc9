package keep

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

// NewCommand is berth keep.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keep NAMESPACE [--for DURATION | --undo]",
		Short: "Stop Berth from deleting a namespace, for good or for a while",
		Long: `Stop Berth from deleting a namespace, for good or for a while.

It sets the annotation berth.dev/on-delete=keep on the Namespace, or with --for,
berth.dev/keep-until. An Application's berth.dev/on-delete=force overrides
neither, and only --undo ends a keep early.

It keeps the namespace and its volumes, not the running preview. That still
sleeps, and Argo CD still deletes what an Application deployed when the
Application goes. That includes a volume in its manifests, unless the volume
has the sync option Delete=false.`,
		Example: `  # Keep the namespace when its Application is deleted
  berth keep pr-42

  # Do not delete it in the next three days
  berth keep pr-42 --for 3d

  # Take both back
  berth keep pr-42 --undo`,
		Args:              command.OneNamespace,
		ValidArgsFunction: command.CompleteNamespaces(conn),
	}
	var request Request
	flags, typedCluster := command.NewReportFlags(cmd, conn), command.ClusterFlag(cmd)
	flags.Settings.ShowOnly("installation-id")
	settings.DurationVar(cmd.Flags(), &request.For, "for", "Keep it at least this long from now, such as 12h or 3d")
	settings.BoolVar(cmd.Flags(), &request.Undo, "undo",
		"Remove berth.dev/on-delete and berth.dev/keep-until; a deletion that only they have stopped goes ahead")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("for", cobra.NoFileCompletions))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hasDuration := cmd.Flags().Changed("for")
		if hasDuration && request.Undo {
			return errors.New("--for sets a keep and --undo removes it; pass only one of them")
		}
		if hasDuration && request.For == 0 {
			return errors.New("--for is 0; use a duration such as 12h or 3d, or --undo to stop keeping the namespace")
		}
		c, installation, err := flags.ClientFor(cmd.Context(), *typedCluster)
		if err != nil {
			return err
		}
		request.Installation = installation
		result, err := Apply(cmd.Context(), c, command.NamespaceArgument(args), request)
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.Format, result, printKeep)
	}
	return cmd
}

func printKeep(page *printer.Page, result *Result) {
	lines := []printer.Row{{printer.Coloured(printer.Bold, result.Summary)}}
	for _, note := range result.Notes {
		lines = append(lines, printer.Row{printer.Text(note)})
	}
	page.Rows(lines)
}
