package explain

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/installed"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/plan"
	"github.com/berth-dev/berth/internal/settings"
)

// NewCommand is berth explain.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAMESPACE",
		Short: "Say when a namespace goes and why, and which Secrets it has or lacks",
		Long: `Say when a namespace goes and why, and which Secrets it has or lacks.

It writes nothing. With no more than the role view in that namespace, it says
what the controller has noted there, and what it could not see.`,
		Example: `  # Why has this preview no pull secret? Does it go with its Application?
  berth explain pr-42

  # A preview on another cluster
  berth explain pr-42 --cluster=preview

  # The same, as the controller would see it with a grace period
  berth explain pr-42 --grace-period=1h`,
		Args:              command.OneNamespace,
		ValidArgsFunction: command.CompleteNamespaces(conn),
	}
	flags, typedCluster := command.NewReportFlags(cmd, conn), command.ClusterFlag(cmd)
	var all bool
	settings.BoolVar(cmd.Flags(), &all, "all", "Also give a row to each rule that does not select the namespace; JSON always has them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		explanation, err := explain(cmd.Context(), flags, *typedCluster, command.NamespaceArgument(args))
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.Format, explanation, func(page *printer.Page, e *Explanation) { printExplanation(page, e, all) })
	}
	return cmd
}

func explain(ctx context.Context, flags *command.ReportFlags, typedCluster, namespace string) (*Explanation, error) {
	cluster, err := command.Connect(ctx, flags.Conn)
	if err != nil {
		return nil, err
	}
	explanation, err := explainWithPlanner(ctx, cluster, flags.Settings, typedCluster, namespace)
	if apierrors.IsForbidden(err) && command.IsHub(typedCluster) {
		return explainFromInside(ctx, cluster.Client, namespace, flags.Settings.Typed().Source, err)
	}
	return explanation, err
}

func explainWithPlanner(ctx context.Context, hub *command.Clients, flags *installed.Flags, typedCluster, namespace string) (*Explanation, error) {
	controller, err := flags.Find(ctx, hub.Finder)
	if err != nil {
		return nil, err
	}
	snapshot, err := hub.Open(ctx, controller)
	if err != nil {
		return nil, err
	}
	cluster, err := snapshot.FindCluster(typedCluster)
	if err != nil {
		return nil, err
	}
	return reporter{snapshot}.report(ctx, plan.Key{Cluster: cluster, Namespace: namespace})
}

func printExplanation(page *printer.Page, explanation *Explanation, all bool) {
	if !explanation.FromInside {
		layout.PrintSettings(page, explanation.Settings)
	}
	ns := inspect.Object{Cluster: explanation.Namespace.Cluster, Kind: "Namespace", Name: explanation.Namespace.Name}
	page.Rows([]printer.Row{
		{printer.Coloured(printer.Bold, ns.String()+": "+describeNamespace(explanation.Namespace))},
		{printer.Coloured(printer.Bold, explanation.Outcome.Summary)},
	})
	for _, wait := range explanation.Waiting {
		page.Line(printer.Yellow, fmt.Sprintf("The teardown of Application %s has been waiting since %s (%s) for %s.",
			wait.Application, wait.Since.Format(time.RFC3339), layout.Age(wait.Since), wait.For))
	}
	if explanation.Sleep != nil {
		page.Line(printer.Plain, layout.DescribeSleep(explanation.Sleep))
	}
	if expiry := explanation.Expiry; expiry != nil {
		page.Line(printer.Plain, "It expires at "+expiry.At.Format(time.RFC3339)+", and "+layout.DescribeExpiry(*expiry)+".")
	}
	printVolumes(page, explanation.Volumes)
	printCopies(page, explanation, all)
	printApplications(page, explanation)
	layout.PrintWrites(page, explanation.Writes)
	layout.PrintWarnings(page, explanation.Warnings)
	layout.PrintUnseen(page, explanation.Unseen)
}

func printVolumes(page *printer.Page, volumes []inspect.Volume) {
	var rows []printer.Row
	for _, volume := range volumes {
		fate := printer.Coloured(printer.Red, "Its data is lost")
		if volume.Retained {
			fate = printer.Text("Its data stays, since its PersistentVolume says Retain")
		}
		if volume.KeepMark != "" {
			fate.Text += "; it asks to keep the namespace, with " + volume.KeepMark
		}
		rows = append(rows, printer.Row{printer.Text(volume.Name), printer.Text(inspect.TotalSize(volume)), fate})
	}
	page.Table(rows, "VOLUME", "SIZE", "IF THE NAMESPACE IS DELETED")
}

func printCopies(page *printer.Page, explanation *Explanation, all bool) {
	hidden := sets.New[string]()
	rowsOf := func(copies []Copy) (rows []printer.Row) {
		for _, c := range copies {
			if c.unrelated && !all {
				hidden.Insert(c.Rule)
				continue
			}
			name := strings.TrimPrefix(c.Kind+"/"+c.Name, "Secret/")
			rows = append(rows, printer.Row{printer.Text(name), printer.Text(cmp.Or(c.Rule, "<unknown>")), layout.WordsCell(c.State, layout.CopyWords), printer.Text(c.Reason)})
		}
		return rows
	}
	secrets := rowsOf(explanation.Secrets)
	page.Table(secrets, "SECRET", "RULE", "STATE", "WHY")
	switch {
	case len(secrets) > 0:
	case explanation.FromInside:
		page.Line(printer.Plain, "Nothing in it shows a shared Secret, or a missing one.")
	default:
		page.Line(printer.Plain, "It gets no Secret.")
	}
	page.Table(rowsOf(explanation.Objects), "OBJECT", "RULE", "STATE", "WHY")
	if len(hidden) > 0 {
		page.Line(printer.Faint, "It is not selected by "+layout.Plural(len(hidden), "other rule")+"; --all says why.")
	}
}

func printApplications(page *printer.Page, explanation *Explanation) {
	// The outcome above has said all that is known of them.
	if explanation.FromInside {
		return
	}
	var rows []printer.Row
	for _, app := range explanation.Applications {
		outcome := layout.WordsCell(app.OnDelete, layout.OutcomeWords)
		switch {
		case app.Shared:
			outcome = printer.Text("Stays for the others")
		case app.OnDelete == "":
			outcome = printer.Text("<unknown>")
		}
		rows = append(rows, printer.Row{layout.NamespacedNameCell(app.Namespace, app.Name), layout.StateCell(app.Claim), outcome, printer.Text(app.Reason)})
	}
	page.Table(rows, "APPLICATION", "CLAIM", "NAMESPACE IF ONLY THIS GOES", "WHY")
	if len(rows) == 0 {
		page.Line(printer.Plain, "No Application targets it.")
	}
}

func describeNamespace(ns Namespace) string {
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
	return strings.Join(facts, ", ")
}
