package testcluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func TestClusterFromStartToStop(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c, writer := startWithWriter(t, Options{})
	configMaps := configMapsFor(t, writer.Config)

	_, err := configMaps.Create(ctx, configMap("dry"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	must(t, create(ctx, configMaps, "before"))
	if err := configMaps.Delete(ctx, "before", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Fatalf("a delete that RBAC does not grant: got %v, want Forbidden", err)
	}
	awaitWrites(t, c, "create before", "delete before")

	must(t, c.RestartAPIServer(ctx))
	if err := create(ctx, configMaps, "before"); !apierrors.IsAlreadyExists(err) {
		t.Fatalf("creating a ConfigMap from before the restart: got %v, want AlreadyExists", err)
	}
	awaitWrites(t, c, "create before", "delete before", "create before")

	if _, err := c.Kubectl(ctx, "get", "configmap", "absent"); err == nil || !strings.Contains(err.Error(), "NotFound") {
		t.Errorf("kubectl get of a missing object: got %v, want kubectl's own message", err)
	}

	must(t, c.Stop())
	must(t, c.Stop())
	for name, server := range c.servers {
		if err := syscall.Kill(server.Pid(), 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("%s outlived Stop: %v", name, err)
		}
	}
	if _, err := os.Stat(c.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s outlived Stop: %v", c.Dir, err)
	}
}

func TestArgoCDCanBeInstalledAgainAfterItsCRDsWereDeleted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c, _ := startWithWriter(t, Options{Lean: true})
	must(t, c.InstallAbridgedArgoCD(ctx, 2))
	_, err := c.Kubectl(ctx, "delete", "crd", "--all", "--wait=false")
	must(t, err)
	must(t, c.InstallArgoCD(ctx, 3))
	_, err = c.Kubectl(ctx, "get", "appproject", "default", "--namespace=argocd")
	must(t, err)
}

func TestStartNamesAMissingBinary(t *testing.T) {
	t.Setenv("BERTH_CONTROL_PLANE", t.TempDir())
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "no executable etcd") {
		t.Fatalf("got %v, want an error that names etcd", err)
	}
}

// startWithWriter returns a cluster, and an identity that may create and watch ConfigMaps in default.
func startWithWriter(t *testing.T, options Options) (*Cluster, Identity) {
	t.Helper()
	ctx := t.Context()
	c, err := Start(ctx, options)
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	_, err = c.Kubectl(ctx, "create", "role", "writer", "--verb=create,list,watch", "--resource=configmaps")
	must(t, err)
	_, err = c.Kubectl(ctx, "create", "rolebinding", "writer", "--role=writer", "--serviceaccount=default:writer")
	must(t, err)
	writer, err := c.ServiceAccount(ctx, "default", "writer")
	must(t, err)
	must(t, c.await(ctx, "the role to take effect", func(ctx context.Context) error {
		_, err := configMapsFor(t, writer.Config).List(ctx, metav1.ListOptions{})
		return err
	}))
	return c, writer
}

func awaitWrites(t *testing.T, c *Cluster, want ...string) {
	t.Helper()
	var got []string
	must(t, c.await(t.Context(), "the audit log", func(context.Context) error {
		requests, err := c.Audit()
		must(t, err)
		got = nil
		for _, r := range requests {
			if r.IsWrite() {
				got = append(got, r.Verb+" "+r.Name)
			}
		}
		if len(got) < len(want) {
			return errors.New("it has only: " + strings.Join(got, ", "))
		}
		return nil
	}))
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("audited writes: got %q, want %q", got, want)
	}
}

func configMapsFor(t *testing.T, config *rest.Config) typedcorev1.ConfigMapInterface {
	t.Helper()
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	return client.CoreV1().ConfigMaps("default")
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func create(ctx context.Context, configMaps typedcorev1.ConfigMapInterface, name string) error {
	_, err := configMaps.Create(ctx, configMap(name), metav1.CreateOptions{})
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
