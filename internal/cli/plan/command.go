package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/files"
	"github.com/berth-dev/berth/internal/cli/inspect"
	"github.com/berth-dev/berth/internal/cli/layout"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/lifecycle"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/seed"
)

// NewCommand is berth plan.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "List every write that the controller would make now",
		Long: `List every write that the controller would make now, Events aside.

It writes nothing, and works before Berth is installed. With -f it plans as if
kubectl apply -f had been run with the same files.`,
		Example: `  # What would Berth do to this cluster?
  berth plan

  # What would change with another setting?
  berth plan --projects=previews

  # What would happen if these were applied?
  berth plan -f secretsyncs.yaml`,
	}
	var options files.Options
	flags := command.NewReportFlags(cmd, conn)
	cmd.Flags().StringArrayVarP(&options.Paths, "filename", "f", nil, "Plan as if the objects in this file or folder were applied; - is standard input")
	cmd.Flags().BoolVarP(&options.Recursive, "recursive", "R", false, "Also read the folders inside a folder of -f")
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "", "Namespace for the objects of -f that name none, instead of the context's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Stdin = cmd.InOrStdin()
		plan, err := makePlan(cmd.Context(), flags, options)
		if err != nil {
			return err
		}
		return printer.Print(cmd.OutOrStdout(), *flags.Format, plan, printPlan)
	}
	return cmd
}

func makePlan(ctx context.Context, flags *command.ReportFlags, options files.Options) (*Plan, error) {
	documents, err := files.Read(options)
	if err != nil {
		return nil, err
	}
	cluster, controller, err := flags.FindController(ctx)
	if err != nil {
		return nil, err
	}
	var applied *files.Summary
	if len(documents) > 0 {
		overlay, err := files.Apply(ctx, cluster.Client, cluster.Objects, documents, parse.Word(options.Namespace), flags.Conn.Namespace())
		if err != nil {
			return nil, err
		}
		cluster.Client, applied = overlay, &overlay.Files
	}
	snapshot, err := cluster.Open(ctx, controller)
	if err != nil {
		return nil, err
	}
	plan, err := reporter{snapshot}.report(ctx)
	if err == nil {
		plan.Files = applied
	}
	return plan, err
}

func printFiles(page *printer.Page, read *files.Summary) {
	line := "As if " + layout.Plural(len(read.Applied), "object") + " had been applied."
	var kinds []string
	for _, object := range read.Ignored {
		kinds = append(kinds, object.Kind)
	}
	slices.Sort(kinds)
	if len(kinds) > 0 {
		line += " Ignored, since no plan depends on them: " + strings.Join(slices.Compact(kinds), ", ") + "."
	}
	if slices.ContainsFunc(read.Applied, func(object inspect.Object) bool { return object.Kind == "ApplicationSet" }) {
		line += " The Applications that a set would generate are not known."
	}
	page.Line(printer.Faint, line)
	if count := len(read.Unchecked); count > 0 {
		page.Line(printer.Yellow, fmt.Sprintf("The API server has not checked %s, such as %s, so kubectl apply may yet refuse them.", layout.Plural(count, "object"), read.Unchecked[0]))
	}
}

func countDeletions(writes []inspect.Write) (count int) {
	for _, write := range writes {
		if write.Action == string(seed.DeleteCopy) || write.Action == string(lifecycle.DeleteNamespace) {
			count++
		}
	}
	return count
}

func printPlan(page *printer.Page, plan *Plan) {
	layout.PrintSettings(page, plan.Settings)
	if plan.Files != nil {
		printFiles(page, plan.Files)
	}
	layout.PrintWrites(page, plan.Writes)
	layout.PrintExpiries(page, plan.Expiries)
	layout.PrintWarnings(page, plan.Warnings)
	if len(plan.Writes) == 0 {
		page.Line(printer.Plain, "Berth has nothing to write.")
	} else {
		page.Line(printer.Plain, "Berth would make "+layout.Plural(len(plan.Writes), "write")+".")
	}
	if deletions := countDeletions(plan.Writes); deletions > 0 {
		page.Line(printer.Red, fmt.Sprintf("%d of them would delete a copy or a namespace.", deletions))
	}
}
