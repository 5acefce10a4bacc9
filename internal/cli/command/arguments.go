package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/parse"
	"github.com/berth-dev/berth/internal/plan"
)

// NoArguments is the Args of a command that takes none.
func NoArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %s; see '%s --help'", cmd.Name(), parse.Quote(args[0]), cmd.CommandPath())
	}
	return nil
}

// OneNamespace is the Args of a command that takes the name of a namespace.
func OneNamespace(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one namespace, as in '%s pr-42'", cmd.CommandPath())
	}
	if !plan.IsNamespaceName(NamespaceArgument(args)) {
		return fmt.Errorf("%s is not a namespace's name; use at most 63 letters, digits and dashes", parse.Quote(args[0]))
	}
	return nil
}

// NamespaceArgument also accepts namespace/NAME, as kubectl get -o name prints it.
func NamespaceArgument(args []string) string {
	return strings.TrimPrefix(parse.Word(args[0]), "namespace/")
}
