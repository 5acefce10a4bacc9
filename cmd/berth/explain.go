package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
)

func newExplain(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAMESPACE",
		Short: "Say which Secrets a namespace gets, and what deleting its Applications would do",
		Long: `Say which Secrets a namespace gets or does not get and why, and what deleting
each Application that targets it would do. It writes nothing.`,
		Example: `  # Why has this preview no pull secret? Does it go with its Application?
  berth explain pr-42

  # A preview on another cluster
  berth explain pr-42 --cluster=preview

  # The same, as the controller would see it with a grace period
  berth explain pr-42 --grace-period=1h`,
		Args:              oneNamespace,
		ValidArgsFunction: completeNamespaces(conn),
	}
	flags, typedCluster := newReportFlags(cmd, conn), clusterFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, snapshot, err := flags.snapshot(cmd.Context())
		if err != nil {
			return err
		}
		cluster, err := snapshot.FindCluster(*typedCluster)
		if err != nil {
			return err
		}
		explanation, err := snapshot.Explain(cmd.Context(), plan.Key{Cluster: cluster, Namespace: namespaceArgument(args)})
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.format, explanation, printExplanation)
	}
	return cmd
}

func printExplanation(page *printer.Page, explanation *inspect.Explanation) {
	printSettings(page, explanation.Settings)
	ns := inspect.Object{Cluster: explanation.Namespace.Cluster, Kind: "Namespace", Name: explanation.Namespace.Name}
	page.Line(printer.Bold, ns.String()+": "+describeNamespace(explanation.Namespace))
	if explanation.Sleep != nil {
		page.Line(printer.Plain, describeSleep(explanation.Sleep))
	}
	if expiry := explanation.Expiry; expiry != nil {
		page.Line(printer.Plain, "It expires at "+expiry.At.Format(time.RFC3339)+", and "+describeExpiry(*expiry)+".")
	}

	var secrets, objects, applications []printer.Row
	for _, object := range explanation.Objects {
		objects = append(objects, printer.Row{
			printer.Text(object.Kind + "/" + object.Name), printer.Text(object.Rule), stateCell(object.State), printer.Text(object.Reason),
		})
	}
	for _, secret := range explanation.Secrets {
		secrets = append(secrets, printer.Row{
			printer.Text(secret.Name), printer.Text(secret.Rule), stateCell(secret.State), printer.Text(secret.Reason),
		})
	}
	for _, app := range explanation.Applications {
		applications = append(applications, printer.Row{
			namespacedNameCell(app.Namespace, app.Name), stateCell(app.Claim), stateCell(app.OnDelete), printer.Text(app.Reason),
		})
	}
	page.Table(secrets, "SECRET", "RULE", "STATE", "WHY")
	if len(secrets) == 0 {
		page.Line(printer.Plain, "It gets no Secret.")
	}
	page.Table(objects, "OBJECT", "RULE", "STATE", "WHY")
	page.Table(applications, "APPLICATION", "CLAIM", "NAMESPACE ON DELETE", "WHY")
	if len(applications) == 0 {
		page.Line(printer.Plain, "No Application targets it.")
	}
	printWrites(page, explanation.Writes)
	printWarnings(page, explanation.Warnings)
}

func describeNamespace(ns inspect.Namespace) string {
	facts := []string{ns.Phase}
	if ns.Owned {
		facts = append(facts, "owned by Berth")
	} else if ns.Phase != inspect.PhaseMissing {
		facts = append(facts, "not owned by Berth")
	}
	if ns.Protected {
		facts = append(facts, "protected")
	}
	if ns.Isolated {
		facts = append(facts, "isolated")
	}
	switch ns.State {
	case inspect.StateScheduled:
		facts = append(facts, "to be deleted at "+ns.Deadline.Format(time.RFC3339))
	case inspect.StateBlocked:
		facts = append(facts, "to be deleted if its other use ends by "+ns.Deadline.Format(time.RFC3339))
	}
	return strings.Join(facts, ", ")
}
