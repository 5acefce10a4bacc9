package main

import (
	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
)

func newExplain(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAMESPACE",
		Short: "Say which Secrets a namespace gets, and what deleting its Applications would do",
		Long: `Say which Secrets a namespace gets or does not get and why, and what deleting
each Application that targets it would do. It writes nothing.`,
		Example: `  # Why has this preview no pull secret? Does it go with its Application?
  berth explain pr-42

  # The same, as the controller would see it with a grace period
  berth explain pr-42 --grace-period=1h`,
		Args:              oneNamespace,
		ValidArgsFunction: completeNamespaces(conn),
	}
	q := newReportFlags(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, survey, err := q.survey(cmd.Context())
		if err != nil {
			return err
		}
		explanation, err := survey.Explain(cmd.Context(), namespaceIn(args))
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *q.format, explanation, (*printer.Page).Explanation)
	}
	return cmd
}
