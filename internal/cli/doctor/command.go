package doctor

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

// NewCommand is berth doctor.
func NewCommand(conn *kube.Options) *cobra.Command {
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
	flags := command.NewReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, controller, err := flags.FindController(cmd.Context())
		if err != nil {
			return err
		}
		open := func() (*inspect.Snapshot, error) { return cluster.Open(cmd.Context(), controller) }
		diagnosis, err := Diagnose(cmd.Context(), open, cluster.Client, cluster.Objects.Metadata())
		if err != nil {
			return err
		}
		if err := printer.Print(cmd.OutOrStdout(), *flags.Format, diagnosis, printDiagnosis); err != nil {
			return err
		}
		return command.FindingUnless(diagnosis.Healthy)
	}
	return cmd
}

var resultColours = map[string]printer.Colour{OK: printer.Green, Skipped: printer.Faint}

func printDiagnosis(page *printer.Page, diagnosis *Diagnosis) {
	if !diagnosis.Installed {
		page.Line(printer.Red, "Berth is not installed in this cluster; check --context, or install it. Until then, plan shows what it would do.")
		return
	}
	layout.PrintSettings(page, diagnosis.Settings)
	var rows []printer.Row
	for _, check := range diagnosis.Checks {
		name, result := printer.Text(check.Name), printer.Coloured(resultColours[check.Result], check.Result)
		if len(check.Findings) == 0 {
			rows = append(rows, printer.Row{name, result, printer.Text(check.Summary)})
		}
		for _, finding := range check.Findings {
			rows = append(rows, printer.Row{name, result, printer.Text(finding.Object.String() + ": " + finding.Message)})
		}
	}
	page.Table(rows, "CHECK", "RESULT", "DETAIL")
}
