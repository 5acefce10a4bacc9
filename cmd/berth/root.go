package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
	"github.com/berth-dev/berth/internal/cli/doctor"
	"github.com/berth-dev/berth/internal/cli/explain"
	"github.com/berth-dev/berth/internal/cli/keep"
	"github.com/berth-dev/berth/internal/cli/leftovers"
	"github.com/berth-dev/berth/internal/cli/migrate"
	"github.com/berth-dev/berth/internal/cli/plan"
	"github.com/berth-dev/berth/internal/cli/release"
	"github.com/berth-dev/berth/internal/cli/run"
	"github.com/berth-dev/berth/internal/cli/status"
	"github.com/berth-dev/berth/internal/cli/wake"
	"github.com/berth-dev/berth/internal/cli/waker"
	"github.com/berth-dev/berth/internal/kube"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Shared Secrets for a namespace when its Application arrives, and no namespace once it leaves",
		Long: `Berth gives a namespace its shared Secrets when an Argo CD Application arrives,
and clears the namespace away when the Application leaves. It also keeps Secrets
in step across namespaces that have nothing to do with Argo CD.

Exit codes: 0 if all is well; 1 if the command found something that needs
attention; 2 if the command could not do its job.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: command.ProgramName()},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})

	conn := &kube.Options{}
	root.PersistentFlags().StringVar(&conn.Kubeconfig, "kubeconfig", "", "Kubeconfig file to use instead of $KUBECONFIG or ~/.kube/config")
	root.PersistentFlags().StringVar(&conn.Context, "context", "", "Kubeconfig context to use instead of the current one")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", command.CompleteContexts(conn)))

	root.AddCommand(
		run.NewCommand(conn), status.NewCommand(conn), explain.NewCommand(conn), keep.NewCommand(conn), wake.NewCommand(conn),
		plan.NewCommand(conn), leftovers.NewCommand(conn), migrate.NewCommand(conn), doctor.NewCommand(conn), release.NewCommand(conn),
		waker.NewCommand(conn), newVersion(),
	)
	for _, cmd := range root.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, "\n  berth ", "\n  "+command.ProgramName()+" ")
		if cmd.ValidArgsFunction == nil {
			cmd.Args = command.NoArguments
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
	// kubectl asks a program of this name for its plugin's completions.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return root
}
