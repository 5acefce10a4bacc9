package main

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newStatus(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the rules and the claimed namespaces",
		Long: `Show the rules and the claimed namespaces.

It exits 1 if a rule is broken, a copy is missing or out of date, a Warning
stands, or the controller has a write outstanding.`,
		Example: `  # Everything at a glance
  berth status

  # The rules that need attention
  berth status -o json | jq '.rules[] | select(.ready | not)'`,
	}
	q := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, survey, err := q.survey(cmd.Context())
		if err != nil {
			return err
		}
		status, err := survey.Status(cmd.Context())
		if err != nil {
			return err
		}
		return verdict(status.Healthy, printer.Print(cmd.OutOrStdout(), *q.format, status, (*printer.Page).Status))
	}
	return cmd
}
