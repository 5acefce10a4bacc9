package command

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-dev/berth/internal/kube"
)

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 3 * time.Second

// CompleteNamespaces completes a command's one argument.
func CompleteNamespaces(conn *kube.Options) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		cluster, err := Connect(ctx, conn)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		namespaces := kube.NewMetadataList(corev1.SchemeGroupVersion.WithKind("Namespace"))
		if err := cluster.Client.List(ctx, namespaces); err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []string
		for _, ns := range namespaces.Items {
			names = append(names, ns.Name)
		}
		return completionsWithPrefix(typed, names)
	}
}

// CompleteContexts completes --context.
func CompleteContexts(conn *kube.Options) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		config, err := conn.LoadingRules().Load()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completionsWithPrefix(typed, slices.Sorted(maps.Keys(config.Contexts)))
	}
}

func completionsWithPrefix(typed string, names []string) ([]cobra.Completion, cobra.ShellCompDirective) {
	matches := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
	return matches, cobra.ShellCompDirectiveNoFileComp
}
