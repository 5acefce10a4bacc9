package kit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// Argo is the major version of the Argo CD whose CRDs a cluster has, in abridged form.
// None of its programs run.
type Argo int

// The choices of Argo.
const (
	NoArgo Argo = 0
	Argo2  Argo = 2
	Argo3  Argo = 3
)

// Patience bounds each wait. It is far above any real delay, so that a busy machine fails no test.
const Patience = 2 * time.Minute

// poll is a compromise, since dozens of tests wait at once and each poll is a request.
const poll = 200 * time.Millisecond

// Kit is one test's access to a cluster. Its methods fail the test on any error.
type Kit struct {
	*gomega.WithT
	*Cluster
	T   testing.TB
	Ctx context.Context
}

// Cluster has `config` applied.
type Cluster struct {
	*testcluster.Cluster
	// Client is the administrator's, and reads from the API server itself.
	Client client.WithWatch
	// Berth is the controller's ServiceAccount, with the shipped role.
	Berth testcluster.Identity
	// BerthClient sends requests as that ServiceAccount.
	BerthClient client.Client
	// Controller is set on a shared cluster.
	Controller *Controller
}

// New gives a test a cluster to itself, as freshly installed, with no controller running yet.
// The cluster is reused afterwards, so the test must stop whatever it starts.
func New(t testing.TB, argo Argo) *Kit {
	t.Helper()
	pool.slots <- struct{}{}
	t.Cleanup(func() { <-pool.slots })
	cluster, err := pool.get(t.Context(), argo)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !t.Failed() {
			pool.put(cluster)
		} else if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	// A copy, so that the next test sees no field that this one sets.
	own := *cluster.Cluster
	return own.For(t)
}

// Share returns a function that gives many tests the same cluster and controller, which start
// at its first call. Each test must use object names of its own.
func Share(argo Argo, flags ...string) func(testing.TB) *Kit {
	once := sync.OnceValues(func() (*Cluster, error) {
		cluster, err := start(context.Background(), argo)
		if err != nil {
			return nil, err
		}
		onExit(cluster.Stop)
		if cluster.Controller, err = cluster.launch(cluster.Berth, nil, flags); err != nil {
			return nil, err
		}
		onExit(cluster.Controller.stop)
		return cluster, nil
	})
	return func(t testing.TB) *Kit {
		t.Helper()
		cluster, err := once()
		if err != nil {
			t.Fatal(err)
		}
		return cluster.For(t)
	}
}

// For returns a Kit on this cluster for another test, such as a subtest.
func (c *Cluster) For(t testing.TB) *Kit {
	g := gomega.NewWithT(t)
	g.SetDefaultEventuallyTimeout(Patience)
	g.SetDefaultEventuallyPollingInterval(poll)
	return &Kit{WithT: g, Cluster: c, T: t, Ctx: t.Context()}
}

func start(ctx context.Context, argo Argo) (*Cluster, error) {
	c := &Cluster{}
	install := func(ctx context.Context, plane *testcluster.Cluster) (err error) {
		if c.Berth, err = plane.InstallBerth(ctx); err != nil || argo == NoArgo {
			return err
		}
		return plane.InstallAbridgedArgoCD(ctx, int(argo))
	}
	var err error
	if c.Cluster, err = testcluster.Start(ctx, testcluster.Options{Lean: true, Prepare: install}); err != nil {
		return nil, err
	}
	if c.Client, err = newClient(c.Admin); err == nil {
		c.BerthClient, err = newClient(c.Berth)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// awaitKubernetesControllers waits for what kube-controller-manager adds to a new install: the
// default ServiceAccounts, and the Pod of Berth's Deployment.
func (c *Cluster) awaitKubernetesControllers(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(ctx, poll, Patience, true, func(ctx context.Context) (bool, error) {
		var (
			namespaces corev1.NamespaceList
			accounts   corev1.ServiceAccountList
			deployment appsv1.Deployment
		)
		err := errors.Join(
			c.Client.List(ctx, &namespaces),
			c.Client.List(ctx, &accounts, client.MatchingFields{"metadata.name": "default"}),
			c.Client.Get(ctx, client.ObjectKey{Namespace: "berth-system", Name: "berth"}, &deployment),
		)
		return len(accounts.Items) == len(namespaces.Items) && deployment.Status.Replicas > 0, err
	})
	if err != nil {
		return fmt.Errorf("wait for the default ServiceAccounts and Berth's Pod: %w", err)
	}
	return nil
}

func newClient(id testcluster.Identity) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme), argocd.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(id.Config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// As returns a Kit whose Client acts as another user.
func (k *Kit) As(id testcluster.Identity) *Kit {
	k.T.Helper()
	c, err := newClient(id)
	k.Must(err)
	cluster := *k.Cluster
	cluster.Client = c
	return cluster.For(k.T)
}

// Through starts a fault-injecting proxy. Pass its Identity to RunAs.
func (k *Kit) Through() *testcluster.Proxy {
	k.T.Helper()
	proxy, err := k.Proxy(k.Berth)
	k.Must(err)
	k.T.Cleanup(proxy.Close)
	return proxy
}

// Must ends the test if there is an error.
func (k *Kit) Must(err error) {
	k.T.Helper()
	if err != nil {
		k.T.Fatal(err)
	}
}
