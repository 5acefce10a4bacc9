package main

import (
	"github.com/spf13/cobra"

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
deploys here, it refuses, since another cluster's Argo CD may be doing so.`,
		Example: `  # What have past previews left behind?
  berth leftovers

  # Look into one of them
  berth explain pr-7`,
	}
	q := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, controller, err := q.find(cmd.Context())
		if err != nil {
			return err
		}
		// An Application uses its namespace whether or not the controller serves it.
		controller.Settings.ArgoCD = true
		survey, err := inspect.Open(cmd.Context(), s.client, s.objects, controller)
		if err != nil {
			return err
		}
		leftovers, err := survey.Leftovers(cmd.Context())
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *q.format, leftovers, (*printer.Page).Leftovers)
	}
	return cmd
}
