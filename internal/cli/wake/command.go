package wake

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/settings"
)

// NewCommand is berth wake.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wake NAMESPACE [--for DURATION]",
		Short: "Wake a sleeping namespace, and keep it awake for a while",
		Long: `Wake a sleeping namespace, and keep it awake for a while.

It sets the annotation berth.dev/awake-until on the Namespace, and the controller
does the rest. A wake counts as activity, so berth.dev/sleep-after starts afresh.
A sync of the Application wakes it too, and needs no right in the cluster.`,
		Example: `  # Wake it for two hours
  berth wake pr-42

  # Keep it awake over the weekend
  berth wake pr-42 --for 3d`,
		Args:              command.OneNamespace,
		ValidArgsFunction: command.CompleteNamespaces(conn),
	}
	period := 2 * time.Hour
	flags, typedCluster := command.NewReportFlags(cmd, conn), command.ClusterFlag(cmd)
	flags.Settings.ShowOnly()
	settings.DurationVar(cmd.Flags(), &period, "for", "Keep it awake at least this long from now, such as 30m or 3d")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("for", cobra.NoFileCompletions))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if period == 0 {
			return errors.New("--for is 0; use a duration such as 30m or 3d")
		}
		c, _, err := flags.ClientFor(cmd.Context(), *typedCluster)
		if err != nil {
			return err
		}
		result, err := Apply(cmd.Context(), c, command.NamespaceArgument(args), period)
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.Format, result, func(page *printer.Page, result *Result) {
			page.Line(printer.Bold, result.Summary)
		})
	}
	return cmd
}
