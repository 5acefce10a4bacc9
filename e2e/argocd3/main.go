// Command argocd runs one of Argo CD's real servers, so that the tests need
// no container image.
package main

import (
	"os"

	application "github.com/argoproj/argo-cd/v3/cmd/argocd-application-controller/commands"
	applicationset "github.com/argoproj/argo-cd/v3/cmd/argocd-applicationset-controller/commands"
	reposerver "github.com/argoproj/argo-cd/v3/cmd/argocd-repo-server/commands"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
)

func main() {
	logrus.AddHook(metricsOff{})

	root := &cobra.Command{Use: "argocd", SilenceUsage: true}
	for name, server := range map[string]*cobra.Command{
		"application-controller":    application.NewCommand(),
		"applicationset-controller": applicationset.NewCommand(),
		"repo-server":               reposerver.NewCommand(),
	} {
		server.Use = name
		root.AddCommand(server)
	}
	if err := root.Execute(); err != nil {
		os.Exit(1)
	}
}
