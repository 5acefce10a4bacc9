package main

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newPlan(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "List every write that the controller would make now",
		Long: `List every write that the controller would make now, Events aside.

It writes nothing, and works before Berth is installed.`,
		Example: `  # What would Berth do to this cluster?
  berth plan

  # What would change with another setting?
  berth plan --projects=previews`,
	}
	q := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, survey, err := q.survey(cmd.Context())
		if err != nil {
			return err
		}
		plan, err := survey.Plan(cmd.Context())
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *q.format, plan, (*printer.Page).Plan)
	}
	return cmd
}
