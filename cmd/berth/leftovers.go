package main

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newLeftovers(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leftovers",
		Short: "List the namespaces that Argo CD or Berth made and no Application targets",
		Long: `List the namespaces that Argo CD or Berth made and no Application targets.

It deletes nothing. Look into a namespace before you delete it: some were kept on purpose.

It sees only the Applications that are stored in this cluster. If none of them
deploys to the cluster in question, it refuses, since another Argo CD may be doing so.`,
		Example: `  # What have past previews left behind?
  berth leftovers

  # Look into one of them
  berth explain pr-7`,
	}
	flags, typedCluster := newReportFlags(cmd, conn), clusterFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, controller, err := flags.findController(cmd.Context())
		if err != nil {
			return err
		}
		// An Application uses its namespace whether or not the controller serves it.
		controller.Settings.ArgoCD = true
		snapshot, err := cluster.open(cmd.Context(), controller)
		if err != nil {
			return err
		}
		name, err := snapshot.FindCluster(*typedCluster)
		if err != nil {
			return err
		}
		leftovers, err := snapshot.Leftovers(cmd.Context(), name)
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.format, leftovers, printLeftovers)
	}
	return cmd
}

func printLeftovers(page *printer.Page, leftovers *inspect.Leftovers) {
	printSettings(page, leftovers.Settings)
	var rows []printer.Row
	for _, ns := range leftovers.Namespaces {
		age := duration.HumanDuration(time.Since(ns.Created))
		rows = append(rows, printer.Row{printer.Text(ns.Name), printer.Text(ns.MadeBy), printer.Text(age), yesNoCell(ns.Scheduled)})
	}
	page.Table(rows, "NAMESPACE", "MADE BY", "AGE", "TEARDOWN AHEAD")
	if len(rows) == 0 {
		page.Line(printer.Plain, "No namespace is left over.")
	}
}
