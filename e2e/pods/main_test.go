// Package pods_test runs Berth in its Pod, beside real Argo CD and on a real kubelet. The tests
// share one cluster, in which each has names of its own. Those of the installs and of the stock chart
// run first, one at a time; every other test calls parallel.
package pods_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/e2e/node"
)

var argoCD = flag.String("argocd", "3.2", "version of Argo CD to run: 2.14 or 3.2")

var (
	cluster *node.Cluster
	// kube is the administrator's, and reads from the API server itself.
	kube client.Client
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "pods:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, so by default more run at once than there are cores.
	if err := flag.Set("test.parallel", "16"); err != nil {
		return err
	}
	flag.Parse()
	ctx := context.Background()
	if !node.IsIsolated() {
		ctx, cancel := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer cancel()
		return node.Isolate(ctx, os.Stderr, "argocd-"+*argoCD, "redis-server", "helm", "chromium")
	}

	log.SetLogger(logr.Discard())
	if cluster, err = node.Start(ctx, *argoCD, os.Stderr); err != nil {
		return err
	}
	if err := argov1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if kube, err = client.New(cluster.Admin.Config, client.Options{}); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.Join(errors.New("tests failed"), node.SavePodLogs())
	}
	return nil
}
