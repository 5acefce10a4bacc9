package kit

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth-dev/berth/test/testcluster"
)

// remoteName is what Argo CD and Berth call the remote cluster.
const remoteName = "preview"

var remoteFlag = flag.Bool("remote", false, "give each cluster a second one, and make that the destination of Applications and rules")

// Remote reports whether the tests run with -remote. It is valid once they have started.
func Remote() bool { return *remoteFlag }

// remote is the cluster that a hub's controller serves under -remote.
type remote struct {
	*Cluster
	routes *routes
}

// serve registers spoke with this cluster, and makes it the destination.
func (c *Cluster) serve(ctx context.Context, spoke *Cluster) error {
	c.remote = &remote{Cluster: spoke, routes: newRoutes(c.Client, spoke.Client)}
	c.Client = c.remote.routes.client()
	return c.register(ctx, spoke.Berth)
}

// register writes the cluster Secret as `argocd cluster add` would. It makes the namespace argocd
// too, which a hub without Argo CD's CRDs lacks.
func (c *Cluster) register(ctx context.Context, id testcluster.Identity) error {
	if err := c.remote.routes.hub.Create(ctx, NamespaceNamed("argocd")); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	_, err := c.Register(ctx, id.Registration(remoteName))
	return err
}

// RegisterDestination puts the remote cluster's Secret back after a test has removed it.
// Without -remote there is none to put back.
func (k *Kit) RegisterDestination() {
	k.T.Helper()
	if k.remote != nil {
		k.Must(k.register(k.Ctx, k.remote.Berth))
	}
}

// awaitRemote waits until a controller has connected to the remote cluster, if there is one.
// The readiness probe does not say, since it depends on the hub alone.
func (c *Cluster) awaitRemote(ctx context.Context, controller *Controller) error {
	if c.remote == nil {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, poll, Patience, true, func(context.Context) (bool, error) {
		select {
		case <-controller.Done():
			return false, errors.New("it has exited")
		default:
		}
		text, err := get("http://" + controller.MetricsAddress + "/metrics")
		return err == nil && testcluster.Metrics(text).Sum("berth_cluster_connected", `cluster="`+remoteName+`"`) == 1, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the controller to connect to cluster %s: %w\n%s", remoteName, err, controller.tail())
	}
	return nil
}
