package testcluster

import (
	"context"
	"os/exec"
	"strings"
)

// Kubectl runs kubectl as Admin and returns its standard output. An error carries its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.KubectlInput(ctx, "", args...)
}

// KubectlInput is Kubectl with a standard input, for `apply -f -` and the like.
func (c *Cluster) KubectlInput(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.binaries[kubectl], args...)
	cmd.Env = append(isolatedEnvironment(),
		"KUBECONFIG="+c.Admin.Kubeconfig,
		"KUBECACHEDIR="+c.path("kubectl-cache"),
		"GOGC=400",   // It runs briefly, and spends much of that time collecting garbage.
		"KUBERC=off", // The user's preferences could change what a command does.
	)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}
