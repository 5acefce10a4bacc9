package kit

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/api/v1alpha1"
	"github.com/berth-dev/berth/internal/argocd"
	"github.com/berth-dev/berth/test/testcluster"
)

// Argo is the major version of the Argo CD whose CRDs a cluster has. None of its programs run.
type Argo int

// The choices of Argo.
const (
	NoArgo Argo = 0
	Argo2  Argo = 2
	Argo3  Argo = 3
)

// Patience bounds each wait. It is far above any real delay, so that a busy machine fails no test.
const Patience = 2 * time.Minute

const poll = 100 * time.Millisecond

// room bounds the clusters that one package runs at once.
var room = make(chan struct{}, 2)

// Kit is one test's hold on a cluster. Its methods fail the test on any error.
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
	// Controller is set on a shared cluster.
	Controller *Controller
}

// New gives a test a cluster of its own, with no controller running yet.
func New(t testing.TB, argo Argo) *Kit {
	t.Helper()
	room <- struct{}{}
	t.Cleanup(func() { <-room })
	cluster, err := start(t.Context(), argo)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster.For(t)
}

// Share returns a way to one cluster and one controller, which start at first use
// and serve many tests. Each test keeps to names of its own.
func Share(argo Argo, flags ...string) func(testing.TB) *Kit {
	once := sync.OnceValues(func() (*Cluster, error) {
		cluster, err := start(context.Background(), argo)
		if err != nil {
			return nil, err
		}
		onExit(cluster.Stop)
		if cluster.Controller, err = cluster.launch(cluster.Berth, flags); err != nil {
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

// For is the cluster for another test, such as a subtest.
func (c *Cluster) For(t testing.TB) *Kit {
	g := gomega.NewWithT(t)
	g.SetDefaultEventuallyTimeout(Patience)
	g.SetDefaultEventuallyPollingInterval(poll)
	return &Kit{WithT: g, Cluster: c, T: t, Ctx: t.Context()}
}

func start(ctx context.Context, argo Argo) (*Cluster, error) {
	plane, err := testcluster.Start(ctx, testcluster.Options{})
	if err != nil {
		return nil, err
	}
	c := &Cluster{Cluster: plane}
	if c.Berth, err = c.InstallBerth(ctx); err == nil && argo != NoArgo {
		err = c.InstallArgoCD(ctx, int(argo))
	}
	if err == nil {
		c.Client, err = newClient(c.Admin)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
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

// As is the Kit with another user's client.
func (k *Kit) As(id testcluster.Identity) *Kit {
	k.T.Helper()
	c, err := newClient(id)
	k.Must(err)
	cluster := *k.Cluster
	cluster.Client = c
	return cluster.For(k.T)
}

// Through starts a proxy that the controller can reach the cluster by.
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
