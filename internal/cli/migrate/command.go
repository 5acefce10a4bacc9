package migrate

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
)

// NewCommand is berth migrate.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Print SecretSyncs for what reflector and kubernetes-replicator copy",
		Long: `Print SecretSyncs for the Secrets and ConfigMaps that reflector and
kubernetes-replicator copy. They reach the namespaces that those reach today, but
leave out each one whose object would lose a key or change its type.

It writes nothing. Comments at the top name what it cannot translate, what it leaves
out, and what Berth will refuse to take over, each with the cure.`,
		Example: `  # Translate, read the comments, and see what would happen
  berth migrate > secretsyncs.yaml
  berth plan -f secretsyncs.yaml`,
	}
	format := command.OutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := command.Connect(cmd.Context(), conn)
		if err != nil {
			return err
		}
		cluster, err := ReadCluster(cmd.Context(), hub.Client, hub.Objects)
		if err != nil {
			return err
		}
		result := Translate(cluster)
		if *format == printer.JSON {
			return printer.Print(cmd.OutOrStdout(), *format, result, nil)
		}
		return printManifests(cmd, result)
	}
	return cmd
}

func printManifests(cmd *cobra.Command, result *Result) error {
	var text bytes.Buffer
	if len(result.Items)+len(result.Notes) == 0 {
		text.WriteString("# No object has an annotation of reflector's or kubernetes-replicator's that asks for a copy.\n")
	}
	for _, note := range result.Notes {
		text.WriteString("# " + parse.Printable(note.Object+": "+note.Message) + "\n")
	}
	for _, sync := range result.Items {
		text.WriteString("---\n")
		if err := printer.Print(&text, printer.YAML, sync, nil); err != nil {
			return err
		}
	}
	if _, err := text.WriteTo(cmd.OutOrStdout()); err != nil {
		return err
	}
	if len(result.Notes) > 0 {
		cmd.PrintErrf("warning: read the %s at the top before you apply this\n", layout.Plural(len(result.Notes), "comment"))
	}
	return nil
}
