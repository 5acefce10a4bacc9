package main

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/inspect"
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
	flags := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, snapshot, err := flags.snapshot(cmd.Context())
		if err != nil {
			return err
		}
		plan, err := snapshot.Plan(cmd.Context())
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.format, plan, printPlan)
	}
	return cmd
}

func printPlan(page *printer.Page, plan *inspect.Plan) {
	printSettings(page, plan.Settings)
	printWrites(page, plan.Writes)
	printExpiries(page, plan.Expiries)
	printWarnings(page, plan.Warnings)
	if len(plan.Writes) == 0 {
		page.Line(printer.Plain, "Berth has nothing to write.")
	} else {
		page.Line(printer.Plain, "Berth would make "+plural(len(plan.Writes), "write")+".")
	}
}
