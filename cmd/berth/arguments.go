package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %s; see '%s --help'", cmd.Name(), parse.Quote(args[0]), cmd.CommandPath())
	}
	return nil
}

func oneNamespace(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one namespace, as in '%s pr-42'", cmd.CommandPath())
	}
	if !plan.IsNamespaceName(namespaceArgument(args)) {
		return fmt.Errorf("%s is not a namespace's name; use at most 63 letters, digits and dashes", parse.Quote(args[0]))
	}
	return nil
}

// namespaceArgument also accepts namespace/NAME, as kubectl get -o name prints it.
func namespaceArgument(args []string) string {
	return strings.TrimPrefix(parse.Word(args[0]), "namespace/")
}
