// Command demo runs Berth on a throwaway control plane on loopback. It walks
// through a preview's life, or with -sandbox leaves the cluster to the user.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/berth-dev/berth/test/testcluster"
)

func main() {
	sandbox := flag.Bool("sandbox", false, "keep the cluster running until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *sandbox)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, sandbox bool) (err error) {
	fmt.Println("Starting etcd, kube-apiserver and kube-controller-manager on loopback")
	cluster, err := testcluster.Start(ctx, testcluster.Options{Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\nRemoving the cluster")
		err = errors.Join(err, cluster.Stop())
	}()

	fmt.Println("Building Berth")
	binary, err := testcluster.BuildBerth(ctx, cluster.Dir)
	if err != nil {
		return err
	}
	fmt.Println("Installing Argo CD's CRDs and config/, and running Berth under its ServiceAccount")
	if err := cluster.InstallArgoCD(ctx, 3); err != nil {
		return err
	}
	identity, err := cluster.InstallBerth(ctx)
	if err != nil {
		return err
	}
	logFile := filepath.Join(cluster.Dir, "berth.log")
	args := []string{
		"run", "--kubeconfig", identity.Kubeconfig, "--leader-elect", "--metrics-bind-address=0", "--health-probe-bind-address=0",
	}
	berth, err := testcluster.StartProcess(testcluster.ProcessOptions{Path: binary, LogFile: logFile, Args: args})
	if err != nil {
		return err
	}
	defer berth.Kill()

	if sandbox {
		return runSandbox(ctx, cluster, berth, binary, logFile)
	}
	t := &tour{cluster: cluster, binary: binary}
	if err := t.run(ctx); err != nil {
		return fmt.Errorf("%w\nBerth's log:\n%s", err, berth.Output())
	}
	return berth.Stop()
}

func runSandbox(ctx context.Context, cluster *testcluster.Cluster, berth *testcluster.Process, binary, logFile string) error {
	kubectl, err := testcluster.Tool(ctx, "kubectl", os.Stderr)
	if err != nil {
		return err
	}
	fmt.Printf(`
The sandbox is ready. It has no nodes, and only the CRDs of Argo CD, so no Pod runs
and nothing syncs. In another terminal, in this folder:

  export KUBECONFIG='%s'
  export PATH='%s':'%s':"$PATH"
  kubectl apply -f config/samples
  berth status

Berth logs to %s. Ctrl-C removes everything.
`, cluster.Admin.Kubeconfig, filepath.Dir(binary), filepath.Dir(kubectl), logFile)
	select {
	case <-ctx.Done():
		return nil
	case <-berth.Done():
		return fmt.Errorf("the controller has exited:\n%s", berth.Output())
	}
}
