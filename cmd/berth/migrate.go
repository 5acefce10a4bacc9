package main

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/migrate"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
)

func newMigrate(conn *kube.Options) *cobra.Command {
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
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := connect(cmd.Context(), conn)
		if err != nil {
			return err
		}
		cluster, err := migrate.ReadCluster(cmd.Context(), hub.client, hub.objects)
		if err != nil {
			return err
		}
		result := migrate.Translate(cluster)
		if *format == printer.JSON {
			return printer.Print(cmd.OutOrStdout(), *format, result, nil)
		}
		return printManifests(cmd, result)
	}
	return cmd
}

func printManifests(cmd *cobra.Command, result *migrate.Result) error {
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
		cmd.PrintErrf("warning: read the %s at the top before you apply this\n", plural(len(result.Notes), "comment"))
	}
	return nil
}
