package leftovers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/printer"
	"github.com/berth-dev/berth/internal/kube"
	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/settings"
	"github.com/berth-dev/berth/internal/view"
)

// leftoverFlags are those that only leftovers has.
type leftoverFlags struct {
	match               []string
	olderThan, expireIn time.Duration
	all, yes            bool
}

// NewCommand is berth leftovers.
func NewCommand(conn *kube.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leftovers",
		Short: "List the namespaces that no Application uses any more, and have them expire",
		Long: `List the namespaces that Argo CD or Berth made and no Application uses, with their
workloads and volumes, and why each is still there.

It deletes nothing. With --expire-in it sets berth.dev/expires on those that no
guard keeps, and the controller deletes them then, after checking each again.

It sees only the Applications that are stored in this cluster. If none of them
deploys to the cluster in question, it refuses, since another Argo CD may be doing so.`,
		Example: `  # What have past previews left behind?
  berth leftovers

  # Give the old ones a week's notice, also those that a pipeline made
  berth leftovers --match 'pr-*' --older-than 30d --expire-in 7d`,
	}
	var own leftoverFlags
	flags, typedCluster := command.NewReportFlags(cmd, conn), command.ClusterFlag(cmd)
	flags.Settings.ShowOnly("installation-id", "protected-namespaces", "source-namespaces", "projects", "manage-namespaces-for", "settle")
	cmd.Flags().StringArrayVar(&own.match, "match", nil, "Only the namespaces with these names or globs, whoever made them")
	settings.DurationVar(cmd.Flags(), &own.olderThan, "older-than", "Only the namespaces that were created longer ago than this, such as 30d")
	settings.DurationVar(cmd.Flags(), &own.expireIn, "expire-in", "Have the controller delete those that no guard keeps after this long, such as 7d")
	settings.BoolVar(cmd.Flags(), &own.yes, "yes", "Do not ask before --expire-in changes anything")
	settings.BoolVar(cmd.Flags(), &own.all, "all", "Give each namespace a row, however many there are")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := own.filter(cmd)
		if err != nil {
			return err
		}
		leftovers, writer, err := findLeftovers(cmd.Context(), flags, *typedCluster, filter)
		if err != nil {
			return err
		}
		review := func(page *printer.Page, leftovers *Leftovers) { printLeftovers(page, leftovers, own.all) }
		if own.expireIn == 0 || *flags.Format == printer.Table {
			if err := printer.Print(cmd.OutOrStdout(), *flags.Format, leftovers, review); err != nil || own.expireIn == 0 {
				return err
			}
		}
		if expirable := leftovers.Expirable(); len(expirable) > 0 && !own.yes {
			if err := confirm(cmd, describeExpirable(expirable, own.expireIn)); err != nil {
				return err
			}
		}
		leftovers.Expire(cmd.Context(), writer, time.Now().Add(own.expireIn+time.Second).Truncate(time.Second).UTC())
		if err := printer.Print(cmd.OutOrStdout(), *flags.Format, leftovers, printExpiring); err != nil {
			return err
		}
		return command.FindingUnless(len(leftovers.Expiring.Failed) == 0)
	}
	return cmd
}

func (f leftoverFlags) filter(cmd *cobra.Command) (LeftoverFilter, error) {
	match, err := parse.NamespaceGlobs(f.match...)
	switch {
	case err != nil:
		err = fmt.Errorf("--match: %w", err)
	case cmd.Flags().Changed("match") && match == nil:
		// An unset variable in a script must not widen the selection.
		err = errors.New("--match is blank; give names or globs such as pr-*")
	case cmd.Flags().Changed("expire-in") && f.expireIn == 0:
		err = errors.New("--expire-in is 0; use a duration such as 1h or 7d")
	}
	return LeftoverFilter{Match: match, OlderThan: f.olderThan}, err
}

// findLeftovers also returns a client for the cluster that they are on.
func findLeftovers(ctx context.Context, flags *command.ReportFlags, typedCluster string, filter LeftoverFilter) (*Leftovers, client.Writer, error) {
	hub, controller, err := flags.FindController(ctx)
	if err != nil {
		return nil, nil, err
	}
	// An Application uses its namespace whether or not the controller serves it.
	controller.Settings.ArgoCD = true
	snapshot, err := hub.Open(ctx, controller)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := snapshot.FindCluster(typedCluster)
	if err != nil {
		return nil, nil, err
	}
	connection := snapshot.View.Connection(cluster)
	if connection == nil {
		return nil, nil, view.ErrDisconnected
	}
	leftovers, err := reporter{snapshot}.report(ctx, cluster, filter)
	return leftovers, connection.Client, err
}

// confirm asks on stderr, so that the question is no part of the report. It fails unless the answer is yes.
func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErr("\n" + question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No input means no.
		answer <- parse.Word(line)
	}()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case word := <-answer:
		if word != "y" && word != "yes" {
			cmd.PrintErrln()
			return errors.New("nothing was changed; answer yes, or pass --yes")
		}
		return nil
	}
}
