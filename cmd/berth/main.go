// Command berth is the controller, and the commands that show what it does.
// Under the name kubectl-berth it is also a kubectl plugin.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth-dev/berth/internal/cli/command"
)

// Exit codes, as diff and grep use them.
const (
	exitOK      = 0
	exitFinding = 1
	exitError   = 2
)

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	err := newRoot().ExecuteContext(ctx)
	interrupted := ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)))
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, command.ErrFinding):
		return exitFinding
	case interrupted:
		fmt.Fprintln(os.Stderr, "error: interrupted")
	case apierrors.IsForbidden(err):
		fmt.Fprintln(os.Stderr, "error:", command.OneLine(err.Error())+"; ask an administrator for that right, or use another --context")
	default:
		fmt.Fprintln(os.Stderr, "error:", command.OneLine(err.Error()))
	}
	return exitError
}
