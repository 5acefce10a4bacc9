package main

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newDoctor(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install, and look for the usual mistakes",
		Long: `Check the install, and look for the usual mistakes.

Each finding says how to fix it. It writes nothing, and exits 1 if it finds anything.`,
		Example: `  # After an install or an upgrade
  berth doctor

  # Only the findings
  berth doctor -o json | jq '.checks[].findings[]'`,
	}
	flags := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, controller, err := flags.findController(cmd.Context())
		if err != nil {
			return err
		}
		open := func() (*inspect.Snapshot, error) { return cluster.open(cmd.Context(), controller) }
		diagnosis, err := doctor.Diagnose(cmd.Context(), open, cluster.client, cluster.objects.Metadata())
		if err != nil {
			return err
		}
		if err := printer.Print(cmd.OutOrStdout(), *flags.format, diagnosis, printDiagnosis); err != nil {
			return err
		}
		return findingUnless(diagnosis.Healthy)
	}
	return cmd
}

func printDiagnosis(page *printer.Page, diagnosis *doctor.Diagnosis) {
	if !diagnosis.Installed {
		page.Line(printer.Red, "Berth is not installed in this cluster; check --context, or install it. Until then, plan shows what it would do.")
		return
	}
	printSettings(page, diagnosis.Settings)
	var rows []printer.Row
	for _, check := range diagnosis.Checks {
		name, result := printer.Text(check.Name), stateCell(check.Result)
		if len(check.Findings) == 0 {
			rows = append(rows, printer.Row{name, result, printer.Text(check.Summary)})
		}
		for _, finding := range check.Findings {
			rows = append(rows, printer.Row{name, result, printer.Text(finding.Object.String() + ": " + finding.Message)})
		}
	}
	page.Table(rows, "CHECK", "RESULT", "DETAIL")
}
