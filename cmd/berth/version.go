package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/berth-dev/berth/internal/cli/command"
)

// version is set with -ldflags "-X main.version=...", or else comes from the build info.
var version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	command.Version = cmp.Or(version, command.Version)
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this binary",
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "berth %s (%s, %s/%s)\n", command.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
