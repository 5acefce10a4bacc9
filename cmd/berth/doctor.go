package main

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/metadata"

	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newDoctor(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install, and look for the usual mistakes",
		Long: `Check the install, and look for the usual mistakes.

Each finding comes with its cure. It writes nothing, and exits 1 if it finds anything.`,
		Example: `  # After an install or an upgrade
  berth doctor

  # Only the findings
  berth doctor -o json | jq '.checks[].findings[]'`,
	}
	q := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, survey, err := q.survey(cmd.Context())
		if err != nil {
			return err
		}
		lister, err := metadata.NewForConfig(s.config)
		if err != nil {
			return err
		}
		diagnosis, err := doctor.Examine(cmd.Context(), survey, s.client, lister)
		if err != nil {
			return err
		}
		return verdict(diagnosis.Healthy, printer.Print(cmd.OutOrStdout(), *q.format, diagnosis, (*printer.Page).Diagnosis))
	}
	return cmd
}
