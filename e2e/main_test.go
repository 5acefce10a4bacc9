// Package e2e_test runs the built binary beside real Argo CD. The tests share one
// cluster, in which each has names of its own, and spell out Berth's public
// names so that a change to one fails here. They use the Go types of Argo CD 2.14
// whichever version runs.
package e2e_test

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
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth-dev/berth/e2e/stack"
)

var argoCD = flag.String("argocd", "2.14", "version of Argo CD to run: 2.14 or 3.2")

var (
	cluster *stack.Stack
	history *stack.History
	// kube is the administrator's, and reads from the API server itself.
	kube client.Client
	// web is what a preview deploys, unless its test says otherwise.
	web *argov1.ApplicationSource
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, so by default more run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	flag.Parse()
	log.SetLogger(logr.Discard())
	logs, err := os.MkdirTemp("", "berth-e2e-logs-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w; the logs are in %s", err, logs)
			return
		}
		err = os.RemoveAll(logs)
	}()

	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	if cluster, err = stack.Start(ctx, *argoCD, logs, os.Stderr); err != nil {
		return err
	}
	defer func() {
		cancel()
		err = errors.Join(err, cluster.Stop())
	}()
	if err := prepare(ctx); err != nil {
		return err
	}

	exitCode := make(chan int, 1)
	go func() { exitCode <- m.Run() }()
	select {
	case code := <-exitCode:
		if code != 0 {
			return errors.New("tests failed")
		}
		return nil
	case <-cluster.Berth.Done():
		return errors.New("the controller exited during the tests")
	case <-ctx.Done():
		return errors.New("interrupted")
	}
}

func prepare(ctx context.Context) (err error) {
	if err := argov1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if kube, err = client.New(cluster.Admin.Config, client.Options{}); err != nil {
		return err
	}
	history, err = cluster.Record(ctx,
		corev1.SchemeGroupVersion.WithResource("namespaces"),
		corev1.SchemeGroupVersion.WithResource("secrets"),
		corev1.SchemeGroupVersion.WithResource("configmaps"),
		appsv1.SchemeGroupVersion.WithResource("deployments"),
		argov1.SchemeGroupVersion.WithResource("applications"),
		argov1.SchemeGroupVersion.WithResource("applicationsets"))
	if err != nil {
		return err
	}
	if err := watchEvents(ctx); err != nil {
		return err
	}
	if err := installDatabaseCRD(ctx); err != nil {
		return err
	}
	if web, err = cluster.Repository.Commit(ctx, webConfigMap, webDeployment); err != nil {
		return err
	}
	return kube.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "berth-system", Name: pullSecret, Labels: map[string]string{"berth.dev/share": "true"}},
		Type:       corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: dockerConfig},
	})
}
