package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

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
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: programName()},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})

	conn := &kube.Options{}
	root.PersistentFlags().StringVar(&conn.Kubeconfig, "kubeconfig", "", "Kubeconfig file to use instead of $KUBECONFIG or ~/.kube/config")
	root.PersistentFlags().StringVar(&conn.Context, "context", "", "Kubeconfig context to use instead of the current one")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", completeContexts(conn)))

	root.AddCommand(
		newRun(conn), newStatus(conn), newExplain(conn), newKeep(conn), newWake(conn), newPlan(conn),
		newLeftovers(conn), newMigrate(conn), newDoctor(conn), newRelease(conn), newVersion(),
	)
	for _, cmd := range root.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, "\n  berth ", "\n  "+programName()+" ")
		if cmd.ValidArgsFunction == nil {
			cmd.Args = noArguments
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
	// kubectl asks a program of this name for its plugin's completions.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return root
}

// programName is what the user typed to start this binary.
func programName() string {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		return "kubectl berth"
	}
	return "berth"
}
