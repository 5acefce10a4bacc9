package kit

import (
	"context"
	"errors"
	"fmt"
	"strings"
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

// Cluster has `config` applied. Under -remote it is the hub, and serves a second cluster.
type Cluster struct {
	*testcluster.Cluster
	// Client is the administrator's, and reads from the API server itself. Under -remote it sends
	// each object to the cluster where it belongs; see routes.
	Client client.WithWatch
	// Berth is the controller's ServiceAccount, with the shipped role.
	Berth testcluster.Identity
	// BerthClient sends requests as that ServiceAccount.
	BerthClient client.Client
	// Controller is set on a shared cluster.
	Controller *Controller

	// remote is nil without -remote.
	remote  *remote
	hubOnly bool
}

// blueprint is what a control plane has installed.
type blueprint struct {
	argo Argo
	// spoke means config/spoke in place of config.
	spoke bool
}

// New gives a test a cluster to itself, as freshly installed, with no controller running yet.
// The cluster is reused afterwards, so the test must stop whatever it starts.
func New(t testing.TB, argo Argo) *Kit {
	t.Helper()
	pool.slots <- struct{}{}
	t.Cleanup(func() { <-pool.slots })
	cluster, err := assemble(t.Context(), argo, func(ctx context.Context, b blueprint) (*Cluster, error) {
		lent, err := pool.get(ctx, b)
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() {
			if !t.Failed() {
				pool.put(lent)
			} else if err := lent.Stop(); err != nil {
				t.Error(err)
			}
		})
		// A copy, so that the next test sees no field that this one sets.
		own := *lent.Cluster
		return &own, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return cluster.For(t)
}

// Share returns a function that gives many tests the same cluster and controller, which start
// at its first call. Each test must use object names of its own.
func Share(argo Argo, flags ...string) func(testing.TB) *Kit {
	once := sync.OnceValues(func() (*Cluster, error) {
		ctx := context.Background()
		cluster, err := assemble(ctx, argo, start)
		if err != nil {
			return nil, err
		}
		if cluster.Controller, err = cluster.launch(cluster.Berth, nil, flags); err != nil {
			return nil, err
		}
		onExit(cluster.Controller.stop)
		return cluster, cluster.awaitRemote(ctx, cluster.Controller)
	})
	return func(t testing.TB) *Kit {
		t.Helper()
		cluster, err := once()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if !t.Failed() {
				return
			}
			// The whole log is mostly about other tests. An outage that the machine's load has caused concerns them all.
			for line := range strings.Lines(cluster.Controller.Output()) {
				if strings.Contains(line, v1alpha1.ReasonClusterUnavailable) && strings.Contains(line, `"kind":"Secret"`) {
					t.Log("The shared controller has logged:", line)
				}
			}
		})
		return cluster.For(t)
	}
}

// assemble obtains a hub and, under -remote, the cluster that it serves.
func assemble(ctx context.Context, argo Argo, obtain func(context.Context, blueprint) (*Cluster, error)) (*Cluster, error) {
	if !Remote() {
		return obtain(ctx, blueprint{argo: argo})
	}
	var (
		spoke    *Cluster
		spokeErr error
		group    sync.WaitGroup
	)
	group.Go(func() { spoke, spokeErr = obtain(ctx, blueprint{spoke: true}) })
	hub, err := obtain(ctx, blueprint{argo: argo})
	group.Wait()
	if err := errors.Join(err, spokeErr); err != nil {
		return nil, err
	}
	return hub, hub.serve(ctx, spoke)
}

// For returns a Kit on this cluster for another test, such as a subtest.
func (c *Cluster) For(t testing.TB) *Kit {
	g := gomega.NewWithT(t)
	g.SetDefaultEventuallyTimeout(Patience)
	g.SetDefaultEventuallyPollingInterval(poll)
	return &Kit{WithT: g, Cluster: c, T: t, Ctx: t.Context()}
}

// starting bounds the control planes that start at once. Each keeps a core busy, and many would starve the tests that already run.
var starting = make(chan struct{}, 2)

// start starts a control plane, which is stopped when the package's tests end.
func start(ctx context.Context, b blueprint) (*Cluster, error) {
	starting <- struct{}{}
	defer func() { <-starting }()
	c := &Cluster{}
	install := func(ctx context.Context, plane *testcluster.Cluster) (err error) {
		if b.spoke {
			c.Berth, err = plane.InstallSpoke(ctx)
			return err
		}
		if c.Berth, err = plane.InstallBerth(ctx); err != nil || b.argo == NoArgo {
			return err
		}
		return plane.InstallAbridgedArgoCD(ctx, int(b.argo))
	}
	var err error
	if c.Cluster, err = testcluster.Start(ctx, testcluster.Options{Lean: true, Prepare: install}); err != nil {
		return nil, err
	}
	onExit(c.Stop)
	if c.Client, err = newClient(c.Admin); err != nil {
		return nil, err
	}
	c.BerthClient, err = newClient(c.Berth)
	return c, err
}

// awaitKubernetesControllers waits for what kube-controller-manager adds to a new install: the
// default ServiceAccounts, and on a hub the Pod of Berth's Deployment.
func (c *Cluster) awaitKubernetesControllers(ctx context.Context, b blueprint) error {
	err := wait.PollUntilContextTimeout(ctx, poll, Patience, true, func(ctx context.Context) (bool, error) {
		var (
			namespaces corev1.NamespaceList
			accounts   corev1.ServiceAccountList
			deployment appsv1.Deployment
		)
		err := errors.Join(c.Client.List(ctx, &namespaces), c.Client.List(ctx, &accounts, client.MatchingFields{"metadata.name": "default"}))
		if err != nil || len(accounts.Items) != len(namespaces.Items) {
			return false, err
		}
		if b.spoke {
			return true, nil
		}
		err = c.Client.Get(ctx, client.ObjectKey{Namespace: "berth-system", Name: "berth"}, &deployment)
		return deployment.Status.Replicas > 0, err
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

// Must ends the test if there is an error.
func (k *Kit) Must(err error) {
	k.T.Helper()
	if err != nil {
		k.T.Fatal(err)
	}
}
